"""Streams, folders, clocks and stores that are not as they usually are."""

import json
import pwd
import socket
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from seance.paths import NO_HOME, state_folder
from seance.text.times import format_time, parse_time
from tests.support.sandbox import append


@pytest.mark.parametrize("command", ["--help", "alerts", "export $LOG", "status --short", "watch --no-notify"])
@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space left"), (">&- <&-", "Bad file")])
def test_output_that_cannot_be_written_is_named_once(shell, command, redirection, cause):
    (message,) = shell(f"sm {command} {redirection}", code=1).stderr.splitlines()
    assert message.startswith(f"seance-monitor: Cannot write to standard output: {cause}")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_warning_that_cannot_be_shown_costs_nothing_else(shell, log, redirection):
    append(log.path, {"type": "new"})
    assert json.loads(shell(f"sm export $LOG {redirection}").stdout)["steps"][0]["args"] == {"command": "sudo ls"}


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("alerts", 0),
        ("export $LOG", 0),
        ("watch --once --fail-on-alert", 1),
        ("diff --baseline empty.json --candidate $LOG --fail-on-change", 1),
    ],
)
def test_a_reader_that_has_gone_changes_no_exit_code(box, shell, log, command, code):
    append(box.project / "empty.json", {"steps": []})
    append(log.path, *(log.bash(f"sudo job{number}") for number in range(200)))
    assert shell(f"exec > >(:); wait $!; sm {command}", code=code).stderr == ""


def test_a_doctor_whose_reader_has_gone_still_tells_of_a_problem_by_its_exit_code(box, shell):
    box.configure("no toml")
    shell("exec > >(:); wait $!; sm doctor", code=1)


def test_an_agent_gets_a_closed_stream_as_it_was_given(shell):
    shell("sm run --name x --log-dir . -- test ! -e /proc/self/fd/1 >&-")


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("mkdir gone; cd gone; rmdir ../gone; sm alerts --project .", 1, "The current folder no longer exists"),
        ("sm run --name x --log-dir . -- ''", 127, "command not found"),
        ("sm dismiss shop", 1, "No dead agent matches 'shop'"),
        ("mkdir -m 0 shut; sm export shut/a.jsonl", 1, "Permission denied"),
        ("sm alerts; chmod 0 ~/.local/state/*; sm alerts ack --all", 1, "Permission denied"),
        ("sm alerts; chmod 0 ~/.local/state/*/alerts.db; sm alerts", 1, "you may not read it"),
    ],
)
def test_the_true_cause_is_named(shell, line, code, cause):
    assert cause in shell(line, code=code).stderr


def test_a_user_with_no_home_gets_no_folder_called_tilde(monkeypatch):
    monkeypatch.delenv("HOME")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert state_folder().startswith(NO_HOME)


@pytest.mark.parametrize(
    ("since", "shown"),
    [("2026-12-01T17:59", 1), ("2026-12-01 18:01", 0), ("2026-12-01T09:01Z", 0), ("0001-01-01", 1), ("9999-12-31", 0)],
)
def test_a_time_with_no_zone_is_local(box, log, since, shown):
    """The call was at 09:00 UTC, which is 18:00 in Japan."""
    box.scan()
    assert len(box.lines("alerts", "--since", since, TZ="JST-9")) == shown


@pytest.mark.parametrize(("stamp", "year"), [("0001-01-01T00:00+23:00", "1970"), ("9999-12-31T23:59-23:00", "9999")])
def test_any_time_that_is_read_can_be_printed(stamp, year):
    assert format_time(parse_time(stamp)).startswith(year)


def test_a_status_files_impossible_time_is_passed_over(box, log):
    agent = box.launch_claude(log, status="busy", statusUpdatedAt=1796115600 * 10**6)
    assert [row["state"] for row in box.json("status") if row["pid"] == agent.pid] == ["Running"]


@pytest.mark.parametrize("what", ["-R ~/.local/state", "~/.local/state/*", "~/.local/state/*/alerts.db"])
def test_a_read_only_store_is_listed_and_left_as_it_is(box, shell, log, what):
    box.scan()
    append(log.path, log.bash("sudo new"))
    done = shell(f"chmod a-w {what}; sm alerts")
    assert "sudo ls" in done.stdout
    assert "sudo new" in done.stdout
    assert "it is read-only. Carrying on without it." in done.stderr
    assert "it is read-only" in shell("sm alerts ack --all", code=1).stderr
    assert [path.name for path in box.state.iterdir()] == ["alerts.db"]


def test_a_read_only_store_of_the_first_format_is_explained(box, shell, log):
    log.path.unlink()
    box.state.mkdir(parents=True)
    with closing(sqlite3.connect(box.state / "alerts.db")) as database:
        database.executescript((Path(__file__).parents[1] / "store/format-1.sql").read_text())
    done = shell("chmod -R a-w ~/.local/state; sm alerts --json", code=1)
    assert "cannot be upgraded while it is read-only" in done.stderr


@pytest.mark.parametrize(("column", "warning"), [("state", ""), ("not_understood", "set aside")])
def test_damage_inside_a_stored_row_hides_no_alert(box, log, column, warning):
    other = append(log.path.with_name("other.jsonl"), log.user("hi"))
    box.scan()
    with closing(sqlite3.connect(box.state / "alerts.db")) as database, database:
        database.execute(f"UPDATE logs SET {column} = '{{\"check'")
    append(other, log.bash("sudo new"))
    done = box.run("watch", "--once", "--json")
    assert {json.loads(line)["command"] for line in done.stdout.splitlines()} == {"sudo ls", "sudo new"}
    assert warning in done.stderr if warning else not done.stderr


def test_a_hung_service_is_asked_once(box):
    box.state.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(str(box.state / "serve.sock"))
        service.listen()
        assert box.run("status", "--short").stdout
        service.setblocking(False)
        questions = []
        with suppress(BlockingIOError):
            while True:
                with service.accept()[0] as connection:
                    questions.append(connection.recv(100))
    assert questions == [b"short\n"]


def test_once_with_live_only_checks_nothing_and_says_so(box, log):
    done = box.run("watch", "--once", "--live-only", "--fail-on-alert")
    assert done.stdout == "Found: Claude Code\nChecked 0 recorded session(s).\n"
    assert "Nothing is checked" in done.stderr


@pytest.mark.parametrize(
    "command",
    ["watch --once", "export $LOG", "doctor", "alerts", "alerts report a.md", "recap --since 999d", "observe review"],
)
def test_a_log_with_only_cr_line_ends_is_named(shell, log, command):
    log.path.write_bytes(log.path.read_bytes().replace(b"\n", b"\r"))
    assert "lines end in CR alone" in shell(f"sm {command} 2>&1 || true").stdout
