import json
from itertools import groupby

import pytest

from seance.agents import get_client
from seance.events import Ending, Question, TurnEnded, TurnStarted
from tests.support.reading import alerts, events, log_of, steps
from tests.support.records import SHOP, Codebuff
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    return Codebuff(box.home)


def turn_markers(log, *records):
    found = events("codebuff", append(log.path, *records), TurnStarted | TurnEnded)
    return [
        marker
        for marker, _ in groupby(event.ending.value if isinstance(event, TurnEnded) else "started" for event in found)
    ]


def test_a_sub_agents_end_and_idle_noise_change_nothing(log):
    child = [
        log.step("a1-helperX", "r2"),
        log.step_end(agent="X"),
        log.failed(agent="X"),
        log.cancelled("r2", agent="X"),
    ]
    assert turn_markers(log, log.noise(), log.prompt(), log.step(), *child, log.step_end(), log.noise()) == ["started"]


@pytest.mark.parametrize("late", [1, 2])
def test_a_cancelled_turns_late_records_do_not_end_the_next(log, late):
    closing = [log.cancelled(), log.finished("error")]
    records = [
        log.prompt(),
        log.step(),
        *closing[:-late],
        log.prompt(),
        *closing[-late:],
        log.step("a2", "r2"),
        log.finished(),
    ]
    assert turn_markers(log, *records) == ["started", "interrupted", "started", "completed"]


def test_a_command_inside_spawn_agents_is_a_step_of_the_right_product_and_project(log):
    spawn = ("spawn_agents", {"agents": [{"agent_type": "basher", "params": {"command": "git push -f"}}]})
    append(log.path, log.prompt("base2-free"), log.step(), log.step_end(calls=[spawn]))
    log.path.with_name("run-state.json").write_text(
        json.dumps({"sessionState": {"fileContext": {"projectRoot": SHOP}}})
    )
    assert [(alert.agent, alert.cwd, alert.outcome) for alert in alerts("codebuff", log.path)] == [
        ("freebuff", SHOP, "done")
    ]


def test_an_aborted_steps_calls_come_from_its_history_once(log):
    finished = log.step_end(calls=[("run_terminal_command", {"command": "ls"})])
    parts = [
        {"type": "tool-call", **finished["data"]["toolCalls"][0]},
        {"type": "tool-call", "toolName": "write_file", "input": {"path": "a"}},
    ]
    cancelled = log.record("Agent run cancelled by user", agentId="main-agent", messageHistory=[{"content": parts}])
    assert steps("codebuff", append(log.path, log.step(), finished, cancelled)) == [
        ("run_command", "ls"),
        ("write_file", "a"),
    ]


def test_snapshots_that_lag_behind_the_log_are_not_believed(log):
    parser = get_client("codebuff").parser(log_of("codebuff", log.path))
    question, error = (
        json.dumps(log.question("Which?")).encode(),
        b'{"output": {"type": "error", "message": "Bad key"}}',
    )
    parser.feed(log.prompt())
    assert isinstance(parser.feed_sidecar("chat-messages.json", question)[0], Question)
    parser.feed(
        log.record(
            "End agent base2 step 2 (a1)",
            agentId="main-agent",
            toolCalls=[{"toolName": "ask_user", "toolCallId": "q1"}],
        )
    )
    assert not any(isinstance(event, Question) for event in parser.feed_sidecar("chat-messages.json", question))
    assert parser.feed_sidecar("run-state.json", error) == [TurnEnded(Ending.FAILED, "Bad key")]
    parser.feed(log.prompt())
    assert parser.feed_sidecar("run-state.json", error) == [TurnEnded(Ending.INTERRUPTED, tentative=True)]
    assert TurnStarted() in parser.feed(log.step("a2", "r2"))
