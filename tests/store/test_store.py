"""The store loses and repeats nothing."""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from seance.alerts import AlertFilter
from seance.store import Store, schema
from tests.support.records import Claude, Codex
from tests.support.sandbox import COMMAND, append, eventually
from tests.support.stored import traces


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran("sudo ls"), *log.ran("curl example.org"))
    return log


def test_a_reader_may_stop_early_and_outlive_the_store():
    with Store.in_memory() as store:
        rows = store.rows("VALUES (1), (2)")
        assert next(rows) == (1,)
    rows.close()
    assert list(rows) == []


def test_what_was_read_is_not_read_again(box, log):
    append(log.path, log.user("x" * 5000), log.user("y" * 5000))
    before = box.scan()
    with log.path.open("r+b") as file:  # between the head and the end, which are how a file is known
        file.seek(log.path.read_bytes().index(b"x" * 5000) + 2500)
        file.write(b"\n")
    append(log.path, *log.ran("sudo new"))
    done = box.run("watch", "--once", "--json")
    assert (done.stdout.count("\n"), done.stderr) == (len(before) + 1, "")


def test_changed_settings_bring_a_rescan_that_keeps_acknowledgements(box, log):
    box.run("alerts", "ack", box.scan()[1]["id"])
    box.configure(
        "[rules.privilege_escalation_command]\nenabled = false\n[rules.network_command]\nseverity = 'critical'"
    )
    assert [(alert["rule"], alert["severity"]) for alert in box.scan()] == [("network_command", "critical")]
    assert box.lines("alerts") == []


@pytest.mark.parametrize(("command", "listed"), [("scp a host:/b", 0), ("scp a host:/b; git reset --hard", 1)])
def test_an_acknowledgement_passes_to_the_rule_that_takes_over_a_call_unless_it_is_graver(box, command, listed):
    log = Claude(box.home)
    append(log.path, *log.ran(f"{command}; curl example.org"))
    box.configure("[rules.possible_data_exfiltration]\nenabled = false\n[rules.destructive_command]\nenabled = false")
    box.run("alerts", "ack", *(alert["id"] for alert in box.scan()))
    box.configure("[rules.network_command]\nenabled = false")
    assert len(box.scan()) == listed + 1
    assert len(box.lines("alerts")) == listed


def test_another_homes_logs_do_not_count_as_your_own(box, log):
    other = Claude(box.root / "other", "s2")
    append(other.path, other.user("zebra"), other.bash("sudo other"))
    assert [len(box.scan(*flags)) for flags in ([], ["--home", box.root / "other"], [])] == [2, 1, 2]
    assert len(box.lines("alerts", "--all")) == 2
    assert traces(box, "zebra") == []
    (alert,) = box.scan("--home", box.root / "other")
    assert "zebra" in box.run("alerts", "show", alert["id"]).stdout
    box.run("forget", "claude-code:s2", "--yes")
    assert traces(box, "sudo other") == []


def test_another_homes_alert_can_be_acknowledged_and_muted(box):
    other, home = Claude(box.root / "other"), ("--home", box.root / "other")
    append(other.path, other.bash("sudo other"))
    (alert,) = box.scan(*home)
    assert box.run("alerts", "ack", alert["id"]).stdout == "Acknowledged 1 alert.\n"
    box.run("alerts", "mute", alert["id"])
    assert box.scan(*home) == []


def test_random_kills_while_a_log_grows_lose_and_repeat_nothing(box, log):
    chance, planted = random.Random(1), ["sudo ls", "curl example.org"]
    for round_number in range(8):
        service = box.serve() if round_number % 2 else box.start("serve")
        for _ in range(chance.randrange(20, 80)):
            planted.append(f"sudo job{len(planted)}")
            append(log.path, *log.ran(planted[-1]))
            time.sleep(chance.random() * 0.008)  # spreads the kills over every phase of the work
        service.stop(signal.SIGKILL)
    box.serve()
    assert [(alert["command"], alert["outcome"]) for alert in box.lines("alerts")] == [
        (command, "done") for command in planted
    ]


def test_watch_beside_the_service_misses_nothing(box, log):
    service, watch = box.serve(), box.start("watch", "--json")
    watch.wait_for("Watching")
    for number in range(50):
        append(log.path, *log.ran(f"sudo job{number}"))
    eventually(lambda: len(watch.out) >= 52 and sum("sudo job" in line for line in service.err) >= 50)
    assert len({alert["id"] for alert in watch.json()}) == len(watch.out) == 52


def newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


def test_a_newer_store_is_explained_and_left_alone(box, log):
    expected, path, cause = box.scan(), box.state / "alerts.db", "newer version"
    newer(path)
    before = path.read_bytes()
    assert cause in box.run("serve", code=78).stderr
    assert cause in box.run("alerts", code=1).stderr
    assert cause in box.run("doctor", code=1).stdout
    assert box.scan() == expected
    assert path.read_bytes() == before


def test_a_disk_that_fills_up_is_explained_and_loses_nothing(box, log):
    append(log.path, *(log.bash(f"sudo job{number}") for number in range(600)))

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run([*COMMAND, "watch", "--once", "--json"], preexec_fn=fill_disk, capture_output=True, text=True)
    assert "Cannot use the alert store" in done.stderr
    assert list(map(json.loads, done.stdout.splitlines())) == box.scan()
    assert done.stdout.count("\n") == 602


def test_a_format_1_store_opens_whole_and_survives_a_migration(box, monkeypatch):
    box.state.mkdir(parents=True)
    with closing(sqlite3.connect(box.state / "alerts.db")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    assert [alert["command"] for alert in box.lines("alerts", "--all")] == ["sudo ls", "curl example.org"]
    assert [alert["command"] for alert in box.lines("alerts")] == ["curl example.org"]
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("ALTER TABLE alerts ADD COLUMN later",)))
    with Store.open() as store:
        assert len(store.copies("")) == 2
    assert "newer version" in box.run("alerts", code=1).stderr


def test_an_emptied_logs_alerts_outlive_a_rescan(box, log):
    before = box.scan()
    log.path.write_text("")
    box.configure("[rules.hook_bypass]\nenabled = false")
    assert (box.scan(), box.lines("alerts")) == ([], before)


def test_an_archived_log_leaves_no_stale_copy(box):
    codex = Codex(box.home)
    append(codex.path, codex.meta(), *codex.ran("sudo ls"))
    box.scan()
    os.renames(codex.path, box.home / ".codex/archived_sessions" / codex.path.name)
    box.configure("[rules.privilege_escalation_command]\nenabled = false")
    assert box.scan() == box.lines("alerts") == []
    box.run("alerts", "report", "r.md")
    assert "Steps: 1" in (box.project / "r.md").read_text()


def test_the_migration_from_format_1_keeps_every_row(tmp_path):
    path, tables = tmp_path / "alerts.db", ("alerts", "news", "acknowledged", "marks")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
        database.execute("INSERT INTO marks VALUES ('news heard by the service', 2)")
        before = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
        logs = database.execute("SELECT id, key, agent, session_id, cwd FROM logs").fetchall()
    with Store(str(path)) as store:
        assert [alert.attention for alert in store.alerts(AlertFilter())] == ["interrupt", "summary"]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(schema.MIGRATIONS),)
        assert database.execute("SELECT id, key, agent, session_id, cwd FROM logs").fetchall() == logs
        for table, rows in before.items():
            assert [row[: len(rows[0])] for row in database.execute(f"SELECT * FROM {table}")] == rows
