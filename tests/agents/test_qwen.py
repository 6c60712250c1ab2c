import json

import pytest

from seance.agents import get_client
from seance.agents.hooks import Moment, Origin
from seance.events import Message, Step, StepEnded, Voice
from seance.sessions.reader import SessionReader
from tests.support.gemini_qwen_copilot import DIFF, Qwen
from tests.support.reading import alerts, events, followed, log_of, outcomes, steps, turns, verdicts
from tests.support.records import SESSION, SHOP, TIME, secret
from tests.support.sandbox import append, start_ticks

EXITED_2 = "Command: make\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 2\nSignal: (none)"


@pytest.fixture
def log(box):
    return Qwen(box.home)


@pytest.mark.parametrize(
    ("output", "status", "facts", "outcome"),
    [
        (EXITED_2, "error", {"executionStatus": "error"}, ("failed", 2)),
        (EXITED_2, "success", {}, ("failed", 2)),
        ("A hook's reason", "error", {"executionStatus": "not_started"}, ("not_run", None)),
        ("Output: a hook's reason", "error", {"errorType": "execution_denied"}, ("not_run", None)),
        ("[Operation Cancelled] Reason: User did not allow tool call", "cancelled", {}, ("not_run", None)),
        ("[Operation Cancelled]", "cancelled", {"executionStatus": "cancelled"}, ("failed", None)),
    ],
)
def test_a_commands_outcome_with_and_without_the_newer_fields(log, output, status, facts, outcome):
    append(log.path, log.call("run_shell_command", command="make"), log.result(output, status, **facts))
    assert outcomes("qwen", log.path) == [outcome]


def test_an_older_result_names_its_file_only_in_its_text(log):
    path = f"{SHOP}/tests/test_a.py"
    append(log.path, log.call("write_file", file_path=path, content="pass"))
    append(log.path, log.result(f"Successfully overwrote file: {path}.", resultDisplay={"fileDiff": DIFF}))
    assert ("deleted_assertion", "critical", "done") in verdicts("qwen", log.path)


def test_a_call_with_no_id_gets_its_result(log):
    call = log.call("run_shell_command", command="rm -rf src")
    del call["message"]["parts"][0]["functionCall"]["id"]
    append(log.path, call, log.result("Output: (empty)\nExit Code: 0"))
    assert verdicts("qwen", log.path) == [("destructive_command", "critical", "done")]


def test_each_way_that_a_turn_ends(log):
    append(log.path, log.user("a"), log.says("Done."), log.user("b"), log.record("assistant", {"text": "Cut sh"}))
    append(log.path, log.user("c"), log.call("edit", file_path="a"), log.telemetry("tool_call", status="cancelled"))
    append(log.path, log.user("d"), log.telemetry("api_error", status_code=400, error_message="Bad request"))
    append(log.path, log.user("e"), log.telemetry("api_error", status_code=429), log.says("After a retry."))
    append(log.path, log.user("f"), log.telemetry("api_error", "prompt_suggestion", status_code=400))
    endings = [turn.ending for turn in turns("qwen", log.path)]
    assert endings == ["completed", "interrupted", "interrupted", "failed", "completed", None]


def test_only_what_was_typed_is_the_humans(log):
    append(log.path, log.user("a"), log.user("b", subtype="mid_turn_user_message"), log.user("c", provenance="system"))
    assert [said.voice for said in events("qwen", log.path, Message)] == [Voice.HUMAN, Voice.QUEUED, Voice.INJECTED]


def test_a_sub_agents_call_is_taken_from_telemetry_only_if_it_has_no_log(log):
    call = {"function_name": "run_shell_command", "function_args": {"command": "rm -rf src"}, "status": "success"}
    append(log.path, log.user("go"), log.call("task"), log.telemetry("tool_call", f"{SESSION}#helper-1#0", **call))
    assert verdicts("qwen", log.path) == [("destructive_command", "critical", "done")]
    helper = log.project / f"subagents/{SESSION}/agent-helper-1.jsonl"
    append(helper, log.user("x"), log.call("run_shell_command", command="rm -rf src"))
    assert steps("qwen", log.path) == [("task", "")]
    assert followed("qwen", log.path).receipt().commands == 1


