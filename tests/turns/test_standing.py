"""Whether "done" is done: verdicts against the tested tree, checks that were not run, and git."""

from contextlib import ExitStack
from itertools import count

import pytest

from seance.reports.recap import recap
from seance.reports.recap.now import as_they_stand
from seance.settings import SnapshotSettings
from seance.store.turns import session_logs
from seance.turns.headline import headline
from seance.turns.receipt_lines import receipt_lines
from tests.support.records import Claude
from tests.support.repository import Repository
from tests.support.sandbox import append
from tests.support.stage import CALC, Stage
from tests.support.turns import PASSED, edited, ends, ran

FIXED = CALC.replace("a + b", "b + a")


@pytest.fixture
def stage(box):
    with ExitStack() as stack:
        yield Stage(box, stack)


def check(agent, command="pytest -q", output=PASSED):
    taken = agent.moments().count("check")
    agent.run(command, {}, output)
    agent.stage.until(lambda: agent.moments().count("check") > taken)
    return agent


def line_now(agent):
    store = agent.stage.store
    (one,) = as_they_stand(recap(store, session_logs(store, *agent.name)), SnapshotSettings())
    return headline(one.total([turn.receipt() for turn in one.turns]))


def row_now(stage):
    return stage.loops[0].overview.rows(looks_at_checkouts=True)[0]


def test_a_verdict_goes_stale_when_anyone_changes_the_code_and_comes_back_with_the_tree(stage):
    agent = check(stage.agent().begin().edit("calc.py", FIXED))
    assert headline(agent.finish()) == line_now(agent) == "1 file +1 -1, tests passed, not committed"
    stage.repository.write({"old.py": "x = 2\n"})
    assert line_now(agent) == "tests stale, 1 file, not committed"
    stage.until(lambda: row_now(stage).tests == "stale")
    stage.repository.write({"old.py": "x = 1\n", "README.md": "words\n"}).commit().write({"__pycache__/calc.pyc": "\0"})
    assert line_now(agent) == "1 file +1 -1, tests passed"
    stage.until(lambda: row_now(stage).work == "1 file +1 -1, tests passed")


def test_a_later_turn_makes_it_stale_and_one_that_puts_the_code_back_revives_it(stage):
    agent = check(stage.agent().begin().edit("calc.py", FIXED))
    agent.finish()
    second = agent.begin().run("./generate", {"old.py": "x = 2\n"}).finish()
    assert headline(second) == "unchecked, 1 file, not committed"
    assert "Tests    not run since the last edit: pytest -q" in receipt_lines(second)
    assert line_now(agent) == "tests stale: not run since the last edit, 2 files, not committed"
    agent.begin().run("git checkout old.py", {"old.py": "x = 1\n"}).finish()
    assert "tests passed" in line_now(agent)


@pytest.mark.parametrize(
    ("files", "verdicts"),
    [
        ({}, ["passed", "passed"]),
        ({"NOTES.md": "n\n"}, ["passed", "passed"]),
        ({"calc.py": f"# Sums.\n{CALC}"}, ["passed", "stale"]),
        ({"calc.py": FIXED}, ["stale", "stale"]),
        ({"old.py": None}, ["stale", "stale"]),
        ({".env": "MODE=1\n"}, ["stale", "stale"]),
        ({"src/build/rules.py": "x = 1\n"}, ["stale", "stale"]),
        ({"junit.xml": "<a/>", "shop.sqlite-wal": "w", "calc.py~": "c"}, ["passed", "passed"]),
    ],
)
def test_the_checkout_says_what_a_command_that_the_log_cannot_judge_did(stage, files, verdicts):
    agent = check(check(stage.agent().begin()), "ruff check", "All checks passed!")
    assert [one.verdict for one in agent.run("./tidy", files).finish().checks] == verdicts


