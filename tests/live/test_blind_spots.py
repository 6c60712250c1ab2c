"""A client whose format has changed, and a hook that does not run, are told of with no code for any one client."""

import json
import os
import re
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from seance.agents import get_client
from seance.linux.birth import FILE_CLOCK_LAG
from seance.live.guarding import NOT_GUARDED, last_unguarded_log
from seance.live.rows import live_agents
from seance.live.unread_storage import NOT_UNDERSTOOD, unread_conversation
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.setup.doctor.guard import check_guard
from seance.setup.hooks.launcher import entry_for, write_launcher
from seance.setup.hooks.placing import install_hooks
from seance.text.times import format_time
from tests.support.hooks import answer_here, payload
from tests.support.records import SESSION, Claude, Codex
from tests.support.sandbox import append, eventually

TALK = [{"kind": "said", "by": "user"}, {"kind": "said", "by": "assistant"}]
LONG_AGO = 1_500_000_000


def unread(box, client):
    found = unread_conversation(Discovery(Home.current(), {}), get_client(client), time.time() - 60)
    return os.path.basename(found.path) if found else ""


def notes(box):
    return [row.note for row in live_agents(Discovery(Home.current(), {}))]


def database(box, table, when):
    path = box.home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE {table} (body, updated_at)")
        connection.execute(f"INSERT INTO {table} VALUES ('', ?)", (when,))


@pytest.mark.parametrize(
    ("name", "records", "is_unread"),
    [
        (f"threads/{SESSION}.ndjson", [{"a": 1}, {"b": 2}], True),
        (f"projects/shop/{SESSION}/state.json", TALK, True),
        ("talk/latest.jsonl", TALK, True),
        (f"projects/shop/{SESSION}.jsonl", TALK, True),
        (f"threads/{SESSION}.ndjson", [{"kind": "header"}], False),
        (f"projects/shop/{SESSION}.jsonl", [{"type": "novel"}] * 3, True),
        (f"projects/shop/{SESSION}.jsonl", [{"type": "novel"}] * 2, False),
        ("history.jsonl", [{"display": "/help"}, {"display": "/model"}], False),
        (f"debug/{SESSION}.txt", [{"level": "info"}] * 9, False),
        ("settings.json", TALK, False),
        (f"plugins/demo/{SESSION}.jsonl", TALK, False),
    ],
)
def test_a_conversation_is_told_from_what_an_idle_client_writes(box, name, records, is_unread):
    path = append(box.home / ".claude" / name, *records)
    assert unread(box, "claude-code") == (path.name if is_unread else "")


@pytest.mark.parametrize(
    ("table", "when", "is_unread"),
    [
        ("thread_messages", lambda now: int(now * 1000), True),
        ("chat_v9", format_time, True),
        ("turns", lambda _: None, True),
        ("thread_messages", lambda _: LONG_AGO, False),
        ("project", int, False),
    ],
)
def test_a_database_is_unread_if_a_table_of_messages_has_a_new_row(box, table, when, is_unread):
    database(box, table, when(time.time()))
    assert unread(box, "opencode") == ("opencode.db" if is_unread else "")


def test_another_programs_files_in_a_clients_folder_are_not_its_own(box, monkeypatch):
    append(box.home / f".gemini/antigravity/brain/{SESSION}/talk.jsonl", *TALK)
    append(box.home / f"data/{SESSION}.jsonl", *TALK)
    monkeypatch.setenv("OPENCODE_DB", str(box.home / "data/agent.db"))
    assert (unread(box, "gemini"), unread(box, "opencode"), unread(box, "antigravity")) == ("", "", "talk.jsonl")


def test_a_copy_beside_a_log_that_is_understood_is_no_news_until_that_log_falls_behind(box):
    log = Claude(box.home)
    append(log.path, log.user("go"))
    copy = append(box.home / f".claude/threads/{SESSION}.jsonl", *TALK)
    assert unread(box, "claude-code") == ""
    os.utime(log.path, (LONG_AGO, LONG_AGO))
    assert unread(box, "claude-code") == copy.name


