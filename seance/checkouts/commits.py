"""What was committed or stashed between two snapshots."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from seance.checkouts.safe_git import SafeGit, fields
from seance.checkouts.snapshots import Snapshot

_MOST_COMMITS, _MOST_STASHES = 500, 20
_PATCH = ("-p", "-U0", "--text", "--no-renames", "--no-prefix")
_FILE_HEADER = re.compile(rb"^diff --git (.+) \1$", re.MULTILINE)


class Commits(NamedTuple):
    """Each part holds paths."""

    made: set[str]  # changed by the commits that were written meanwhile
    brought: set[str]  # changed by any other, as after a pull, a switch or a reset
    added: set[str]  # put under version control meanwhile
    lines: dict[str, bytes]  # what the commits that were written meanwhile add to each file


def commits_between(before: Snapshot, after: Snapshot) -> Commits:
    if before.commit == after.commit or not after.commit:
        return Commits(set(), set(), set(), {})
    with after.checkout.opened() as git:
        span = f"{before.commit}...{after.commit}" if before.commit else after.commit
        listed = [line.split() for line in git.run("log", "--no-merges", "--format=%H %at %m", span).splitlines()]
        # A rebase or a cherry-pick keeps the author's time, so that tells a new commit from an old one's copy.
        own = [commit for commit, time, side in listed if side == b">" and int(time) >= int(before.began)]
        brought = _paths_in(git, {commit for commit, _, _ in listed}.difference(own))
        added = _paths_in(git, own, "--diff-filter=A")
        # An amended commit is an old one's copy too, but a file that lay there untracked cannot have been brought.
        added |= {path for path in brought if path in before.left_out and path not in before.committed}
        return Commits(_paths_in(git, own), brought, added, _added_lines(_show(git, own[:_MOST_COMMITS], *_PATCH)))


def has_new_commits(since: Snapshot) -> bool:
    """On any branch."""
    return bool(since.checkout.git("rev-list", "--branches", _since(since), "--max-count=1"))


def put_away(git: SafeGit, before: Snapshot, paths: Collection[str]) -> dict[str, bytes]:
    """The lines of these files that are in the index, in a stash, or in a commit since `before` on any branch."""
    recent = git.run("rev-list", "--all", _since(before), f"--max-count={_MOST_COMMITS}").split()
    if git.run("rev-parse", "--quiet", "--verify", "refs/stash"):
        for stash in git.run("log", "-g", f"-{_MOST_STASHES}", "--format=%H %P", "refs/stash").splitlines():
            commit, _, *index_and_untracked = stash.split()
            recent += [commit, *index_and_untracked]
    staged = git.run("--literal-pathspecs", "diff", "--cached", *_PATCH, "--", *paths)
    return _added_lines(staged + _show(git, recent, "-m", *_PATCH, "--", *paths))


def _since(snapshot: Snapshot) -> str:
    return f"--since={int(snapshot.began)} +0000"


def _paths_in(git: SafeGit, commits: Collection[bytes], *options: str) -> set[str]:
    return set(fields(_show(git, commits, "-r", "-z", "--name-only", *options)))


def _show(git: SafeGit, commits: Collection[bytes], *options: str) -> bytes:
    command = ("--literal-pathspecs", "-c", "core.quotepath=false", "diff-tree", "--stdin", "--root", "--no-commit-id")
    return git.run(*command, *options, stdin=b"".join(commit + b"\n" for commit in commits)) if commits else b""


def _added_lines(patch: bytes) -> dict[str, bytes]:
    _, *parts = _FILE_HEADER.split(patch)
    added: dict[str, bytes] = {}
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        if lines := [line[1:] + b"\n" for line in body.partition(b"\n@@")[2].split(b"\n") if line.startswith(b"+")]:
            path = os.fsdecode(name)
            added[path] = added.get(path, b"") + b"".join(lines)
    return added