def test_who_approved_a_call_is_told_just_before_its_result(log):
    append(log.path, log.call("run_shell_command", command="make"))
    append(log.path, log.telemetry("tool_call", call_id=log.last["id"], decision="accept"), log.result())
    assert events("qwen", log.path, StepEnded)[0].was_approved
    reader = SessionReader(log_of("qwen", log.path))
    assert [reader.parser.approval_in(entry.record) for entry in reader.entries()][-1] == "You approved it at a prompt."


@pytest.mark.parametrize("logs_folder", [".qwen", "runtime"])
def test_its_status_file_names_the_session_and_keeps_its_token(box, logs_folder):
    log, token = Qwen(box.home, box.project, logs_folder), secret()
    agent = box.launch("qwen", wrapped=False, QWEN_RUNTIME_DIR=str(box.home / logs_folder))
    agent.log(log.path, json.dumps(log.user("go")).replace(TIME, "$now"), hold=False)
    report = {"pid": agent.writer, "sessionId": SESSION, "cwd": log.cwd, "ipcToken": token}
    append(box.home / f".qwen/sessions/{agent.writer}.json", report | {"procStart": f"b:{start_ticks(agent.writer)}"})
    assert [(row["pid"], row["state"]) for row in box.json("status")] == [(agent.pid, "Running")]
    diagnosis = box.run("doctor").stdout
    assert "status file names it" in diagnosis
    assert token not in diagnosis


def test_a_hooks_call_has_the_id_and_the_log_that_the_scan_will_see(log):
    payload = get_client("qwen").hooks().shell_payload("ls", SHOP) | {"transcript_path": str(log.path)}
    payload |= {"session_id": SESSION, "tool_use_id": "toolu_1", "tool_call_id": "call_1", "agent_id": "helper-1"}
    event = get_client("qwen").hooks().read(payload, Origin())
    assert (event.moment, event.log_path) == (
        Moment.BEFORE_CALL,
        f"{log.project}/subagents/{SESSION}/agent-helper-1.jsonl",
    )
    assert [(step.id, step.command) for step in event.steps if isinstance(step, Step)] == [("call_1", "ls")]


def test_the_stand_in_for_a_long_diff_withdraws_no_alert(log):
    path, stand_in = f"{SHOP}/tests/test_a.py", "--- a\n+++ a\n@@ -1 +1 @@\n-Full diff omitted\n+Preview only"
    append(log.path, log.call("edit", file_path=path, old_string="assert a == 1", new_string="pass"))
    display = {"fileDiff": stand_in, "fileDiffTruncated": True}
    append(log.path, log.result(f"The file: {path} has been updated.", resultDisplay=display))
    assert ("deleted_assertion", "critical", "done") in verdicts("qwen", log.path)


def test_a_scripts_calls_are_read_from_it_and_from_telemetry_each_once(log):
    source = 'await tools.run_shell_command({command: "rm -rf src"}); await tools.run_shell_command({command: next})'
    append(log.path, log.user("go"), log.call("exec", source=source))
    assert [alert.outcome for alert in alerts("qwen", log.path)] == ["pending"]
    for number, command in enumerate(["rm -rf src", "pytest"], 1):
        call = {"call_id": f"{log.last['id']}:code:{number}", "parent_call_id": log.last["id"]}
        call |= {"function_name": "run_shell_command", "function_args": {"command": command}}
        append(log.path, log.telemetry("tool_call", **call, status="success", execution_status="success"))
    append(log.path, log.result(), log.says("Done."))
    assert [alert.outcome for alert in alerts("qwen", log.path)] == ["done"]
    assert [(turn.commands, turn.tests.verdict) for turn in turns("qwen", log.path)] == [(2, "passed")]


def test_a_call_in_an_envelope_is_a_call_in_the_log_and_in_the_hook(log):
    envelope = {"name": "Monitor", "arguments": {"command": "rm -rf src"}}
    append(log.path, log.call("tool_call", **envelope), log.result("Monitor started."))
    assert [(alert.command, alert.outcome) for alert in alerts("qwen", log.path)] == [("rm -rf src", "done")]
    event = get_client("qwen").hooks().read({"tool_name": "tool_call", "tool_input": envelope}, Origin())
    assert [step.command for step in event.steps] == ["rm -rf src"]