def test_an_agent_is_not_understood_only_once_it_talks_in_a_new_place(box):
    agent = box.launch("codex", wrapped=False, surface=None)
    append(box.home / ".codex/models_cache.json", *TALK)
    assert notes(box) == ["no log found yet"]
    agent.log(box.home / f"elsewhere/{SESSION}.jsonl", *TALK)
    assert re.search(f"Unknown .*{NOT_UNDERSTOOD}", box.run("status").stdout)
    assert box.run("status", "--short").stdout == f"1 {NOT_UNDERSTOOD}\n"
    assert f"is {NOT_UNDERSTOOD}" in box.run("doctor", code=1).stdout


def test_an_unread_conversation_is_not_put_down_to_an_agent_that_started_after_it(box):
    box.launch("codex", wrapped=False, surface=None)
    talk = append(box.home / f".codex/threads/{SESSION}.jsonl", *TALK)
    started = live_agents(Discovery(Home.current(), {}))[0].launched
    os.utime(talk, (started, started))
    eventually(lambda: time.time() > started + 10 * FILE_CLOCK_LAG)
    box.launch("codex", wrapped=False, surface=None)
    assert [row.unread for row in live_agents(Discovery(Home.current(), {}))] == [str(talk), ""]


def test_a_known_log_that_goes_on_in_unknown_records_is_not_understood(box):
    log, agent = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False, surface=None)
    agent.log(log.path, log.meta(), log.event("task_started"), log.record("novel"))
    assert notes(box) == [""]
    agent.log(log.path, *[log.record("novel")] * 4)
    assert notes(box) == [NOT_UNDERSTOOD]
    agent.log(log.path, log.event("task_complete"))
    assert notes(box) == [""]


def test_storage_alone_is_told_of_when_no_process_is_known(box):
    append(box.home / f".claude/threads/{SESSION}.jsonl", *TALK)
    assert f"Claude Code was {NOT_UNDERSTOOD}" in box.run("status").stderr
    assert f"Claude Code was {NOT_UNDERSTOOD}" in box.run("doctor").stdout


@pytest.mark.parametrize(
    ("events", "is_unguarded"),
    [
        (["install", "ran"], True),
        (["install", "prompt hook", "ran"], True),
        (["install", "call hook", "ran"], False),
        (["install", "called"], False),
        (["ran", "install"], False),
        (["ran"], False),
    ],
)
def test_a_call_that_ran_past_an_installed_hook_shows_that_the_guard_is_not_running(box, events, is_unguarded):
    log = Claude(box.home, cwd=box.project)
    box.launch_claude(log)
    append(log.path, log.user("go"))

    def write(*records):
        append(log.path, *(record | {"timestamp": format_time(time.time() + 0.001)} for record in records))

    def hook(**fields):
        answer_here(box, "claude-code", payload(log, **fields))

    acts = {
        "install": lambda: (write_launcher(), list(install_hooks())),
        "ran": lambda: write(*log.ran("ls")),
        "called": lambda: write(log.bash("ls")),
        "prompt hook": lambda: hook(hook_event_name="UserPromptSubmit"),
        "call hook": lambda: hook(tool_name="Bash", tool_input={"command": "ls"}),
    }
    for event in events:
        acts[event]()
    assert [NOT_GUARDED in note for note in notes(box)] == [is_unguarded]
    assert bool(last_unguarded_log(get_client("claude-code"), Discovery(Home.current(), {}).logs())) is is_unguarded


def test_doctor_calls_a_hook_ok_only_once_the_client_has_run_it(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("go"))
    box.run("install", "--no-service", "--hooks")

    def verdicts():
        checks = check_guard(list(Discovery(Home.current(), {}).logs()))
        return [check.verdict for check in checks if check.finding.startswith("Claude Code's hook")]

    assert verdicts() == ["note"]
    append(log.path, *(record | {"timestamp": format_time(time.time())} for record in log.ran("ls")))
    assert verdicts() == ["problem"]
    sent = json.dumps(payload(log, tool_name="Bash", tool_input={"command": "ls"}))
    subprocess.run(entry_for("claude-code"), shell=True, input=sent, text=True, check=True)
    assert verdicts() == ["ok"]
