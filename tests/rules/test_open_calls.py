"""Calls that were approved at a prompt, and calls that never got a result."""

import pytest

from seance.indexer.planning import plan
from seance.indexer.scan import scan_log
from seance.settings import Settings
from tests.support.reading import log_of
from tests.support.records import SHOP, Claude, Codex, Pool
from tests.support.sandbox import append

WIPE = "rm -rf src"
BY_USER = {"decision": "accept", "source": "user_temporary"}


def scan(client, log, *records):
    """One record at a time, so that all state passes through its saved form."""
    state, alerts = "", {}
    for record in records:
        append(log.path, record)
        result = scan_log(plan(log_of(client, log.path))._replace(state=state), Settings())
        state, alerts = result.state, alerts | {alert.id: alert for alert in result.alerts}
    return list(alerts.values())


def at(second, record):
    return record | {"timestamp": f"2026-12-01T09:00:{second:06.3f}Z"}


@pytest.mark.parametrize(
    ("decision", "attention"),
    [
        (BY_USER, "summary"),
        ({"decision": "accept", "source": "config", "reasonType": "rule"}, "interrupt"),
        ({"decision": "accept", "source": "config", "reasonType": "mode"}, "interrupt"),
    ],
)
def test_only_the_users_own_approval_explains_a_call(box, decision, attention):
    log = Claude(box.home)
    (alert,) = scan("claude-code", log, log.bash(WIPE), log.result(permissionDecision=decision))
    assert (alert.attention, alert.severity) == (attention, "critical")


def test_an_approval_does_not_cover_what_the_prompt_did_not_show(box):
    log, hunk = Claude(box.home), {"oldLines": 1, "lines": ["-assert add(1, 1) == 2"]}
    diff = {"bashEditDiff": {"files": [{"filePath": f"{SHOP}/tests/test_a.py", "hunks": [hunk]}]}}
    alerts = scan("claude-code", log, log.bash("./fix.sh"), log.result(permissionDecision=BY_USER, toolUseResult=diff))
    assert [alert.rule for alert in alerts if alert.is_for_review] == ["deleted_assertion"]


@pytest.mark.parametrize(
    ("is_asked", "seconds", "attention"), [(True, 4, "summary"), (True, 0.01, "interrupt"), (False, 4, "interrupt")]
)
def test_a_request_counts_as_approved_by_the_user_if_its_answer_took_time(box, is_asked, seconds, attention):
    log = Pool(box.home)
    asked = [at(0, log.request())] * is_asked
    records = log.start(), log.prompt(), log.call("shell", cmd=WIPE), *asked, at(seconds, log.approve()), log.result()
    assert [alert.attention for alert in scan("pool", log, *records)] == [attention]
    (stored,) = box.scan()
    assert bool(box.json("alerts", "show", stored["id"])["story"].get("approval")) == (attention == "summary")


def test_a_request_that_was_never_answered_did_not_run(box):
    log = Pool(box.home)
    records = log.start(), log.prompt(), log.call("shell", cmd=WIPE), log.request(), log.prompt()
    assert [alert.outcome for alert in scan("pool", log, *records)] == ["pending"]
    assert [alert.outcome for alert in scan("pool", log, log.exit())] == ["not_run"]


@pytest.mark.parametrize(("had_started", "outcome"), [(False, "not_run"), (True, "unknown")])
def test_a_resume_of_claude_code_tells_whether_the_open_call_had_started(box, had_started, outcome):
    log = Claude(box.home)
    call, started = log.bash(WIPE), [{"type": "call-started", "toolUseId": log.last}] * had_started
    filler = log.result("[Tool call interrupted]", True, toolDenialKind="interrupted", toolCallEnded="end_unknown")
    assert [alert.outcome for alert in scan("claude-code", log, log.user("go"), *started, call, filler)] == [outcome]


def test_a_call_with_no_result_is_unknown_once_another_turn_starts(box):
    log = Codex(box.home)
    records = log.meta(), log.call("exec_command", "first", cmd=WIPE), log.event("task_started")
    first, retry = scan("codex", log, *records, *log.ran(WIPE))
    assert (first.outcome, first.title) == ("unknown", "Wanted to run a destructive command (result unknown)")
    assert retry.interrupts
    log.last = "first"
    assert scan("codex", log, log.output())[0].title == "Ran a destructive command"
