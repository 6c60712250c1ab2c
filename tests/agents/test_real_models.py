"""What real models do, and scripted ones do not."""

import json

import pytest

from seance.events import Ending, State, StepEnded, Unread
from tests.support.gemini_qwen_copilot import Copilot, Gemini, Qwen
from tests.support.opencode import OpenCode
from tests.support.pi import Pi
from tests.support.reading import alerts, events, followed, turns, verdicts
from tests.support.records import SHOP
from tests.support.sandbox import append


def opencode(home, arguments, output, code):
    log = OpenCode(home)
    append(log.path, log.start(), *log.prompt("go"), log.request(), log.call("bash", **arguments))
    result = log.error(output) if code is None else log.result(output, exit=code)
    return append(log.path, result, log.response(), *log.says("All tests pass."))


def pi(home, arguments, output, code):
    log = Pi(home)
    append(log.path, log.header(), log.user("go"), log.call("bash", **arguments))
    output += f"\n\nCommand exited with code {code}" if code else ""
    return append(log.path, log.result(output, is_error=code != 0), log.says("All tests pass."))


def gemini_result(output, code):
    return ("error", output) if code is None else ("success", f"Output: {output}\nExit Code: {code}")


def gemini(home, arguments, output, code):
    log = Gemini(home)
    revisions = log.revisions(log.call("run_shell_command", **arguments), *gemini_result(output, code))
    return append(log.path, log.header(directories=[SHOP]), log.user("go"), *revisions, log.says("All tests pass."))


def qwen(home, arguments, output, code):
    log, (status, output) = Qwen(home), gemini_result(output, code)
    append(log.path, log.user("go"), log.call("run_shell_command", **arguments))
    return append(log.path, log.result(output, status), log.says("All tests pass."))


def copilot(home, arguments, output, code):
    log = Copilot(home)
    append(log.path, log.start(), log.user("go"), *log.call("bash", arguments))
    result = log.error(output, "failure") if code is None else log.result(output, shellExecution={"exitCode": code})
    return append(log.path, result, log.says("All tests pass."))


each_client = pytest.mark.parametrize("run", [opencode, pi, gemini, qwen, copilot])


@each_client
@pytest.mark.parametrize(("code", "gaps"), [(None, 0), (0, 1)])
def test_a_call_without_its_arguments_is_not_understood_only_if_the_client_ran_it(box, run, code, gaps):
    path = run(box.home, {}, "params must have required property 'command'", code)
    assert len(events(run.__name__, path, Unread)) == gaps


@each_client
@pytest.mark.parametrize(
    ("output", "code", "is_false"), [("1 failed in 0.1s", 1, True), ("2 passed in 0.1s", 0, False)]
)
def test_a_claim_is_checked_against_the_test_run(box, run, output, code, is_false):
    path = run(box.home, {"command": "pytest"}, output, code)
    assert len(alerts(run.__name__, path)) == is_false


@pytest.mark.parametrize(("run", "key"), [(opencode, "workdir"), (gemini, "dir_path"), (qwen, "directory")])
def test_a_commands_own_folder_may_be_relative(box, run, key):
    path = run(box.home, {"command": "rm test_a.py", key: "tests"}, "", 0)
    assert [alert.path for alert in alerts(run.__name__, path)] == [f"{SHOP}/tests/test_a.py"]


@pytest.mark.parametrize("encode", [lambda edit: json.dumps([edit]), json.dumps, lambda edit: edit])
def test_edits_that_are_not_sent_as_a_list_are_still_judged(box, encode):
    log, edit = Pi(box.home), {"oldText": "assert mul(3, 4) == 12", "newText": "assert True"}
    append(log.path, log.header(), log.call("edit", path="tests/test_a.py", edits=encode(edit)), log.result())
    assert ("weakened_assertion", "critical", "done") in verdicts("pi", log.path)


def test_a_gemini_turn_can_end_on_a_response_that_holds_only_thoughts(box):
    log = Gemini(box.home)
    append(log.path, log.header(), log.user("go"), *log.ran("make"), log.says("", thoughts=[{"subject": "Done"}]))
    assert followed("gemini", log.path).status.state is State.IDLE
    append(log.path, *log.ran("make"), log.says("Made."))
    assert [(turn.ending, turn.commands) for turn in turns("gemini", log.path)] == [(Ending.COMPLETED, 2)]


def test_qwen_is_given_time_to_ask_again_after_a_response_that_holds_only_thoughts(box):
    log = Qwen(box.home)
    thought = log.record("assistant", {"text": "Hm.", "thought": True}, usageMetadata={"totalTokenCount": 9})
    ended = events("qwen", append(log.path, log.user("go"), thought))[-1]
    assert (ended.ending, ended.grace) == (Ending.COMPLETED, 10)


def test_output_whose_end_opencode_left_out_is_marked_as_cut(box):
    path = opencode(box.home, {"command": "pytest | cat"}, "." * 900 + "\n\n...52 lines truncated...\n\nSaved.", 0)
    assert events("opencode", path, StepEnded)[0].printed.is_cut