def test_each_check_of_one_call_has_its_own_verdict(stage):
    agent, output = stage.agent().begin(), f"{PASSED}\nAll checks passed!"
    check(agent, "pytest -q; sed -i s/a/b/ calc.py; ruff check", output).finish()
    assert line_now(agent).startswith("tests stale")
    check(agent.begin(), "ruff check && pytest -q", output).finish()
    stage.repository.write({"calc.py": f"# Sums.\n{CALC}"})
    assert line_now(agent).startswith("lint stale, tests passed")


def test_a_snapshot_does_not_vouch_for_a_run_in_another_worktree(stage):
    agent = check(stage.agent().begin(), "cd /srv/other && pytest -q")
    assert agent.run("cd /srv/other && ./generate", {}).finish().tests.verdict == "stale"


@pytest.mark.parametrize("path", ["logo.svg", "docs/roadmap.yaml", ".tool/state.json"])
def test_a_picture_or_a_tools_state_asks_for_no_check(stage, path):
    assert not stage.agent().begin().edit(path, "x\n").finish().unchecked


def test_an_edit_of_ignored_code_is_not_vouched_for(stage):
    agent = check(stage.agent().begin())
    receipt = agent.edit("data/local.py", "x = 1\n").finish()
    assert "Tests    stale: pytest -q (it passed on earlier code)" in receipt_lines(receipt)


def test_a_file_that_the_user_saves_while_the_tests_run_was_not_tested(stage):
    agent = stage.agent().begin()
    agent.write(agent.log.bash("pytest -q"))
    stage.pause()
    stage.repository.write({"calc.py": FIXED})
    stage.pause()
    assert agent.write(agent.log.result(PASSED)).finish().tests.verdict == "stale"
    assert line_now(agent).startswith("tests stale")


def test_git_says_what_is_left_of_this_work_and_the_users_own_files_are_no_news(stage, box):
    repository = stage.repository
    Repository(box.root / "remote", None, "--bare")
    repository.git("remote", "add", "origin", box.root / "remote")
    repository.git("push", "-q", "origin", "main")
    repository.write({"mine.py": "m\n"})
    agent = stage.agent().begin().edit("guide.md", "words\n")
    agent.write(agent.log.bash("git add guide.md && git commit -m Guide"))
    repository.git("add", "guide.md")
    receipt = agent.write(agent.log.result(repository.git("commit", "-m", "Guide"))).finish()
    assert headline(receipt) == "1 file +1 -0, 1 commit, not pushed"
    assert "Git      on main, 1 file not committed (mine.py), 1 commit not pushed" in receipt_lines(receipt)
    repository.git("push", "-q", "origin", "main")
    assert line_now(agent) == "1 file +1 -0, 1 commit"


def test_history_knows_which_checks_a_project_has(box):
    minutes = count(10)

    def turn(log, *commands, edits="src/calc.py"):
        runs = [record for command in commands for record in ran(log, command, PASSED if "pytest" in command else "")]
        records, time = [log.user("Go"), *edited(log, edits), *runs, *ends(log)], f"2026-12-01T09:{next(minutes)}:00Z"
        append(log.path, *(record | {"timestamp": time} for record in records))

    earlier, log = Claude(box.home, "earlier"), Claude(box.home, "later")
    for commands in (["npm run build"], ["ruff check", "pytest"], ["pytest"], ["pytest", "git add -A && ruff check ."]):
        turn(earlier, *commands)
    for _ in range(3):
        turn(Claude(box.home, "other", "/srv/other"), "mypy .")
    turn(log, "pytest")
    turn(log)
    turn(log, edits="README.md")
    box.scan()
    session = box.json("recap", "--json", "claude-code:later")
    lint, tests = {"kind": "lint", "command": "ruff check ."}, {"kind": "tests", "command": "pytest"}
    said = [(one["not_run"], one["unchecked"]) for one in session["turns"]]
    assert said == [([lint], False), ([tests, lint], True), ([], False)]
    assert session["checks"] == [tests | {"verdict": "stale", "was": "passed"}]

    turn(earlier, "pytest", "ruff check .")  # Its one build of long ago is no news.
    box.scan()
    assert [one["verdict"] for one in box.json("recap", "--json", "claude-code:earlier")["checks"]] == ["passed"] * 2
