"""`doctor` tests what it reports."""

import os
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.desktop import Desktop
from tests.support.records import Claude
from tests.support.repository import Repository
from tests.support.sandbox import append


@pytest.fixture(autouse=True)
def no_user_manager(box):
    box.script("systemctl", "exit 1")


@pytest.fixture
def store(box):
    log = Claude(box.home)
    append(log.path, *(log.bash(f"sudo job{number}") for number in range(200)))
    box.scan()
    return box.state / "alerts.db"


def findings(box, topic, code=0):
    return "".join(re.findall(rf"(?m)^\w+ +{topic}: .*\n(?:  .*\n)?", box.run("doctor", code=code).stdout))


def test_an_absent_store_is_not_made(box):
    assert re.match("ok .* is absent", findings(box, "Store"))
    assert not (box.state / "alerts.db").exists()


def test_the_historys_size_and_limits_are_shown(box, store):
    box.configure("[history]\nkeep_days = 30\nmessages = false\nexclude = ['~/a']")
    limits = "kept 30 days after a log goes, without messages, 1 project excluded"
    assert re.match(rf"ok +History: 1 session in 0\.\d MB; {limits}", findings(box, "History"))


def test_the_snapshots_size_is_shown_and_so_is_a_disk_too_full_for_more(box):
    Repository(box.project).write({"notes": os.urandom(300_000).hex()}).snapshot()
    assert re.match(r"ok +Snapshots: 0\.[34] of 1000 MB used; kept 14 days", findings(box, "Snapshots"))
    box.configure("[snapshots]\nmin_free_mb = 1e9")
    assert re.match("problem +Snapshots: none are taken", findings(box, "Snapshots", code=1))


@pytest.mark.parametrize("name", ["alerts", "alerts_by_session", "news"])
def test_damage_to_any_table_or_index_is_found(box, store, name):
    assert re.match("ok .* is sound", findings(box, "Store"))
    with closing(sqlite3.connect(store)) as database:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = database.execute(query, (name,)).fetchone()
    with store.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    damaged = store.read_bytes()
    assert re.match("problem .* is corrupt", findings(box, "Store", code=1))
    assert store.read_bytes() == damaged


def test_a_store_that_no_writer_can_get_into_is_a_problem(box, store):
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        assert re.match("problem .* is locked", findings(box, "Store", code=1))


def test_a_service_is_ok_only_while_it_answers(box):
    service = box.serve()
    assert re.match(f"ok .* process {service.pid}", findings(box, "Service"))
    service.process.send_signal(signal.SIGSTOP)
    assert re.match(f"problem .* process {service.pid} .* does not answer", findings(box, "Service", code=1))


def test_the_commands_program_is_looked_for_but_neither_run_nor_quoted(box):
    box.configure('[notifications]\ncommand = ["~/tell-phone", "private-word"]')
    missing = findings(box, "Notifications", code=1)
    assert "~/tell-phone, was not found" in missing
    program = box.script("tell-phone", f"touch {box.root}/ran", box.home)
    found = findings(box, "Notifications")
    assert f"program is {program}" in found
    assert "private-word" not in missing + found
    assert not (box.root / "ran").exists()


def test_the_remedy_for_the_desktop_fits_the_cause(box):
    box.script("notify-send", "exit 0")
    assert "no session bus" in findings(box, "Notifications")
    with Desktop(box.root / "run") as desktop:
        assert findings(box, "Notifications").startswith("ok")
        desktop.ignored.add("GetCapabilities")
        assert "no notification server answers" in findings(box, "Notifications")
        desktop.stop_server()
        assert "no notification server answers" in findings(box, "Notifications")
