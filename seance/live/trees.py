"""Holding a checkout against the trees that its checks were run on."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from math import inf

from seance.checkouts.changes import Difference, differences
from seance.checkouts.checkout import Checkout, GitError
from seance.checkouts.snapshots import Snapshot, last_write, look
from seance.events import STR_REPLACE, Step
from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import is_under
from seance.settings import SnapshotSettings
from seance.store import Store, snapshots
from seance.store.erasing import Name
from seance.store.snapshots import Moment
from seance.text import clean_name
from seance.turns.checks import CheckKind, RunResult, standing
from seance.turns.edits import changes_behaviour, is_by_product, is_code, is_source
from seance.turns.receipt import Work, logged_files
from seance.turns.standing import GitState, Tree

_PATIENCE = 5.0


def look_at(folder: str, limits: SnapshotSettings) -> Snapshot | None:
    """The checkout as it is now. None where there is none to be had, and the log must do."""
    with suppress(GitError):
        if (checkout := Checkout.holding(folder)) and limits.covers(checkout.root):
            return look(checkout, limits, _PATIENCE)
    return None


def tree_of(store: Store, name: Name, runs: Iterable[RunResult], now: Snapshot) -> Tree:
    """A run whose snapshot cannot be compared with this one is taken to be out of date."""
    tested = []
    for run in standing(runs):
        kept = snapshots.taken_for(store, name, Moment.CHECK, run.ended)
        if kept and kept.snapshot.root == now.root and not run.was_overtaken:
            try:
                is_same = not changes_code(kept.snapshot, now, counts_comments=run.kind is not CheckKind.TESTS)
            except GitError:
                is_same = False
            if not is_same or _ran_in(now.root, run):
                tested.append((run.key, is_same))
    return Tree(tuple(tested), git=git_state(now))


def changes_code(
    before: Snapshot, after: Snapshot, counts_comments: bool = False, among: Collection[str] | None = None
) -> bool:
    """Whether anything differs that a check could notice. May raise GitError."""
    with closing(differences(before, after)) as files:
        code = (file for file in files if _is_read_by_checks(file.path, file.is_tracked))
        chosen = (file for file in code if among is None or file.path in among)
        return any(counts_comments or _changes_more_than_comments(file) for file in chosen)


def code_written(snapshot: Snapshot, after: float, until: float = inf, also: Iterable[str] = ()) -> Iterator[str]:
    """Those of its uncommitted files, and of `also`, that are code and that the disk dates within that time."""
    for path in {*snapshot.files, *also}:
        is_within = after + FILE_CLOCK_LAG < last_write(os.path.join(snapshot.root, path)) <= until
        if is_within and _is_read_by_checks(path, path in snapshot.committed or path not in snapshot.files):
            yield path


def was_edited_meanwhile(run: RunResult, team: Sequence[Work], now: Snapshot) -> bool:
    """Whether someone else saved a source file while tests ran. A linter or a build may well write one itself."""
    began = run.started[0]
    if run.kind is not CheckKind.TESTS or any(work.upsets.doubt[0] >= began for work in team):
        return False
    own = {os.path.realpath(file.path) for file in logged_files(team)}
    written = (os.path.join(now.root, path) for path in code_written(now, began, run.ended))
    return any(is_source(path, or_data=False) and path not in own for path in written)


def git_state(snapshot: Snapshot) -> GitState:
    left_out = (path for path, left_out in snapshot.left_out.items() if not left_out.is_ignored)
    paths = sorted(clean_name(os.path.join(snapshot.root, path)) for path in (*snapshot.files, *left_out))
    unpushed = None
    with suppress(GitError):
        unpushed = snapshot.checkout.unpushed(snapshot.commit)
    return GitState(clean_name(snapshot.branch), tuple(paths), unpushed)


def _ran_in(root: str, run: RunResult) -> bool:
    """A snapshot cannot vouch for a run in another worktree."""
    return any(is_under(os.path.realpath(path), root) for paths, _ in run.reach.selections for path in paths)


def _is_read_by_checks(path: str, is_tracked: bool) -> bool:
    """What a build or a test run has left lying about is no part of the code."""
    return is_code(path) and (is_tracked or not is_by_product(path))


def _changes_more_than_comments(file: Difference) -> bool:
    old, new = file.texts()
    return not (old and new) or changes_behaviour(Step("", STR_REPLACE, path=file.path, old=old, new=new))
