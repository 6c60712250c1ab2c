import json
import os
import subprocess
import threading

import pytest

from seance.agents import get_client
from seance.agents.hooks import HookEvent, Moment, Origin
from seance.events import Printed, StepEnded, Unread
from seance.guard.verify_done import objection_to_stopping
from seance.paths import Home
from seance.sessions.reader import read_head
from seance.settings import Settings
from tests.support.gemini_qwen_copilot import Copilot
from tests.support.hooks import answer_here
from tests.support.reading import alerts, events, followed, log_of, outcomes, steps, turns, verdicts
from tests.support.records import SESSION, SHOP, TIME
from tests.support.sandbox import append

MAKE = {"command": "make"}
ABORT = Copilot.record("abort")


@pytest.fixture
def log(box):
    return Copilot(box.home)


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        (lambda log: [log.result("no", shellExecution={"exitCode": 2})], ("failed", 2)),
        (lambda log: [log.result("no\n<exited with exit code 2>")], ("failed", 2)),
        (lambda log: [log.result("<exited with exit code 2>\n<shellId: 0 completed with exit code 0>")], ("done", 0)),
        (lambda log: [log.error("Denied by preToolUse hook: No.", "denied")], ("not_run", None)),
        (lambda log: [log.error("The user rejected this tool call.", "rejected")], ("not_run", None)),
        (lambda log: [log.asks(), log.answers("cancelled"), ABORT], ("not_run", None)),
        (lambda log: [log.asks(), log.answers(), ABORT], ("failed", None)),
        (lambda log: [log.asks(), log.record("session.resume")], ("not_run", None)),
        (lambda log: [ABORT], ("unknown", None)),
    ],
)
def test_a_commands_outcome(log, after, outcome):
    append(log.path, *log.call("bash", MAKE))
    assert outcomes("copilot", append(log.path, *after(log))) == [outcome]


def test_a_sub_agent_can_ask_for_permission_but_neither_starts_nor_ends_a_turn(log):
    append(log.path, log.start(), log.user("go"), *log.call("task", {"prompt": "x"}))
    work = [log.user("x"), log.says("Looking."), *log.call("bash", MAKE), log.asks()]
    append(log.path, *(record | {"agentId": "helper"} for record in work))
    assert followed("copilot", log.path).status.request == "Wants to run make"
    append(
        log.path, log.answers(), log.result(), log.says("Made.", parentToolCallId="call_1"), ABORT | {"agentId": "h"}
    )
    assert [(turn.prompt, turn.ending, turn.commands) for turn in turns("copilot", log.path)] == [("go", None, 1)]


def test_a_response_in_two_messages_and_a_hooks_prompt_stay_in_one_turn(log):
    append(log.path, log.user("go"), log.says("Making it."), *log.call("bash", MAKE), log.result(), log.says("Made."))
    append(log.path, log.record("hook.end", hookType="agentStop", output={"decision": "block"}), log.user("Not yet"))
    assert [(turn.prompt, turn.ending) for turn in turns("copilot", log.path)] == [("go", None)]


def test_a_background_command_gets_its_exit_code_from_a_later_read(log):
    append(log.path, *log.call("bash", MAKE), log.result("<command started in background with shellId: s1>"))
    append(log.path, *log.call("read_bash", {"shellId": "s1"}), log.result("no\n<exited with exit code 3>"))
    assert events("copilot", log.path, StepEnded)[0].printed.is_running
    assert events("copilot", log.path, Printed) == [Printed("call_1", "no", 3)]


def test_a_patch_is_judged_by_the_diff_in_its_result(log):
    path = f"{SHOP}/tests/test_a.py"
    diff = (
        f"\ndiff --git a{path} b{path}\n--- a{path}\n+++ b{path}\n@@ -1,2 +1,1 @@\n def test_a():\n-    assert a == 1\n"
    )
    append(log.path, log.start(), *log.call("apply_patch", "*** Begin Patch\n*** Update File: tests/test_a.py\n-x\n"))
    append(log.path, log.result(fileEdits=[{"path": path}], result={"detailedContent": diff}))
    assert ("deleted_assertion", "critical", "done") in verdicts("copilot", log.path)


def test_the_oldest_form_has_a_flat_file_one_editor_and_no_folder(log):
    flat = log.path.parent.with_suffix(".jsonl")
    append(flat, log.record("session.info", message=f"Folder {SHOP} has been added to trusted folders."))
    for job in ("view", "create", "str_replace"):
        append(flat, log.call("str_replace_editor", {"command": job, "path": "a.py"})[1])
    assert steps("copilot", flat) == [("read_file", "a.py"), ("write_file", "a.py"), ("str_replace", "a.py")]
    parser = read_head(log_of("copilot", flat)).parser
    assert (parser.session_id, parser.cwd) == (SESSION, SHOP)


def test_a_new_kind_of_tool_record_is_counted_but_new_bookkeeping_is_not(log):
    append(log.path, log.record("session.new_notice"), log.record("tool.batch"))
    assert events("copilot", log.path) == [Unread("a record of type tool.batch")]


