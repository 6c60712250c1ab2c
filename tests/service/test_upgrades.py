"""No upgrade leaves a service running that is out of date, or that cannot read its store."""

import re
import shutil
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest
from click.testing import CliRunner

from seance.cli.group import cli
from seance.linux.locks import other_holder, try_lock
from seance.live.ask_service import ask_service
from seance.paths import service_lock
from seance.service import own_code
from seance.service.instance import service_pid
from seance.setup.doctor.service import check_service
from seance.store import Store
from seance.store.schema import MIGRATIONS, StoreError
from tests.support.sandbox import REPO, eventually

# The first release locks the whole file.
OLD_SERVICE = "import fcntl, sys; fcntl.lockf(lock := open(sys.argv[1], 'a'), fcntl.LOCK_EX); print('up'); input()"


def start_old_service(box, python=sys.executable, **variables):
    box.state.mkdir(parents=True)
    with closing(sqlite3.connect(box.state / "alerts.db")) as database:
        database.executescript((REPO / "tests/store/format-3.sql").read_text())
    service = box.spawn([python, "-uS", "-c", OLD_SERVICE, service_lock(), "serve", "--interval", "7"], **variables)
    service.wait_for("up")
    return service


def another_python(box):
    (box.bin / "python").symlink_to(sys.executable)
    return box.bin / "python"


def stored_format(box):
    with closing(sqlite3.connect(box.state / "alerts.db")) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_any_command_restarts_an_old_serve_with_its_options_variables_and_output(box):
    box.script("systemctl", "exit 1")
    old = start_old_service(box, CODEX_HOME="/srv/codex")
    said = box.run("rules").stderr
    new = psutil.Process(int(re.search(r"Replaced .* as process (\d+)", said)[1]))
    try:
        old.wait_for("Watching")
        assert (old.process.poll(), service_pid(), stored_format(box)) == (-15, new.pid, len(MIGRATIONS))
        assert (new.cmdline()[-3:], new.environ()["CODEX_HOME"]) == (["serve", "--interval", "7"], "/srv/codex")
    finally:
        new.kill()


def test_an_old_unit_is_restarted_by_its_manager_but_not_from_inside_an_agent(box):
    old = start_old_service(box)
    box.script("systemctl", f"[[ $2 != restart ]] || while grep -q ' {old.pid} ' /proc/locks; do kill {old.pid}; done")
    assert CliRunner().invoke(cli, ["rules"], env={"CLAUDECODE": "1"}).stderr == ""
    assert service_pid() == old.pid
    assert "Restarted the service" in CliRunner().invoke(cli, ["rules"]).stderr
    assert service_pid() is None


def test_another_installations_service_keeps_its_store_until_install_replaces_it(box):
    box.script("systemctl", "true")
    old = start_old_service(box, another_python(box))
    assert CliRunner().invoke(cli, ["rules"]).stderr == ""
    with pytest.raises(StoreError, match=f"process {old.pid}.*make install"):
        Store.open()
    assert (stored_format(box), check_service().verdict) == (3, "problem")
    assert f"Stopped the earlier release's service, process {old.pid}" in CliRunner().invoke(cli, ["install"]).stdout
    Store.open().close()
    assert (old.wait(), stored_format(box)) == (-15, len(MIGRATIONS))


def test_asking_who_holds_our_own_lock_does_not_release_it(box):
    box.state.mkdir(parents=True)
    with try_lock(service_lock(), version=4):
        assert other_holder(service_lock()) is None
        with open("/proc/locks") as locks:
            assert f":{(box.state / 'serve.lock').stat().st_ino} 0 3\n" in locks.read()


def test_serve_takes_over_from_an_old_one_and_becomes_the_version_on_disk(box):
    old, site = start_old_service(box, another_python(box)), box.root / "site"
    shutil.copytree(REPO / "seance", site / "seance")
    service = box.spawn([sys.executable, "-m", "seance", "serve"], cwd=site)
    service.wait_for("Watching")
    assert old.wait() == -15
    # pip moves the package aside, and then writes the new one.
    (site / "seance").rename(site / "~eance")
    duties = site / "~eance/service/duties.py"
    duties.write_text(duties.read_text().replace('else "watching"', 'else "upgraded"'))
    shutil.copytree(site / "~eance", site / "seance")
    eventually(lambda: ask_service("ping") == "upgraded")
    assert (service_pid(), service.stop()) == (service.pid, 0)


def test_a_version_that_does_not_start_is_reported_and_tried_again(box, monkeypatch):
    failures = ["No module named 'segno'"] * 4
    monkeypatch.setattr(own_code, "_try_to_start", lambda: failures.pop() if failures else "")
    monkeypatch.setattr(own_code, "_SETTLING_TIME", 0.001)
    monkeypatch.setattr(own_code, "_INSTALL_TIME", 0.004)
    with closing(own_code.OwnCode(str(box.project))) as code:
        (box.project / "module.pyc").touch()
        assert (code.is_upgraded(), code.timeouts()) == (False, (None, None))
        (box.project / "module.py").touch()
        eventually(code.is_upgraded)
        assert (failures, code.failure) == ([], "No module named 'segno'")
