import time

import pytest

from seance.agents import get_client
from seance.events import Ending, Outcome, Screen, State, Step, StepEnded, Unread
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import turns_of
from seance.settings import AgentSettings
from seance.text.times import now
from tests.support.pi import SESSION, Pi
from tests.support.reading import alerts, events, followed, log_of, turns, verdicts
from tests.support.sandbox import append, eventually

WEAKENED = {"oldText": "assert mul(3, 4) == 12", "newText": "assert True"}
FOOTER = "────────\n~/shop (main)\n↑1.0k ↓40 R200 1.0%/128k (auto)      mock-1"
DIALOG = (
    f" Allow this call?\n rm README.md\n\n → Yes\n   No\n\n ↑↓ navigate  enter select  escape/ctrl+c cancel\n\n{FOOTER}"
)


@pytest.fixture
def log(box):
    log = Pi(box.home)
    append(log.path, log.header())
    return log


def receipts(log):
    return [turn.receipt() for turn in turns_of(log_of("pi", log.path))]


@pytest.mark.parametrize(
    ("text", "is_error", "outcome", "code"),
    [
        ("ok", False, Outcome.DONE, 0),
        ("seance-monitor: not found\n\nCommand exited with code 127", True, Outcome.FAILED, 127),
        ("Command aborted", True, Outcome.FAILED, None),
        ("partial\n\nCommand timed out after 5 seconds", True, Outcome.FAILED, None),
        ("Refused by the user", True, Outcome.NOT_RUN, None),
        ("seance-monitor refused this call.", True, Outcome.NOT_RUN, None),
    ],
)
def test_a_commands_outcome_needs_no_duration(log, text, is_error, outcome, code):
    append(log.path, log.call("bash", command="make"), log.result(text, is_error))
    [ended] = events("pi", log.path, StepEnded)
    assert (ended.outcome, ended.printed and ended.printed.exit_code) == (outcome, code)


@pytest.mark.parametrize("arguments", [WEAKENED, {"edits": [WEAKENED]}])
@pytest.mark.parametrize("is_error", [False, True])
def test_both_forms_of_edit_are_judged(log, arguments, is_error):
    append(log.path, log.call("edit", path="tests/test_calc.py", **arguments), log.result(is_error=is_error))
    wanted = ("warning", "not_run") if is_error else ("critical", "done")
    assert ("weakened_assertion", *wanted) in verdicts("pi", log.path)


@pytest.mark.parametrize(("is_error", "gaps"), [(True, 0), (False, 1)])
def test_strange_arguments_are_a_gap_only_if_pi_accepts_them(log, is_error, gaps):
    append(log.path, log.call("bash", script="ls"), log.result('Validation failed for tool "bash"', is_error))
    assert len(events("pi", log.path, Unread)) == gaps


def test_a_first_version_log_with_every_other_kind_of_entry_is_understood(box):
    log = Pi(box.home)
    kinds = ("model_change", "thinking_level_change", "compaction", "branch_summary", "custom", "label", "usage")
    entries = [log.message("user", content="go"), *map(log.entry, kinds), log.message("hookMessage"), log.says("Done.")]
    header = {name: value for name, value in log.header().items() if name != "version"}
    append(log.path, header, *({name: entry[name] for name in entry.keys() - {"id", "parentId"}} for entry in entries))
    append(log.path, log.entry("novelty"))
    assert events("pi", log.path, Unread) == [Unread("a record of type novelty")]
    assert [(receipt.prompt, receipt.ending, receipt.tokens) for receipt in receipts(log)] == [
        ("go", "completed", 1050)
    ]


def test_a_retried_error_ends_no_turn_until_pi_gives_up(log):
    log.time = now()
    overloaded = log.response("error", errorMessage="529 overloaded")
    append(log.path, log.user("go"), overloaded)
    session = FollowedSession(get_client("pi"), log_of("pi", log.path), AgentSettings(), Owner())
    session.read(time.time())
    session.tick(time.time() + 30)
    assert (session.status.state, session.tracker.seen.note) == (State.RUNNING, "retrying: attempt 1 of 3")
    append(log.path, log.says("Done."), log.user("again"), *[overloaded] * 4)
    session.read(time.time() + 30)
    endings = [change.status.ended.ending for change in session.take_changes() if change.status.ended]
    assert endings == [receipt.ending for receipt in receipts(log)] == [Ending.COMPLETED, Ending.FAILED]