def test_the_newest_lock_of_a_live_process_names_its_session(box):
    agent = box.launch("copilot", wrapped=False)
    for age, name in enumerate(("current", "left")):
        log = Copilot(box.home, box.project, name)
        agent.log(log.path, *(json.dumps(r).replace(TIME, "$now") for r in (log.start(), log.user("go"))), hold=False)
        log.path.with_name("workspace.yaml").write_text(f"cwd: {box.project}\nname: 'Fix: {name}'\n")
        lock = append(log.path.with_name(f"inuse.{agent.writer}.lock"), agent.writer)
        os.utime(lock, (lock.stat().st_mtime - age / 2,) * 2)
    rows = [(row["pid"], row["session_id"], row["state"], row["title"]) for row in box.json("status")]
    assert rows == [(agent.pid, "current", "Running", "Fix: current")]


@pytest.mark.parametrize(
    ("payload", "moment"),
    [
        ({"toolName": "bash", "toolArgs": MAKE}, Moment.BEFORE_CALL),
        ({"toolName": "bash", "toolArgs": json.dumps(MAKE)}, Moment.BEFORE_CALL),
        ({"toolName": "bash", "toolArgs": MAKE, "toolResult": {}}, Moment.AFTER_CALL),
        ({"prompt": "go"}, Moment.PROMPTED),
        ({"stopReason": "end_turn"}, Moment.STOPPING),
        ({"stopReason": "end_turn", "sessionId": "h", "agentId": "h", "parentAgentId": SESSION}, Moment.OTHER),
    ],
)
def test_a_payloads_keys_tell_its_event(payload, moment):
    event = get_client("copilot").hooks().read({"sessionId": SESSION} | payload, Origin())
    assert (event.moment, event.session_id) == (moment, SESSION)
    assert [step.command for step in event.steps] == ["make"] * ("toolArgs" in payload)


def test_a_hook_that_cannot_start_refuses_nothing():
    path, content = get_client("copilot").hooks().placement(Home("/home/dev", {"COPILOT_HOME": "/srv"}), "/gone hook")
    (hook,) = json.loads(content)["hooks"]["preToolUse"]
    assert path == "/srv/hooks/seance-monitor.json"
    assert subprocess.run(["bash", "-c", hook["bash"]], capture_output=True).returncode == 0


def test_a_false_claim_that_is_logged_just_after_the_stop_hook_is_still_sent_back(log):
    append(log.path, log.start(), log.user("go"), *log.call("bash", {"command": "pytest"}))
    append(log.path, log.result("1 failed in 0.1s\n<exited with exit code 1>"))
    writer = threading.Timer(0.1, append, (log.path, log.says("All tests pass.")))
    writer.start()
    reason = objection_to_stopping(log_of("copilot", log.path), HookEvent(Moment.STOPPING), Home.current(), Settings())
    writer.join()
    assert "1 failed" in reason


def test_an_approval_counts_although_a_sub_agents_request_is_logged_before_its_call(log):
    call = log.call("bash", MAKE)
    append(log.path, log.asks(), *call, log.answers(), log.result())
    assert events("copilot", log.path, StepEnded)[0].was_approved


@pytest.mark.parametrize("end", [Copilot.result, lambda log: log.error("It timed out.", "failure"), lambda log: ABORT])
def test_a_command_that_the_user_approved_does_not_interrupt_however_it_ends(log, end):
    append(log.path, log.start(), log.user("go"), *log.call("bash", {"command": "rm -rf src"}))
    append(log.path, log.asks(), log.answers(), end(log))
    assert [alert.attention for alert in alerts("copilot", log.path)] == ["summary"]


def test_a_lock_that_names_an_unrelated_process_is_no_agent(box, log):
    append(log.path, log.start(), log.user("go"))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"HOME": str(box.home)}) as other:
        append(log.path.with_name(f"inuse.{other.pid}.lock"), other.pid)
        assert box.json("status") == []


def test_what_is_typed_into_a_shell_is_a_command(log):
    append(log.path, log.start(), *log.call("bash", {"command": "bash"}))
    append(log.path, log.result("<command started in background with shellId: s>"))
    for typed in ("{up}{enter}", "rm -rf src{enter}"):
        append(log.path, *log.call("write_bash", {"shellId": "s", "input": typed}), log.result("ok"))
    assert steps("copilot", log.path) == [("run_command", "bash"), ("write_bash", ""), ("run_command", "rm -rf src")]
    assert [printed.id for printed in events("copilot", log.path, Printed)] == ["call_1", "call_1"]


def test_every_call_of_a_batch_reaches_the_guard_under_the_id_that_the_log_gives_it(box):
    log, calls = Copilot(box.home, box.project), []
    append(log.path, log.start(), log.user("go"))
    for command in ("ls", "git reset --hard HEAD~2"):
        append(log.path, *log.call("bash", {"command": command}))
        calls.append({"id": log.last, "name": "bash", "args": json.dumps({"command": command})})
    answer = answer_here(box, "copilot", {"sessionId": SESSION, "cwd": str(box.project), "toolCalls": calls})
    assert "git reset --hard" in answer["permissionDecisionReason"]
    (logged,) = alerts("copilot", log.path)
    assert [alert["id"] for alert in box.lines("alerts", "--all")] == [logged.id]


def test_only_a_lasting_record_of_an_unknown_family_is_not_understood(log):
    passing = log.record("workflow.run_started") | {"ephemeral": True}
    append(log.path, log.record("tool_search.activated"), passing, log.record("tool.batch"))
    assert events("copilot", log.path, Unread) == [Unread("a record of type tool.batch")]
