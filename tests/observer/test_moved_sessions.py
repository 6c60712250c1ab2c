"""One session in several logs: after a rewind, in a worktree, or behind a link."""

import json
import os
import time

import pytest

from tests.support.observing import start, texts, told
from tests.support.records import SESSION, THREAD, Claude, Codex
from tests.support.sandbox import append, eventually

ROLLOUT = "01a2adda-0000-7000-8000-00000000bbbb"
LATER = {"timestamp": "2026-12-02T09:00:00.000Z"}


def aged(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def codex(box):
    codex = Codex(box.home, cwd=box.project)
    append(codex.path, codex.meta(), codex.message("user", "one"), codex.message("assistant", "two"))
    return codex


def rewind(codex, said):
    path = codex.path.with_stem(f"{codex.path.stem}_{ROLLOUT}")
    return append(path, codex.meta(history_base={"thread_id": THREAD}), codex.message("user", said) | LATER)


@pytest.fixture
def worktree(box):
    """A worktree of the project, whose folder's name has nothing in common with the project's."""
    folder = box.home / "trees/tax"
    entry = box.project / ".git/worktrees/tax"
    for path, content in ((folder / ".git", f"gitdir: {entry}"), (entry / "gitdir", f"{folder}/.git")):
        path.parent.mkdir(parents=True)
        path.write_text(content)
    return folder


def older_session(box, cwd):
    log = Claude(box.home, "older", cwd)
    aged(append(log.path, *[log.user("old"), log.says("stale")] * 5), 3 * 3600)


def test_after_a_rewind_the_new_rollout_is_read_and_the_old_one_is_named(box, codex):
    box.run("observe", "catch-up")
    sequel = rewind(codex, "again")
    append(codex.path, codex.event("token_count"))  # The abandoned file is the newer by its own time.
    digest = box.json("observe", "catch-up")
    restarted, earlier = digest["warnings"]
    assert (texts(digest), digest["sessionId"], digest["fallbacks"]) == (["again"], THREAD, [])
    assert "read up to record 3" in restarted
    old = box.json("observe", *earlier.partition("with: ")[2].split())
    assert (texts(old), old["warnings"]) == (["one", "two"], [f"This session has carried on in {sequel}."])


def test_an_export_and_a_recap_cover_both_sides_of_a_rewind(box, codex):
    append(codex.path, *codex.ran("echo before"))
    append(rewind(codex, "again"), *(record | LATER for record in codex.ran("echo after")))
    steps = json.loads(box.run("export", f"codex:{THREAD}").stdout)["steps"]
    assert [step["args"]["command"] for step in steps] == ["echo before", "echo after"]
    (session,) = box.lines("recap", f"codex:{THREAD}")
    assert sum(turn["commands"] for turn in session["turns"]) == 2


@pytest.mark.parametrize("name", [THREAD, ROLLOUT, f"rollout-2026-12-01T09-00-00-{THREAD}"])
def test_a_position_follows_the_session_whichever_name_pins_it(box, codex, name):
    rewind(codex, "again")
    assert texts(box.json("observe", "catch-up", "--session", f"codex:{name}")) == ["again"]


def test_a_watch_finishes_the_old_rollout_and_follows_the_rewind(box, codex):
    watch = start(box)
    box.run("observe", "watch-ctl", "pause")
    append(codex.path, codex.message("assistant", "last words"))
    sequel = rewind(codex, "again")
    box.run("observe", "watch-ctl", "resume")
    eventually(lambda: told(watch) == ["last words", "again"])
    append(sequel, codex.message("assistant", "more") | LATER)
    eventually(lambda: told(watch) == ["last words", "again", "more"])
    assert watch.json("newer-session-candidate") == []


def test_a_folder_of_links_does_not_make_a_session_two(box, codex):
    view = box.home / ".cache/seance-codex/7"
    view.mkdir(parents=True)
    (view / "sessions").symlink_to(box.home / ".codex/sessions")
    inside = {"CODEX_HOME": str(view)}
    digest = box.json("observe", "catch-up", **inside)
    assert (os.path.realpath(digest["transcriptPath"]), digest["warnings"]) == (str(codex.path), [])
    assert texts(box.json("observe", "catch-up")) == []
    assert box.json("observe", "whoami", CODEX_SANDBOX="1", **inside)["session"] == THREAD
    assert box.json("recap", **inside) == box.json("recap") != []


@pytest.mark.parametrize("began_in_worktree", [False, True])
def test_a_stub_leads_to_the_conversation_in_the_other_folder(box, worktree, began_in_worktree):
    there, here = (worktree, box.project) if began_in_worktree else (box.project, worktree)
    log = Claude(box.home, cwd=there)
    append(log.path, log.user("go"), log.says("real"))
    append(Claude(box.home, cwd=here).path, {"type": "bridge-session", "sessionId": SESSION})
    for flags in (["--cwd", here], ["--cwd", there], ["--session", f"claude-code:{SESSION}"]):
        digest = box.json("observe", "review", *flags)
        assert (texts(digest), digest["warnings"]) == (["go", "real"], [])


def test_a_log_that_moved_to_a_worktree_is_found_from_both_folders_and_not_read_twice(box, log, worktree):
    box.run("observe", "catch-up")
    moved = Claude(box.home, cwd=worktree)
    older_session(box, worktree)
    older_session(box, box.project)
    log.path.rename(moved.path)
    append(moved.path, {"type": "relocated", "relocatedCwd": str(worktree)}, moved.says("moved"))
    digest = box.json("observe", "catch-up")
    assert (texts(digest), digest["warnings"]) == (["moved"], [])
    digest = box.json("observe", "review", "--cwd", worktree)
    assert (digest["sessionId"], digest["matchedTier"]) == (SESSION, "A")


def test_a_session_whose_log_stayed_behind_is_found_where_it_works_now(box, log, worktree):
    older_session(box, worktree)
    append(log.path, Claude(box.home, cwd=worktree).says("moved"))
    assert box.json("observe", "review", "--cwd", worktree)["sessionId"] == SESSION
    assert box.json("observe", "whoami", "--cwd", worktree, CLAUDE_SESSION_ID=SESSION)["session"] == SESSION


def test_a_watch_follows_a_log_that_moves(box, log, worktree):
    watch, moved = start(box), Claude(box.home, cwd=worktree)
    moved.path.parent.mkdir()
    log.path.rename(moved.path)
    append(moved.path, moved.says("moved"))
    eventually(lambda: told(watch) == ["moved"])
    eventually(lambda: box.json("observe", "watch-ctl", "status")["healthy"])
