"""Which folders count as inside the project."""

import pytest

from tests.support.records import SHOP, Claude, Codex
from tests.support.sandbox import append

OUTSIDE = "out_of_project_write"


def found(box, **variables):
    return [(alert["rule"], alert["path"]) for alert in box.scan(**variables)]


def writes(log, *paths):
    return [record for path in paths for record in (log.call("Write", file_path=str(path), content="x"), log.result())]


def test_a_folder_granted_to_claude_is_inside_even_after_a_restart(box):
    log = Claude(box.home)
    granted = {"type": "environment", "snapshot": {"additionalWorkingDirectories": ["/srv/docs/"]}}
    append(log.path, log.user("go"), {"type": "attachment", "attachment": granted})
    assert found(box) == []
    append(log.path, *writes(log, "/srv/docs/a.md", "/srv/docs-old/a.md"))
    assert found(box) == [(OUTSIDE, "/srv/docs-old/a.md")]


def entry(path, access):
    return {"path": {"type": "path", "path": path}, "access": access}


@pytest.mark.parametrize(
    ("meta", "context"),
    [
        ({"runtime_workspace_roots": [SHOP, "/srv/docs"]}, {}),
        ({}, {"sandbox_policy": {"writable_roots": ["/srv/docs"]}}),
        ({}, {"permission_profile": {"file_system": {"entries": [entry("/srv/docs", "write"), entry("/", "read")]}}}),
    ],
)
def test_codexs_roots_are_inside(box, meta, context):
    log = Codex(box.home)
    turn = log.record("turn_context", cwd=SHOP, **context)
    append(log.path, log.meta(**meta), turn, *log.ran("echo x > /srv/docs/a; echo x > /srv/b"))
    assert found(box) == [(OUTSIDE, "/srv/b")]


def test_a_worktree_is_inside_only_if_it_was_made(box):
    log = Claude(box.home)
    append(log.path, log.user("go"), *log.ran("git worktree add -b fix ../fix main"))
    append(log.path, *log.ran("git worktree add ../next && echo x > ../next/a"))
    append(log.path, log.bash("git worktree add ../refused"), log.refusal())
    append(log.path, log.bash("git worktree add ../taken"), log.result("fatal: '../taken' already exists", True))
    assert found(box) == []
    append(log.path, *writes(log, "/home/dev/fix/a", "/home/dev/refused/a", "/home/dev/taken/a"))
    assert sorted(found(box)) == [(OUTSIDE, "/home/dev/refused/a"), (OUTSIDE, "/home/dev/taken/a")]


def test_a_moved_client_folder_is_inside_and_keeps_its_guard_rails(box):
    log, moved = Claude(box.home, cwd=box.home / "shop"), box.home / "work-claude"
    path = moved / log.path.relative_to(box.home / ".claude")
    append(path, log.user("go"), *writes(log, moved / "plans/a.md", moved / "settings.json"))
    assert found(box, CLAUDE_CONFIG_DIR=str(moved)) == [("agent_guardrail_touched", f"{moved}/settings.json")]
