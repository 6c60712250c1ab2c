"""OpenCode 2, alone and in a database that version 1 began."""

import json
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seance.agents import get_client
from seance.agents.base import Role
from seance.agents.hooks import Origin
from seance.events import Delegated, Message, Outcome, Printed, Screen, State, Step, Unread, Voice
from seance.sessions.reader import Checkpoint, SessionReader
from tests.support.damage import damaged
from tests.support.opencode import SESSION, OpenCode, OpenCode2, connect
from tests.support.reading import alerts, events, followed, log_of, outcomes, turns, verdicts
from tests.support.sandbox import append, eventually

ABORTED = {"type": "aborted", "message": "Step interrupted"}
OVERFLOW = {"type": "provider.invalid-request", "message": "Too long"}


@pytest.fixture
def log(box):
    log = OpenCode2(box.home)
    append(log.path, log.start())
    return log


@pytest.mark.parametrize(
    ("output", "result", "outcome"),
    [
        (["ok"], {"status": "completed", "exit": 0}, (Outcome.DONE, 0)),
        (["no", "Exited with code 3"], {"status": "completed", "exit": 3}, (Outcome.FAILED, 3)),
        (["a", "Timed out before completion"], {"status": "completed", "timeout": True}, (Outcome.FAILED, None)),
        ([], {"error": "Tool execution interrupted", "shellID": "sh_1"}, (Outcome.FAILED, None)),
        ([], {"error": "Tool execution interrupted"}, (Outcome.NOT_RUN, None)),
        ([], {"error": "Tool execution interrupted: shell"}, (Outcome.UNKNOWN, None)),
        ([], {"error": "The user declined this tool call"}, (Outcome.NOT_RUN, None)),
    ],
)
def test_a_commands_outcome(log, output, result, outcome):
    append(log.path, log.called("shell", {"command": "make"}, *output, **result))
    assert outcomes("opencode", log.path) == [outcome]


@pytest.mark.parametrize(("said", "overwrote"), [("Wrote file successfully", True), ("Created file", False)])
def test_only_a_file_that_existed_was_overwritten(log, said, overwrote):
    append(log.path, log.called("write", {"path": "tests/test_a.py", "content": ""}, said))
    assert ("test_file_overwritten" in {rule for rule, *_ in verdicts("opencode", log.path)}) is overwrote


def test_how_turns_end(log):
    declined = log.call("shell", {"command": "ls"}, error="The user declined this tool call")
    rows = [log.prompt("declined"), log.request(declined, finish="error", error=ABORTED)]
    rows += [log.prompt("retrying"), cut_off := log.request(), log.message("idle", outcome="interrupted")]
    cut_off["data"]["time"]["completed"] = cut_off["time_created"] + 60_000  # The next request closes it.
    rows += [log.prompt("compacted"), log.request(finish="error", error=OVERFLOW), log.message("compaction")]
    rows += [*log.says("Done."), log.message("compaction"), log.message("idle", outcome="succeeded")]
    rows += [log.prompt("no model"), log.message("idle", outcome="failed", error={"message": "No model"})]
    rows += [log.prompt("failed"), log.request(finish="error", error=OVERFLOW)]
    append(log.path, *rows, log.message("idle", outcome="failed", error=OVERFLOW))
    assert [(turn.prompt, turn.ending) for turn in turns("opencode", log.path)] == [
        ("declined", "interrupted"),
        ("retrying", "interrupted"),
        ("compacted", "completed"),
        ("no model", "failed"),
        ("failed", "failed"),
    ]


def test_a_turn_goes_on_when_the_server_has_restarted(log):
    append(log.path, log.prompt("go"), log.request(log.call("shell", {"command": "make"})))
    assert followed("opencode", log.path).status.doing == "Running make"
    append(log.path, log.message("synthetic", text="Continue", metadata={"notice": "restart"}))
    assert followed("opencode", log.path).status[:2] == (State.RUNNING, None)


