"""`wait --verified`."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import Home
from seance.service.verifying import objections
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from tests.support.records import Claude
from tests.support.repository import Repository
from tests.support.sandbox import append, eventually
from tests.support.stage import Stage
from tests.support.turns import FAILED, PASSED, ends, ran


@pytest.fixture
def log(box):
    return Claude(box.home, cwd=box.project)


@pytest.fixture
def repository(box):
    return Repository(box.project, {"calc.py": "x = 1\n", "old.py": "y = 1\n"})


def write(log, *records):
    """The files' times can tell what comes before these records from what comes after."""
    now = time.time() + 2 * FILE_CLOCK_LAG
    eventually(lambda: time.time() > now)
    append(log.path, *(one | {"timestamp": datetime.fromtimestamp(now, UTC).isoformat()} for one in records))
    eventually(lambda: time.time() > now + 2 * FILE_CLOCK_LAG)


def turn(log, *records):
    write(log, log.user("Go"), *records, *ends(log))


def unverified(log):
    row, settings = SimpleNamespace(log=str(log.path), session_id=log.session), Settings()
    return objections(row, Discovery(Home.current(), settings.roots), settings, pytest.fail)


def test_the_command_says_why_and_only_when_asked(box, log, repository):
    box.launch_claude(log)
    turn(log, *ran(log, "pytest", FAILED, 1))
    assert box.run("wait", "shop", "--verified", code=9).stdout == "unverified: tests FAILED: Done.\n"
    box.run("wait", "shop")
    turn(log, *ran(log, "pytest", PASSED))
    assert box.json("wait", "shop", "--verified", "--json")["unverified"] == []


def test_code_that_a_script_made_is_unchecked_and_a_document_is_not(log, repository):
    turn(log, *ran(log, "./generate"))
    repository.write({"NOTES.md": "words\n"})
    assert unverified(log) == []
    repository.write({"made.py": "y = 1\n"})
    assert unverified(log) == ["unchecked"]


def test_a_later_turns_lint_does_not_hide_failed_tests(log, repository):
    turn(log, *ran(log, "pytest", FAILED, 1))
    turn(log, *ran(log, "ruff check"))
    assert unverified(log) == ["tests FAILED"]


@pytest.mark.parametrize("change", [{"calc.py": "x = 2\n"}, {"old.py": None}, {"new.py": None}], ids=str)
def test_with_no_snapshot_a_later_change_is_seen_although_it_is_committed(log, repository, change):
    repository.write({"new.py": "z = 1\n"})
    made = [log.call("Write", file_path=f"{log.cwd}/new.py", content="z = 1"), log.result()]
    turn(log, *made, *ran(log, "pytest", PASSED))
    assert unverified(log) == []
    repository.write(change | {"NOTES.md": "words\n"}).commit()
    assert unverified(log) == ["tests stale"]


def test_a_file_that_was_saved_while_the_tests_ran_is_seen(log, repository):
    write(log, log.user("Go"), log.bash("pytest"))
    repository.write({"calc.py": "x = 2\n"})
    write(log, log.result(PASSED), *ends(log))
    assert unverified(log) == ["tests stale"]


def test_a_later_change_is_seen_outside_git(box, log):
    turn(log, *ran(log, "pytest", PASSED))
    (box.project / "run.log").write_text("words\n")
    assert unverified(log) == []
    (box.project / "calc.py").write_text("x = 2\n")
    assert unverified(log) == ["tests stale"]


def test_with_snapshots_the_verdict_comes_back_with_the_tree(box):
    with ExitStack() as stack:
        agent = Stage(box, stack).agent().begin().run("pytest", {}, PASSED)
        agent.finish()
        agent.begin().run("./generate", {"old.py": "x = 2\n"}).finish()
        assert unverified(agent.log) == ["tests stale: not run since the last edit"]
        agent.begin().run("git checkout old.py", {"old.py": "x = 1\n"}).finish()
        assert unverified(agent.log) == []
