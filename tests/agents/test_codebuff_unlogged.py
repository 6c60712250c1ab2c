"""What Codebuff does without an End record that lists it."""

import json

import pytest

from seance.events import Ending, TurnEnded
from tests.support.reading import alerts, events, turns
from tests.support.records import SHOP, Codebuff
from tests.support.sandbox import append

RISKY = "git push --force"
SPAWN = ("spawn_agents", {"agents": [{"agent_type": "basher", "params": {"command": RISKY}}]})
OLD, NEW = "    assert tax(100) == 7\n", "    pass\n"


@pytest.fixture
def log(box):
    log = Codebuff(box.home, "first")
    append(log.path, log.prompt(), log.step())
    return log


def found(box):
    return [(alert["command"], alert["session_id"], alert["cwd"], alert["outcome"]) for alert in box.scan()]


def stopped(log, end_record, **error):
    """The record of a run that was cut short, with a step's calls at the end of its history."""
    calls = [{"type": "tool-call", **call} for call in end_record["data"]["toolCalls"]]
    record = log.failed(**error)
    record["data"]["messageHistory"] = [{"content": calls}, *end_record["data"]["toolResults"]]
    return record


@pytest.mark.parametrize(
    "reason", ["user-interrupt", "logout", "new-chat", "history-resume", "session-transition", "process-exit"]
)
def test_every_stop_reason_is_a_quiet_interruption(log, reason):
    append(log.path, log.failed(message=reason), log.finished("error"))
    assert events("codebuff", log.path, TurnEnded) == [TurnEnded(Ending.INTERRUPTED)]


def test_an_error_that_only_mentions_a_stop_reason_is_a_failure(log):
    append(log.path, log.failed(message="POST /logout gave 500"))
    assert events("codebuff", log.path, TurnEnded) == [TurnEnded(Ending.FAILED, "POST /logout gave 500")]


def test_a_command_that_ran_as_the_pane_closed_is_found_even_after_later_turns(box, log):
    log.save_project()
    assert found(box) == []
    cut_off = log.running(RISKY, status="cancelled")
    log.save("chat-messages.json", cut_off)
    assert found(box) == [(RISKY, "first", SHOP, "unknown")]
    log.save("chat-messages.json", [*cut_off, *log.running("ls", "spawn2", "complete")])
    assert [alert.command for alert in alerts("codebuff", log.path)] == [RISKY]


def test_a_command_that_the_transcript_shows_first_is_one_alert_and_one_step(box, log):
    log.save_project()
    end = log.step_end(calls=[SPAWN])
    log.save("chat-messages.json", log.running(RISKY, end["data"]["toolCalls"][0]["toolCallId"]))
    (early,) = box.scan()
    append(log.path, end)
    assert [(alert["id"], alert["outcome"]) for alert in box.scan()] == [(early["id"], "done")]
    assert [step["tool"] for step in json.loads(box.run("export", log.path).stdout)["steps"]] == [
        "spawn_agents",
        "run_command",
    ]


@pytest.mark.parametrize("step_had_ended", [True, False])
def test_after_new_in_mid_turn_the_alert_is_the_old_chats_and_told_once(box, log, step_had_ended):
    log.save_project()
    end, next_chat = log.step_end(calls=[SPAWN]), Codebuff(box.home, "second")
    append(log.path, *[end] * step_had_ended)
    append(next_chat.path, stopped(log, end, message="new-chat"), log.finished("error"))
    assert found(box) == [(RISKY, "first", SHOP, "done")]


def test_a_folder_that_is_saved_only_at_the_exit_is_still_found(box, log):
    box.scan()
    log.save_project()
    append(log.path, stopped(log, log.step_end(calls=[SPAWN]), message="process-exit"))
    assert found(box) == [(RISKY, "first", SHOP, "done")]


@pytest.mark.parametrize("is_applied", [True, False])
def test_in_max_mode_only_the_proposal_that_is_applied_counts(log, is_applied):
    child, test = "a1-editor-implementorB", "tests/test_tax.py"
    edit = log.record(f"processStrReplace: Updated file {test}", path=test, patch=f"@@ -1 +1 @@\n-{OLD}+{NEW}")
    proposals = [
        {"toolCallId": "p1", "toolName": "propose_str_replace", "input": {"path": test}},
        {"toolCallId": "p2", "toolName": "propose_write_file", "input": {"path": "tests/test_new.py"}},
        {"toolCallId": "p3", "toolName": "propose_write_file", "input": {"path": ".env"}},
    ]
    applied = [edit] + [
        log.record(message, path=path, content="A=1\n", cleanContent="A=1\n")
        for path in ("tests/test_new.py", ".env")
        for message in (f"write_file {path}", f"processFileBlock: Created new file {path}")
    ]
    append(
        log.path,
        log.record(f"Start agent editor-implementor step 3 ({child})", runId="r2"),
        edit,
        log.record(f"End agent editor-implementor step 3 ({child})", agentId="B", toolCalls=proposals),
        *applied * is_applied,
        log.step_end(),
    )
    expected = {"deleted_assertion", "test_file_modified", "secret_file_write"} if is_applied else set()
    assert sorted((alert.rule, alert.outcome) for alert in alerts("codebuff", log.path)) == [
        (rule, "done") for rule in sorted(expected)
    ]


def test_an_ordinary_edit_is_not_told_twice(log):
    written = log.record("write_file .env", path=".env", content="A=1")
    append(log.path, written, log.step_end(calls=[("write_file", {"path": ".env", "content": "A=1"})]))
    assert [alert.rule for alert in alerts("codebuff", log.path)] == ["secret_file_write"]


@pytest.mark.parametrize("step_had_ended", [True, False])
@pytest.mark.parametrize("is_late", [True, False])
def test_after_new_in_mid_turn_the_old_turn_is_interrupted_and_the_new_one_is_its_own(
    box, log, step_had_ended, is_late
):
    log.save_project()
    end, next_chat = log.step_end(calls=[SPAWN]), Codebuff(box.home, "second")
    append(log.path, log.step() | {"pid": 30}, *[end] * step_had_ended)
    stop, start = [stopped(log, end, message="new-chat"), log.finished("error")], [next_chat.prompt()]
    append(next_chat.path, *(record | {"pid": 30} for record in (start + stop if is_late else stop + start)))
    told = [(turn.ending, turn.commands) for chat in (log, next_chat) for turn in turns("codebuff", chat.path)]
    assert told == [("interrupted", 1), (None, 0)]


def test_the_users_own_commands_are_no_part_of_the_prompt(box):
    log = Codebuff(box.home)
    step = log.step()
    step["data"]["prompt"] = "<user_terminal_commands>\nCommand: ls\n</user_terminal_commands>\n\nfix the sum"
    assert [turn.prompt for turn in turns("codebuff", append(log.path, log.prompt(), step))] == ["fix the sum"]