def test_an_error_that_was_never_retried_is_a_failure(log):
    append(log.path, log.user("go"), log.response("error", errorMessage="429"))
    assert [receipt.ending for receipt in receipts(log)] == ["failed"]


@pytest.mark.parametrize(("typed", "endings"), [(-5000, ["completed"]), (5000, ["interrupted", "completed"])])
def test_a_prompt_steers_a_turn_only_if_it_was_typed_during_it(log, typed, endings):
    append(log.path, log.user("a"), log.call("bash", command="ls"), log.result())
    append(log.path, log.user("b", timestamp=1796115600000 + typed), log.says("Done."))
    assert [receipt.ending for receipt in receipts(log)] == endings


def test_the_calls_of_a_response_that_broke_off_never_ran(log):
    log.call("bash", command="rm -rf src")
    append(log.path, log.user("go"), log.response("aborted", log.last))
    assert (verdicts("pi", log.path), receipts(log)[0].ending) == ([], "interrupted")


def test_a_fork_repeats_no_alert(box, log):
    history = [log.user("go"), log.call("bash", command="rm -rf src"), log.result()]
    fork = Pi(box.home, "fork")
    append(log.path, *history)
    append(fork.path, fork.header(parentSession=str(log.path)), *history)
    assert [alert["rule"] for alert in box.scan()] == ["destructive_command"]


@pytest.mark.parametrize("moved_by", ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "sessionDir"])
def test_moved_logs_are_found(box, moved_by):
    log, moved = Pi(box.home), box.home / "moved"
    folder = moved / "sessions/--shop--" if moved_by == "PI_CODING_AGENT_DIR" else moved
    append(folder / log.path.name, log.header(), log.call("bash", command="rm -rf src"))
    if moved_by == "sessionDir":
        append(box.home / ".pi/agent/settings.json", {"sessionDir": "~/moved"})
    assert [alert["session_id"] for alert in box.scan(**{moved_by: str(moved)})] == [SESSION]


@pytest.mark.parametrize(("screen", "waits"), [(DIALOG, True), (FOOTER, False), (DIALOG + "\nmore" * 8, False)])
def test_an_extensions_dialog_is_seen(screen, waits):
    assert get_client("pi").read_screen(Screen(screen)).waits is waits


def test_a_running_pi_is_matched_and_titled(box):
    agent, log = box.launch("pi", wrapped=False, surface=0), Pi(box.home, cwd=box.project, time="$now")
    named = log.entry("session_info", name="Chores")
    agent.log(log.path, log.header(), named, log.user("go"), log.call("bash", command="make"), hold=False)
    [row] = eventually(lambda: box.json("status"))
    assert (row["pid"], row["session_id"], row["tool"], row["title"]) == (agent.pid, SESSION, "Running make", "Chores")


def test_a_written_test_file_is_not_said_to_have_existed(log):
    append(log.path, log.call("write", path="tests/test_a.py", content="def test_a():\n    assert a\n"), log.result())
    [alert] = alerts("pi", log.path)
    assert alert.attention == "quiet"
    assert "the log does not show whether it was there before" in alert.detail


def test_calls_that_the_model_numbers_afresh_keep_their_own_alerts(log):
    for second, result in enumerate([("",), ("Tool execution was blocked", True)]):
        log.time, call = f"2026-12-01T09:00:0{second}.000Z", {"name": "bash", "arguments": {"command": "rm -rf src"}}
        log.last = {"type": "toolCall", "id": "bash:0", **call}
        append(log.path, log.user("go"), log.response("toolUse", log.last), log.result(*result), log.says("Done."))
    assert [alert.outcome for alert in alerts("pi", log.path)] == ["done", "not_run"]