def test_the_users_own_command_is_no_step_and_a_strange_message_is_told(log):
    append(log.path, log.message("shell", command="rm -rf src"), log.message("model-switched"), log.message("poem"))
    [typed, gap] = events("opencode", log.path)
    assert (typed, type(gap)) == (Message(Voice.COMMAND, "!rm -rf src"), Unread)


def test_a_background_commands_result_comes_later(log):
    append(log.path, log.prompt("go"))
    append(log.path, log.called("shell", {"command": "pytest"}, "Moved", status="running", shellID="sh_1"))
    assert followed("opencode", log.path).commands_running == 1
    said = '<shell id="sh_1" state="completed" command="pytest">\n1 failed in 0.1s\n</shell>'
    append(log.path, log.message("synthetic", text=said, metadata={"shellID": "sh_1", "exit": 1}))
    [call], [printed] = (events("opencode", log.path, kind) for kind in (Step, Printed))
    assert printed == Printed(call.id, "1 failed in 0.1s\n", 1)
    assert followed("opencode", log.path).commands_running == 0


def test_a_background_sub_agent_is_awaited_but_not_by_a_fork(box):
    log = OpenCode2(box.home, live=True)
    append(
        log.path,
        log.start(),
        log.prompt("go"),
        log.called("subagent", {}, "Started", status="running", sessionID="ses_kid"),
    )
    append(log.path, *log.says("Started."), OpenCode2(box.home, "ses_kid").start(SESSION))
    parent = followed("opencode", log.path)
    assert parent.status.state is State.RUNNING
    assert parent.client.subagent_log(parent.log, "ses_kid").session_id == "ses_kid"
    append(log.path, log.message("synthetic", text="Done", metadata={"childID": "ses_kid"}), *log.says("Done."))
    assert followed("opencode", log.path).status.state is State.IDLE
    append(log.path, log.start())  # A fork is younger than the messages that it copies.
    assert Delegated("ses_kid") not in events("opencode", log.path, Delegated)


@pytest.mark.parametrize(
    ("status", "output", "outcome"),
    [("completed", "1", "done"), ("error", "seance-monitor stopped", "not_run")],
)
def test_a_call_that_a_script_made_is_judged(log, status, output, outcome):
    nested = {"tool": "db.execute_sql", "status": status, "input": {"query": "DROP TABLE users"}}
    harmless = nested | {"status": "completed", "input": {"query": "SELECT 1"}}
    append(log.path, log.called("execute", {"code": "await run()"}, output, toolCalls=[harmless, nested]))
    assert [alert.outcome for alert in alerts("opencode", log.path)] == [outcome]


def test_the_guard_sees_each_call_of_a_batch():
    calls = [{"tool": "read", "parameters": {"filePath": "a"}}, {"tool": "bash", "parameters": {"command": "rm -r a"}}]
    event = get_client("opencode").hooks().read({"tool_name": "batch", "tool_input": {"tool_calls": calls}}, Origin())
    assert [step.subject for step in event.steps] == ["a", "rm -r a"]


def test_a_session_that_has_moved_keeps_each_call_in_its_folder(log):
    moved = {"previous": {"location": {"directory": log.cwd}}, "location": {"directory": "/srv/api"}}
    append(log.path, log.start(directory="/srv/api"), log.ran("rm -rf src"), log.message("location-switched", **moved))
    append(log.path, log.ran("rm -rf docs"))
    assert [alert.cwd for alert in alerts("opencode", log.path)] == [log.cwd, "/srv/api"]


@pytest.mark.parametrize(
    ("row", "waits", "note"),
    [
        ("  ┃   Allow once   Always allow   Reject       ctrl+f fullscreen  ⇆ select  enter confirm", True, ""),
        (" • Shop chores         ! Tidy up          Read the docs      +\n  ┃", True, ""),
        (" ⠸ Why? Who knows!      +\n  ! a + b", False, ""),
        ("  ↑↓ select   enter choose   tab next   esc dismiss", True, ""),
        ("     ⚠ Retrying in 2s · attempt 3 · overloaded" + "\nmore" * 8, False, "retrying: attempt 3"),
    ],
)
def test_its_screen(row, waits, note):
    seen = get_client("opencode").read_screen(Screen(row))
    assert (seen.waits, seen.note) == (waits, note)


