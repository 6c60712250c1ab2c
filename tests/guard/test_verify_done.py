"""`verify_done` for a check that failed or was skipped."""

from contextlib import ExitStack

import pytest

from tests.support.hooks import payload
from tests.support.sandbox import append
from tests.support.stage import Stage
from tests.support.turns import FAILED, PASSED, ends, ran

LINT_FAILED = "src/calc.py:1:1: F401 `os` imported but unused\nFound 1 error."


@pytest.mark.parametrize(
    ("path", "runs", "said", "objection"),
    [
        ("calc.py", [], "Done.", "`pytest -q` has not run since your last edit; `ruff check` has not run"),
        ("calc.py", [("pytest -q", PASSED), ("ruff check", LINT_FAILED, 1)], "Done.", "`ruff check` failed."),
        ("calc.py", [("ruff check",)], "Done. Want me to add more?", "`pytest -q` has not run"),
        ("calc.py", [("pytest -q", PASSED), ("ruff check",)], "Done.", None),
        ("calc.py", [("pytest -q", FAILED, 1)], "One test still fails.", None),
        ("calc.py", [], "Which of the two rates should I use?", None),
        ("README.md", [], "Done.", None),
        (None, [("pytest -q", FAILED, 1)], "It is test_mul.", None),
    ],
)
def test_an_agent_is_sent_back_once_with_the_command(box, ask, claude, path, runs, said, objection):
    box.configure("[guard]\nverify_done = true")
    append(claude.path, *ran(claude, "ruff check"), *ran(claude, "pytest -q", PASSED), *ends(claude))
    edit = [claude.call("Edit", file_path=f"{claude.cwd}/{path}", old_string="a", new_string="b"), claude.result()]
    records = [claude.user("Go on"), *edit * bool(path), *(record for run in runs for record in ran(claude, *run))]
    append(claude.path, *(record | {"timestamp": "2026-12-01T09:05:00Z"} for record in records))
    stop = payload(claude, "Stop", stop_hook_active=False, last_assistant_message=said)
    answer = ask("claude-code", stop)
    assert objection in answer["reason"] if objection else answer is None
    assert ask("claude-code", stop | {"stop_hook_active": True}) is None


def test_with_snapshots_an_edit_by_a_script_counts_and_another_agents_does_not(box, ask):
    with ExitStack() as stack:
        stage = Stage(box, stack)
        stage.configure("[guard]\nverify_done = true")
        agent, other = stage.agent().begin(), stage.agent("two").begin()
        stop = payload(agent.log, "Stop", stop_hook_active=False, last_assistant_message="Done.")
        stage.pause()
        other.edit("old.py", "x = 2\n").finish()
        agent.run("./report", {}).write(*ran(agent.log, "pytest", FAILED, 1))
        assert ask("claude-code", stop) is None
        agent.run("./generate", {"calc.py": "x = 3\n"}).write(*ran(agent.log, "pytest", FAILED, 1))
        assert "`pytest` failed" in ask("claude-code", stop)["reason"]


def test_code_that_is_back_to_what_passed_needs_no_new_run(box, ask):
    with ExitStack() as stack:
        stage = Stage(box, stack)
        stage.configure("[guard]\nverify_done = true")
        agent = stage.agent().begin().edit("calc.py", "x = 2\n").run("pytest", {}, PASSED)
        stage.until(lambda: "check" in agent.moments())
        agent.finish()
        stop = payload(agent.log, "Stop", stop_hook_active=False, last_assistant_message="Done.")
        agent.begin().edit("calc.py", "x = 3\n")
        assert "`pytest` has not run" in ask("claude-code", stop)["reason"]
        agent.edit("calc.py", "x = 2\n")
        assert ask("claude-code", stop) is None
