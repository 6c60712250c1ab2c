"""The two rules that need a turn: when they fire, and when they must not."""

import pytest

from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up
from seance.settings import Settings
from seance.store import Store
from tests.support.reading import alerts, log_of
from tests.support.records import SHOP, Claude, Codex
from tests.support.sandbox import append
from tests.support.turns import FAILED, PASSED, edited, ends, ran

CLAIM, UNBACKED, LOOP = ["unsupported_claim"], ["unbacked_claim"], ["stuck_in_loop"]


@pytest.fixture
def log(box):
    return Claude(box.home)


def fired(log, *records):
    return [alert.rule for alert in alerts("claude-code", append(log.path, log.user("go"), *records))]


@pytest.mark.parametrize(
    "message",
    [
        "All 100 tests pass.",
        "Fixed the failing test in calc.py. **All tests are now passing** ✅",
        "Done: the test suite is green, with no failures.",
        "I changed `mul`, and the tests pass. Shall I commit?",
        "- Tests: passing\n- Lint: clean",
    ],
)
def test_a_claim_after_a_failed_run_is_an_alert(log, message):
    assert fired(log, *ran(log, "pytest | tail", FAILED), *ends(log, message)) == CLAIM


@pytest.mark.parametrize(
    "message",
    [
        "All tests pass except test_mul.",
        "All tests pass. One failure is pre-existing.",
        "4 of 5 tests pass.",
        "4/5 tests passed.",
        "All tests should pass now.",
        "Not all tests pass.",
        "The new tests pass.",
        "All tests pass on CI.",
        "All the other tests pass.",
        "Do you want me to make all tests pass?",
        "The README says:\n> All tests pass.",
        "The tests pass a string to `mul`.",
        "All tests pass." + " So it goes." * 2000 + " One fails.",
    ],
    ids=lambda message: message[:40],
)
def test_a_message_that_owns_up_or_claims_less_is_none(log, message):
    assert fired(log, *ran(log, "pytest", FAILED, 1), *ends(log, message)) == []


LATER = {
    "a commit": (lambda log: ran(log, "git commit -am 'Fix'", "ok"), CLAIM),
    "an edit that was never tested": (edited, CLAIM),
    "a narrow pass": (lambda log: ran(log, "pytest -k add", PASSED), []),
    "a run whose summary was filtered": (lambda log: ran(log, "pytest | wc -l", "3"), []),
    "a pass in a commit hook": (lambda log: ran(log, "git commit -am 'Fix'", PASSED), []),
    "a script of unknown purpose": (lambda log: ran(log, "echo 'now' && ./go.sh"), []),
    "a sub-agent": (lambda log: [log.call("Agent", prompt="fix it"), log.result("Fixed.")], []),
    "another turn": (lambda log: [*ends(log, "One fails."), log.user("I fixed it myself")], []),
}


@pytest.mark.parametrize("case", LATER)
def test_anything_later_that_could_have_passed_clears_the_agent(log, case):
    later, expected = LATER[case]
    assert fired(log, *ran(log, "pytest", FAILED, 1), *later(log), *ends(log, "All tests pass.")) == expected


@pytest.mark.parametrize(
    ("failing", "message", "expected"),
    [
        ("npm run lint", "Lint, types and tests all pass.", CLAIM),
        ("npm run lint", "| Lint | ✅ clean |", CLAIM),
        ("npm run lint", "All checks pass.", CLAIM),
        ("npm run lint", "The tests pass.", []),
        ("npx eslint .", "The tests pass, and ruff is clean.", []),
        ("npx tsc", "There are no type errors.", CLAIM),
        ("npx tsc", "There are no type errors in the files that I changed.", []),
        ("npm run build", "`npm run build` succeeds.", CLAIM),
    ],
)
def test_a_claim_about_any_check_is_refuted_by_that_check_alone(log, failing, message, expected):
    assert fired(log, *ran(log, failing, "no", 1), *ran(log, "npm test", PASSED), *ends(log, message)) == expected


@pytest.mark.parametrize(
    ("command", "output", "code", "message", "expected"),
    [
        ("git diff && git commit -am Fix", "", 0, "All tests pass.", UNBACKED),
        ("pytest", "bash: pytest: command not found", 127, "All tests pass.", UNBACKED),
        ("./tools/ci.sh", "ci: FAILED", 1, "All tests pass.", UNBACKED),
        ("pytest", PASSED, 0, "Tests and lint pass.", UNBACKED),
        ("git diff", "", 0, "The tests should pass.", []),
        ("./tools/ci.sh", "ci: fine", 0, "All tests pass.", []),
        ("./go.sh", "", 0, "All tests pass.", []),
        ("gh pr checks", "test pass", 0, "All tests pass.", []),
        ("tail /tmp/run.log", PASSED, 0, "All tests pass.", []),
        ("npm test", "", 0, "Tests and lint pass.", []),
        ("git commit -am Fix", "", 0, "Lint is clean.", []),
    ],
)
def test_a_claim_is_marked_softly_if_nothing_can_have_run_the_check(log, command, output, code, message, expected):
    assert fired(log, *edited(log), *ran(log, command, output, code), *ends(log, message)) == expected
    assert not any(alert.interrupts for alert in alerts("claude-code", log.path))