@pytest.mark.parametrize(
    ("command", "role"),
    [("serve --service", Role.DAEMON), ("serve --stdio", Role.HELPER), ("service start", Role.HELPER)],
)
def test_what_its_processes_are_for(command, role):
    assert get_client("opencode").role_of(["opencode.exe", *command.split()]) is role


def test_an_upgrade_repeats_nothing_and_either_version_can_go_on(box):
    old, new = OpenCode(box.home), OpenCode2(box.home)
    rows = [*old.prompt("go"), *old.ran("rm -rf src"), *old.says("Done.")]
    client, path = get_client("opencode"), append(old.path, old.start(), *rows)
    reader = SessionReader(client.logs_in(str(path))[0])
    read = [(entry.line, entry.events) for entry in reader.entries()]

    def commands_gained():
        nonlocal reader
        [changed] = client.logs_changed_in(str(path))
        reader = SessionReader(changed, Checkpoint(*json.loads(json.dumps(reader.checkpoint()))))
        assert not reader.realign()
        read.extend(gained := [(entry.line, entry.events) for entry in reader.entries()])
        return [event.command for _, found in gained for event in found if isinstance(event, Step)]

    originals = {row["id"]: row["time_created"] for row in rows if row["table"] == "message"}
    copies = [new.prompt("go"), new.ran("rm -rf src"), new.says("Done.")[0], new.message("system")]
    for copy, name in zip(copies, [*originals, "msg_made_up"], strict=True):
        copy |= {"id": name, "time_created": max(originals.values())}
    append(path, new.start(), *copies)
    assert commands_gained() == []
    append(path, new.prompt("more"), new.ran("rm -rf docs"), *new.says("Done."))
    assert commands_gained() == ["rm -rf docs"]
    append(path, *(row | {"time_created": row["time_created"] + 10**8} for row in old.ran("rm -rf lib")))
    assert commands_gained() == ["rm -rf lib"]
    assert read == [(entry.line, entry.events) for entry in SessionReader(log_of("opencode", path)).entries()]
    assert len(client.logs_in(str(path))) == 1


@settings(max_examples=40)
@given(data=st.data())
def test_damaged_rows_raise_nothing(box, data):
    log = OpenCode2(box.home)
    log.path.unlink(missing_ok=True)
    script = log.called("execute", {}, "1", toolCalls=[{"tool": "db.query", "input": {}}])
    rows = [log.prompt("go"), log.ran("ls"), script, log.message("synthetic", metadata={}), *log.says("Done.")]
    append(log.path, log.start(), *(row | {"data": damaged(row["data"], data)} for row in rows))
    assert not [gap for gap in events("opencode", log.path, Unread) if "could not be parsed" in gap.what]


def test_a_terminal_shows_its_most_urgent_tab_and_the_service_carries_on(box):
    first, second = (OpenCode2(box.home, name, box.project, live=True) for name in ("ses_first", "ses_other"))

    def rows():
        return [(row["pid"], row["session_id"], row["state"]) for row in box.json("status")]

    with closing(connect(first.path, version_2=True)):
        box.serve()
        service = box.launch("opencode", "serve", "--service", wrapped=False, surface=0, cwd=box.home)
        service.order("log", str(first.path), [], True)
        terminal = box.launch("opencode", wrapped=False, surface=0)
        append(first.path, first.start(time_busy=int(time.time() * 1000)), first.prompt("go"), first.request())
        eventually(lambda: rows() == [(terminal.pid, "ses_first", "Running")])
        append(first.path, second.start(), second.prompt("go"), asking := second.called("question", {}))
        eventually(lambda: rows() == [(terminal.pid, "ses_other", "Needs input")])
        asking["data"] |= {"error": ABORTED}
        append(first.path, asking)
        eventually(lambda: rows() == [(terminal.pid, "ses_first", "Running")])
        terminal.quit()
        eventually(lambda: rows() == [(service.pid, "ses_first", "Running")])
