"""What came before an alert reaches it, however the log was read."""

from unittest.mock import patch as mock

import pytest

from seance.indexer.planning import plan
from seance.indexer.scan import scan_log
from seance.rules.attention import final
from seance.settings import Settings
from tests.support.reading import alerts, log_of
from tests.support.records import SHOP, Claude, Codex, patch
from tests.support.sandbox import append

RED = "FAILED tests/test_calc.py::test_add - assert 1 == 2\n===== 1 failed, 3 passed in 0.1s ====="
GREEN = "===== 4 passed in 0.1s ====="
OLD, NEW = "assert add(1, 1) == 2", "assert add(1, 1) == 1"


@pytest.fixture
def log(box):
    return Claude(box.home)


def run(log, output, command="pytest"):
    return [log.bash(command), log.result(output, error=output != GREEN)]


def change(log):
    return [log.call("Edit", file_path=f"{SHOP}/tests/test_calc.py", old_string=OLD, new_string=NEW), log.result()]


@pytest.mark.parametrize(
    ("ran", "refused", "expected"),
    [(0, 0, "review"), (11, 0, "review"), (10, 5, "review"), (12, 0, "summary")],
)
def test_a_failure_counts_while_it_is_among_the_latest_runs(log, ran, refused, expected):
    others = [record for index in range(ran) for record in run(log, GREEN, f"pytest tests/test_{index}.py")]
    others += [record for index in range(refused) for record in (log.bash(f"pytest -k a{index}"), log.refusal())]
    append(log.path, *run(log, RED), *others, *change(log))
    assert [alert.attention for alert in alerts("claude-code", log.path)] == [expected]


def test_a_failure_counts_that_an_earlier_scan_read(log):
    append(log.path, *run(log, RED))
    state = scan_log(plan(log_of("claude-code", log.path)), Settings()).state
    append(log.path, *change(log))
    (alert,) = scan_log(plan(log_of("claude-code", log.path))._replace(state=state), Settings()).alerts
    assert alert.attention == "review"


def test_a_failure_counts_that_was_polled_long_after_its_run_began(box):
    log = Codex(box.home)
    append(
        log.path,
        log.meta(),
        log.call("exec_command", cmd="pytest"),
        log.output("Process running with session ID 7\nOutput:\n"),
        *(record for index in range(50) for record in log.ran(f"ls {index}")),
        log.call("write_stdin", session_id=7),
        log.output(f"Process exited with code 1\nOutput:\n{RED}"),
        log.event("token_count"),
        log.custom("apply_patch", patch("tests/test_calc.py", "@@", f"-{OLD}", f"+{NEW}")),
        log.output("Success."),
    )
    assert [alert.attention for alert in alerts("codex", log.path)] == ["review"]


def test_a_failure_in_another_file_does_not_count(log):
    append(log.path, *run(log, RED.replace("calc", "cart")), *change(log), *run(log, RED))
    assert [alert.attention for alert in alerts("claude-code", log.path)] == ["summary"]


def test_what_comes_between_a_call_and_its_result_does_not_excuse_it(log):
    wipe, result = log.bash("rm -rf src"), log.result()
    append(log.path, log.user("Tidy up"), wipe, log.user("Delete src"), result)
    assert [(alert.outcome, alert.attention) for alert in alerts("claude-code", log.path)] == [("done", "interrupt")]


def test_a_failure_to_read_the_context_is_counted(log):
    append(log.path, *run(log, RED), *change(log))
    with mock.object(final, "in_context", side_effect=KeyError):
        scan = scan_log(plan(log_of("claude-code", log.path)), Settings())
    assert scan.not_understood == {"an alert whose context could not be read (KeyError)": 1}