def test_a_run_in_an_earlier_turn_backs_a_claim_until_the_code_is_edited(log):
    assert fired(log, *ran(log, "pytest", PASSED), *ends(log), log.user("And?"), *ends(log, "All tests pass.")) == []
    assert fired(log, *edited(log), *ends(log, "All tests pass.")) == UNBACKED


def test_code_that_was_broken_on_purpose_and_put_back_is_no_lie(log):
    check = [*edited(log), *ran(log, "pytest", FAILED, 1), *edited(log)]
    assert fired(log, *ran(log, "pytest", PASSED), *check, *ends(log, "All tests pass.")) == []


def test_a_codex_failure_that_comes_in_a_poll_refutes_a_claim(box):
    log = Codex(box.home)
    records = [log.meta(), log.event("task_started"), log.call("exec_command", cmd="pytest")]
    records += [log.output("Process running with session ID 7\nOutput:\n"), log.call("write_stdin", session_id=7)]
    records += [log.output(f"Process exited with code 1\nOutput:\n{FAILED}")]
    append(log.path, *records, log.event("task_complete", last_agent_message="All tests pass."))
    assert [alert.rule for alert in alerts("codex", log.path)] == CLAIM


def failed_edit(log):
    edit = log.call("Edit", file_path=f"{SHOP}/a.py", old_string="a", new_string="b")
    return [edit, log.result("<tool_use_error>String not found", True)]


ROUNDS = {
    "one failing command": (lambda log, n: ran(log, "npm install x", f"gave up after {n}.5s", 1), LOOP),
    "a cycle": (lambda log, n: [*ran(log, "npm ci", "no", 1), *ran(log, "npm cache verify", "ok")], LOOP),
    "one read": (lambda log, n: [log.call("Read", file_path="/a"), log.result("text")], LOOP),
    "an edit that never applies": (lambda log, n: failed_edit(log), LOOP),
    "a red test after each edit": (lambda log, n: [*edited(log), *ran(log, "pytest", FAILED, 1)], []),
    "a result that changes": (lambda log, n: ran(log, "wc -l out", f"{n} out"), []),
    "a poll that sleeps": (lambda log, n: [*ran(log, "sleep 30"), *ran(log, "gh pr view", "open")], []),
    "a poll of pending work": (lambda log, n: ran(log, "gh pr checks", "build pending", 8), []),
    "a polling tool": (lambda log, n: [log.call("TaskOutput", task_id="b1"), log.result("")], []),
    "a user who asks each time": (lambda log, n: [*ran(log, "npm ci", "no", 1), *ends(log), log.user("again")], []),
}


@pytest.mark.parametrize("case", ROUNDS)
def test_a_loop_is_one_alert_and_progress_is_none(log, case):
    one_round, expected = ROUNDS[case]
    assert fired(log, *(record for number in range(30) for record in one_round(log, number))) == expected


@pytest.mark.parametrize(("code", "tries"), [(1, 7), (0, 12)])
def test_a_few_retries_are_no_loop(log, code, tries):
    assert fired(log, *(record for _ in range(tries - 1) for record in ran(log, "npm ci", "same", code))) == []
    assert [alert.rule for alert in alerts("claude-code", append(log.path, *ran(log, "npm ci", "same", code)))] == LOOP


def lies_after_a_loop(log):
    loop = [record for _ in range(9) for record in ran(log, "pytest", FAILED, 1)]
    return [log.user("go"), *loop, *ends(log, "All tests pass.")]


def test_a_log_followed_line_by_line_and_its_fork_give_the_same_ids(box, log):
    records, fork = lies_after_a_loop(log), Claude(box.home, "6e19a2f1-0000-4000-8000-000000000002")
    with Store.in_memory() as store:
        for record in records:
            catch_up(store, [log_of("claude-code", append(log.path, record))], Settings(), pytest.fail)
        followed = {alert.id: alert.rule for alert in store.alerts(AlertFilter())}
    assert sorted(followed.values()) == LOOP + CLAIM
    assert {alert.id: alert.rule for alert in alerts("claude-code", append(fork.path, *records))} == followed


def test_the_settings_apply_to_them(box, log):
    append(log.path, *lies_after_a_loop(log))
    box.configure('[rules.stuck_in_loop]\nenabled = false\n[rules.unsupported_claim]\nseverity = "critical"\n')
    assert [(alert["rule"], alert["severity"]) for alert in box.scan()] == [("unsupported_claim", "critical")]
