"""`alerts` and `watch` tell the truth when the service, the store or the settings are not as they were."""

import os
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from seance.agents import get_client
from seance.agents.base import Log
from seance.sessions.discovery import written_since
from tests.support.records import Claude
from tests.support.sandbox import append, eventually

LONG_AGO = (1_000_000, 1_000_000)


@pytest.fixture
def log(box):
    log = Claude(box.home)
    append(log.path, log.user("go"))
    return log


@contextmanager
def write_lock(box):
    with closing(sqlite3.connect(box.state / "alerts.db", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def commands(alerts):
    return [alert["command"] for alert in alerts]


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_alerts_reads_the_logs_when_no_service_does(box, log, ending):
    if ending == signal.SIGSTOP:
        box.serve().process.send_signal(ending)
    elif ending:
        box.serve().stop(ending)
    append(log.path, *log.ran("sudo ls"))
    (alert,) = box.lines("alerts")
    assert "sudo ls" in box.run("alerts", "show", alert["id"]).stdout


def test_a_report_holds_what_no_service_read(box, log):
    append(log.path, *log.ran("sudo ls"))
    box.run("alerts", "report", "report.md")
    assert "sudo ls" in (box.project / "report.md").read_text()


def test_no_alerts_is_said_only_when_every_log_was_checked(box, log):
    assert box.run("alerts").stdout == "No alerts.\n"
    append(log.path, *log.ran("sudo ls"))
    with write_lock(box):
        locked = box.run("alerts")
    box.configure("[rules")
    misconfigured = box.run("alerts")
    assert "sudo ls" in locked.stdout
    assert misconfigured.stdout == "None is stored, but not every log has been checked.\n"
    assert "is locked" in locked.stderr
    assert "not valid TOML" in misconfigured.stderr


def test_a_locked_store_does_not_hide_a_critical_alert_from_status(box, log):
    box.scan()
    box.launch_claude(log, status="busy")
    append(log.path, *log.ran("sudo ls"))
    with write_lock(box):
        assert "1 critical" in box.run("status", "--short").stdout


def test_since_passes_over_logs_that_were_last_written_before_then(box, log):
    append(log.path, *log.ran("sudo ls"))
    os.utime(log.path, LONG_AGO)
    assert box.run("watch", "--once", "--since", "2020-01-01").stdout.splitlines()[:2] == [
        "Found: Claude Code",
        "Checked 0 recorded session(s).",
    ]
    append(log.path, *log.ran("sudo id"))
    assert commands(box.scan("--since", "2020-01-01")) == ["sudo ls", "sudo id"]


def test_since_reads_an_old_log_whose_database_or_sidecar_may_be_newer(box):
    log, chat, sidecar = (
        append(box.home / name, {}) for name in ("log.jsonl", "state.vscdb", get_client("codebuff").sidecars[0])
    )
    for path in (log, chat):
        os.utime(path, LONG_AGO)
    append(box.home / "state.vscdb-wal", {})
    logs = [Log("codebuff", str(log), "one"), Log("cursor", str(chat), "two", chat_stamp="1")]
    assert list(written_since(logs, time.time() - 60)) == logs
    os.utime(sidecar, LONG_AGO)
    assert list(written_since(logs, time.time() - 60)) == logs[1:]


@pytest.mark.parametrize("flags", [[], ["--live-only"]])
def test_watch_takes_up_new_settings_and_keeps_the_old_through_a_mistake(box, log, flags):
    watch = box.start("watch", "--json", "--no-notify", *flags)
    watch.wait_for("Watching")
    box.configure("[rules.network_command]\nenabled = false")
    watch.wait_for("Reloaded the settings")
    box.configure("[rules")
    watch.wait_for("Keeping the old settings")
    append(log.path, *log.ran("curl example.org"), *log.ran("sudo ls"))
    assert commands(eventually(watch.json)) == ["sudo ls"]


def test_live_only_still_skips_the_history_after_a_reload(box, log):
    append(log.path, *log.ran("curl old.example.org"))
    box.configure("[rules.network_command]\nenabled = false")
    watch = box.start("watch", "--json", "--no-notify", "--live-only")
    watch.wait_for("Watching")
    append(log.path, *log.ran("sudo ls"))
    watch.wait_for("sudo ls")
    box.configure("")
    watch.wait_for("Reloaded the settings")
    append(log.path, *log.ran("curl new.example.org"))
    watch.wait_for("new.example.org")
    assert commands(watch.json()) == ["sudo ls", "curl new.example.org"]


def test_watch_follows_a_root_that_is_added_while_it_runs(box, log):
    watch = box.start("watch", "--json", "--no-notify")
    watch.wait_for("Watching")
    other = Claude(box.root / "other", "other")
    box.configure(f'[roots]\nclaude-code = ["{box.root}/other/.claude"]')
    watch.wait_for("Reloaded the settings")
    append(other.path, *other.ran("sudo ls"))
    assert commands(eventually(watch.json)) == ["sudo ls"]
