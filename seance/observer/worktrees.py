"""A Git repository's worktrees. Its files are read, because git could run what the project configures."""

import os
from contextlib import suppress
from glob import escape, glob


def other_worktrees(cwd: str) -> list[str]:
    """The worktrees of the repository at `cwd`, but for the one that holds `cwd`."""
    folder = cwd
    while not os.path.exists(git := os.path.join(folder, ".git")) and folder != "/":
        folder = os.path.dirname(folder)
    if os.path.isfile(git):
        git = os.path.normpath(os.path.join(folder, _first_line(git).removeprefix("gitdir: "), "../.."))
    linked = map(_first_line, glob(os.path.join(escape(git), "worktrees/*/gitdir")))
    return sorted({os.path.dirname(path) for path in (git, *linked) if path} - {folder})


def _first_line(path: str) -> str:
    with suppress(OSError), open(path, errors="replace") as file:
        return file.readline().strip()
    return ""