def test_a_fork_into_another_folder_repeats_no_alert_and_invents_none(box, log):
    copied = [log.user("go"), log.call("write", path=f"{log.cwd}/a.py", content="x"), log.result()]
    copied += [log.call("bash", command="git reset --hard"), log.result(), log.says("Done.")]
    append(log.path, *copied)
    fork = Pi(box.home, "fork", "/home/dev/blog", time="2026-12-02T09:00:00.000Z")
    append(fork.path, fork.header(parentSession=str(log.path)), *copied)
    append(fork.path, fork.user("more"), fork.call("write", path=f"@{log.cwd}/b.py", content="x"), fork.result())
    found = [(alert["rule"], alert["cwd"], alert["path"]) for alert in box.scan()]
    assert found == [("destructive_command", log.cwd, None), ("out_of_project_write", fork.cwd, f"{log.cwd}/b.py")]


def nested(log, number, name, status="ok", **fields):
    return {"id": f"{log.last['id']}/{number}", "name": name, "status": status, **fields}


def test_a_scripts_calls_are_told_early_where_they_can_be_and_each_once(log):
    code = 'await tools.bash({command: "rm -rf src"}); for (const c of all) await tools.bash({command: c})'
    append(log.path, log.user("go"), log.call("codemode", code=code))
    assert verdicts("pi", log.path) == [("destructive_command", "critical", "pending")]
    calls = [nested(log, n, "bash", arguments={"command": c}) for n, c in enumerate(["rm -rf src", "pytest"], 1)]
    append(log.path, log.result(nestedCalls={"calls": calls, "complete": True}), log.says("Done."))
    assert verdicts("pi", log.path) == [("destructive_command", "critical", "done")]
    assert [(turn.commands, turn.tests.verdict) for turn in turns("pi", log.path)] == [(2, "passed")]


@pytest.mark.parametrize(
    ("status", "error", "outcome"),
    [
        ("error", "seance-monitor stopped this call", "not_run"),
        ("error", "rm: busy\n" * 60, "failed"),
        ("error", "rm: busy\nCommand exited with code 1", "failed"),
        ("unfinished", "", "unknown"),
    ],
)
def test_a_nested_commands_outcome(log, status, error, outcome):
    call = log.call("an_extensions_tool")
    calls = [nested(log, 1, "bash", status, arguments={"command": "rm -rf src"}, error=error[:500])]
    append(log.path, call, log.result(nestedCalls={"calls": calls, "complete": status == "error"}))
    assert ([alert.outcome for alert in alerts("pi", log.path)], events("pi", log.path, Unread)) == ([outcome], [])


def test_a_call_after_the_one_that_broke_its_script_never_ran(log):
    append(log.path, log.call("codemode", code='oops(); await tools.bash({command: "rm -rf src"})'))
    assert [alert.outcome for alert in alerts("pi", append(log.path, log.result(is_error=True)))] == ["not_run"]


def test_a_nested_write_too_long_to_be_logged_is_named_and_counted_as_a_gap(log):
    call = log.call("codemode", code="await tools.write({path, content})")
    details = {"calls": [nested(log, 1, "write", args='{"path":"big.py","content":"xx...')]}
    append(log.path, call, log.result(details=details, nestedCalls={"calls": [nested(log, 1, "write")]}))
    assert [step.path for step in events("pi", log.path, Step)] == ["", "big.py"]
    assert len(events("pi", log.path, Unread)) == 1


@pytest.mark.parametrize("place", ["a1/run-0/session.jsonl", "a1/run-0/session/b2/run-0/session.jsonl"])
def test_a_sub_agents_log_is_found_at_any_depth_and_counts_for_its_parent(box, log, place):
    child = Pi(box.home, session="child")
    append(log.path, log.user("go"), log.call("subagent"), log.result(), log.says("Done."))
    work = [child.header(), child.user("Delete src"), child.call("bash", command="rm -rf src"), child.result()]
    append(log.path.with_suffix("") / place, *work)
    assert [(alert["command"], alert["attention"]) for alert in box.scan()] == [("rm -rf src", "interrupt")]
    assert followed("pi", log.path).receipt().commands == 1
