"""Which session is read."""

import os
import time

import pytest

from tests.support.records import SESSION, THREAD, Claude, Codex
from tests.support.sandbox import append


def session(box, name, turns=1, age=0, cwd=None):
    log = Claude(box.home, name, cwd or box.project)
    append(log.path, *(record for _ in range(turns) for record in (log.user(f'Say "{name}"'), log.says("ok"))))
    os.utime(log.path, (time.time() - age,) * 2)


def codex_session(box, cwd, age=0):
    codex = Codex(box.home, cwd=cwd)
    append(codex.path, codex.meta(), codex.message("user", "hi"), codex.message("assistant", "ho"))
    os.utime(codex.path, (time.time() - age,) * 2)


def chosen(box, *flags, **variables):
    return box.json("observe", "review", *flags, **variables)["sessionId"]


def test_a_live_session_beats_a_long_old_one_and_other_projects_do_not_count(box):
    session(box, "long", turns=30, age=7200)
    session(box, "live")
    codex_session(box, "/srv/elsewhere")
    assert chosen(box) == "live"
    assert chosen(box, "--snippet", 'say "LONG"') == "long"
    located = box.json("observe", "locate", "--debug")
    assert (located["tier"], located["winner"]["active"], len(located["fallbacks"])) == ("A", True, 1)
    assert located["lookupDiagnostics"]["claudeCode"][0]["exists"]


def test_a_parent_folders_session_is_tier_b_but_the_homes_is_none(box):
    session(box, "home", cwd=box.home)
    assert box.json("observe", "review", code=2)["globalRecent"][0]["sessionId"] == "home"
    session(box, "project")
    assert box.json("observe", "review", "--cwd", box.project / "web")["matchedTier"] == "B"


def test_ambiguity_exits_3_with_the_candidates(box):
    session(box, "one")
    session(box, "two")
    tie = box.json("observe", "catch-up", code=3)
    assert (tie["ties"], {candidate["sessionId"] for candidate in tie["candidates"]}) == (True, {"one", "two"})
    assert len(box.json("observe", "locate")["ties"]) == 1
    codex_session(box, box.project)
    assert box.json("observe", "review", code=3)["runtimes"] == ["claude-code", "codex"]
    box.run("observe", "catch-up", "--runtime", "codex")
    assert chosen(box) == THREAD


def test_a_session_with_no_human_in_it_is_not_chosen(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, log.user("x", isMeta=True))
    assert box.json("observe", "review", code=3)["unengagedOnly"]


@pytest.mark.parametrize(
    "variables", [{"SESSION_OBSERVER_SELF": "claude-code"}, {"CLAUDE_CODE_SESSION_ID": SESSION}, {"CLAUDECODE": "1"}]
)
def test_the_caller_is_not_its_own_peer(box, log, variables):
    codex_session(box, box.project, age=30 * 86400)
    assert chosen(box, **variables) == THREAD


@pytest.mark.parametrize(
    ("variables", "code", "expected"),
    [
        ({"SESSION_OBSERVER_SELF": f"claude-code:{SESSION}"}, 0, {"source": "explicit-self", "session": SESSION}),
        ({"CLAUDE_SESSION_ID": SESSION}, 0, {"source": "harness-environment", "runtime": "claude-code"}),
        ({"CLAUDECODE": "1"}, 0, {"source": "same-cwd-transcript"}),
        ({"CLAUDE_SESSION_ID": SESSION, "CODEX_THREAD_ID": THREAD}, 3, {"ambiguousIdentity": True}),
        ({}, 2, {"noIdentity": True}),
    ],
)
def test_whoami(box, log, variables, code, expected):
    assert box.json("observe", "whoami", code=code, **variables).items() >= expected.items()


def test_from_above_several_live_projects_none_is_guessed(box):
    session(box, "long", turns=9, cwd=box.project / "api")
    session(box, "short", age=20, cwd=box.project / "web")
    session(box, "stale", age=7200, cwd=box.project / "docs")
    assert [candidate["sessionId"] for candidate in box.json("observe", "review", code=3)["candidates"]] == [
        "long",
        "short",
    ]
    assert [tie["sessionId"] for tie in box.json("observe", "locate")["ties"]] == ["short"]


def test_from_above_the_only_live_project_is_chosen_and_named(box):
    session(box, "live", cwd=box.project / "api")
    assert box.json("observe", "review")["warnings"] == []
    session(box, "stale", turns=9, age=7200, cwd=box.project / "web")
    assert box.json("observe", "review")["warnings"] == [
        f"Several projects are below this folder. This one is {box.project}/api."
    ]
