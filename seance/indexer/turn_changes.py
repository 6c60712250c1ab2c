"""What a turn really changed: which two snapshots stand for it, and whose each change between them is."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from seance.agents.base import Log
from seance.checkouts.changes import Change, changes_between
from seance.checkouts.deletions import Deletions
from seance.checkouts.snapshots import Snapshot, Why, last_write
from seance.events import RUN_COMMAND, Step
from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import is_under
from seance.shell.regenerable import is_in_regenerable
from seance.store import Store, snapshots
from seance.store.edits import named_by_others
from seance.store.snapshots import Kept, Moment, TurnKey
from seance.text import clean_name
from seance.turns.authors import Actor, author_of
from seance.turns.edits import is_by_product
from seance.turns.files import FILES_KEPT, ChangedFile, FileFacts, in_project
from seance.turns.spans import SLACK, Spans, covers
from seance.worktrees import worktrees_of

_TESTS_OWN = (".snap", ".snap.new", ".ambr", ".golden")  # Snapshot tests write these, and people do not.


class TurnChanges(NamedTuple):
    """Unlike a receipt's, these paths are the real ones, from the checkout's root."""

    key: TurnKey
    before: Snapshot
    after: Snapshot
    own: list[Change]
    others: list[Change]
    by: dict[str, str]  # who made each of `others`, and who may also have had a hand in one of `own`


class EndedTurn(NamedTuple):
    """What its follower knew of a turn at its end."""

    key: TurnKey
    log: Log
    project: str
    spans: Spans
    logged: Sequence[ChangedFile]  # what its log and its sub-agents' show, with absolute paths
    actor: Actor
    neighbours: Sequence[Actor]  # the other agents that worked in its checkout meanwhile


def changes_of(store: Store, key: TurnKey) -> TurnChanges | None:
    """None if the turn had no valid snapshots, or they have been pruned. It runs git, and may raise GitError."""
    if not (turn := snapshots.settled_turn(store, key)):
        return None
    first, last = snapshots.numbered(store, turn.before), snapshots.numbered(store, turn.after)
    if not (first and last):
        return None
    own, others = ({file.path: file.by for file in files} for files in (turn.facts.files, turn.facts.other_files))
    found, unlisted = TurnChanges(key, first.snapshot, last.snapshot, [], [], {}), turn.facts.more_files
    for change in _telling_changes(first.snapshot, last.snapshot):
        shown = _shown(last.snapshot.root, change.path)
        is_own = shown not in others and (shown in own or unlisted)
        (found.own if is_own else found.others).append(change)
        if by := (own if is_own else others).get(shown):
            found.by[change.path] = by
    return found


def losses_unseen(changes: TurnChanges, facts: FileFacts) -> list[Change]:
    """The files that only the log shows to be changed or deleted, such as those in an ignored folder."""
    root = clean_name(changes.after.root)
    seen = {_shown(root, change.path) for change in changes.own}
    lost = (file for file in facts.files if file.left_out and file.change != "added" and file.path not in seen)
    return [Change(in_project(file.path, root), file.change, left_out=Why(file.left_out)) for file in lost]


def start_of(store: Store, turn: EndedTurn, root: str) -> Kept | None:
    """The first snapshot of the turn that none of its calls can have overtaken."""
    spans, name = turn.spans, turn.key[:2]
    guarded = (kept for kept in snapshots.taken_since(store, name, turn.key.started) if kept.moment == Moment.GUARD)
    for kept in (snapshots.taken_for(store, name, Moment.START, turn.key.started), *guarded):
        if not kept or kept.snapshot.root != root:
            continue
        is_untouched = kept.last_write <= turn.key.started + FILE_CLOCK_LAG
        begun = [span for span in spans.all if span.began <= kept.snapshot.ended]
        if kept.moment == Moment.GUARD:  # The guard holds up its own call, which may be in the log already.
            is_valid = is_untouched and len(begun) <= 1 and all(span.ended >= kept.snapshot.ended for span in begun)
        else:
            is_valid = kept.snapshot.ended < spans.first_write and (is_untouched or not spans.logs_calls_late)
        if is_valid:
            return kept
    return None


def attribute(
    store: Store, turn: EndedTurn, before: Snapshot, after: Snapshot, deletions: Deletions | None
) -> TurnChanges:
    """Call it straight after the last snapshot, while the files' times still tell. May raise GitError."""
    with store.connection() as database:
        named = named_by_others(database, turn.key[:2], before.began, after.ended)
    others = [*turn.neighbours, *(Actor(pin, edits) for pin, edits in named.items())]
    own, *others = (_with_real_paths(actor) for actor in (turn.actor, *others))
    found = TurnChanges(turn.key, before, after, [], [], {})
    for change in _telling_changes(before, after):
        paths = [os.path.join(after.root, path) for path in (change.path, change.old_path) if path]
        is_own, by = author_of(paths, written := _written(change, before, after, deletions), own, others)
        is_uncommitted = after.files.get(change.path) or change.path in after.left_out
        if not by and is_uncommitted and not (is_by_product(change.path) or change.path.endswith(_TESTS_OWN)):
            # The user may have saved it while the turn only ran tests or a server.
            running = (span for span in own.spans if covers([span], written[0] - SLACK, written[1] + SLACK))
            writing = [span for span in running if _may_write_source(span.command, turn.project)]
            by = author_of(paths, written, own._replace(spans=writing), others).other
        (found.own if is_own else found.others).append(change)
        if by:
            found.by[change.path] = by
    return found


def facts_of(turn: EndedTurn, changes: TurnChanges) -> FileFacts:
    def listed(some: Sequence[Change]) -> list[ChangedFile]:
        root = changes.after.root
        return [
            ChangedFile(
                _shown(root, change.path),
                change.added,
                change.removed,
                change.change,
                old_path=change.old_path and _shown(root, change.old_path),
                left_out=change.left_out or "",
                by=changes.by.get(change.path, ""),
            )
            for change in some
        ]

    files, replaces = [*_unseen(turn, changes), *listed(changes.own)], frozenset(file.path for file in turn.logged)
    # `undo` takes an unlisted file for the turn's alone, so every file that someone else had a hand in is listed.
    kept = tuple(file for place, file in enumerate(files) if place < FILES_KEPT or file.by)
    return FileFacts("checkout", kept, tuple(listed(changes.others)), replaces, len(files) - len(kept))


def _unseen(turn: EndedTurn, changes: TurnChanges) -> Iterator[ChangedFile]:
    """The log's word stands for the files that the snapshots cannot see."""
    root, seen = changes.after.root, {change.path for change in changes.own}
    for file in turn.logged:
        real = os.path.realpath(file.path)
        path = os.path.relpath(real, root)
        if not is_under(real, root):
            yield replace(file, left_out=Why.OUTSIDE)
        elif path not in seen and (left_out := changes.after.leaves_out(path)) and not left_out.stamp:
            yield replace(file, left_out=left_out.why)


def _telling_changes(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    """A cache that has gone is no news, and nor is a worktree that a sub-agent was given inside the checkout."""
    worktrees = worktrees_of(after.checkout.common_dir)
    for change in changes_between(before, after):
        is_cache = change.left_out is Why.IGNORED and is_in_regenerable(change.path)
        is_worktree = os.path.join(after.root, change.path).rstrip("/") in worktrees
        if not (is_cache or is_worktree):
            yield change


def _written(change: Change, before: Snapshot, after: Snapshot, deletions: Deletions | None) -> tuple[float, float]:
    """Between which two times the change was made. A folder's time only bounds that of a delete in it."""
    heard = deletions.time_of(change.path) if deletions and change.change == "deleted" else 0.0
    time = heard or last_write(os.path.join(after.root, change.path))
    if not before.began - FILE_CLOCK_LAG <= time <= after.ended:  # Its folder was moved, or it has changed again.
        return before.began, after.ended
    is_bound = not heard and (change.change == "deleted" or change.path.endswith("/"))
    return before.began if is_bound else time, time


def _may_write_source(command: str, project: str) -> bool:
    if not command:
        return True
    from seance.turns.shell import read_command  # The shell's grammar is slow to load.

    return not read_command(Step("", RUN_COMMAND, command=command), project).leaves_source_alone


def _with_real_paths(actor: Actor) -> Actor:
    real = {path: os.path.realpath(path) for path in {edit.path for edit in actor.edits}}
    return actor._replace(edits=[edit._replace(path=real[edit.path]) for edit in actor.edits])


def _shown(root: str, path: str) -> str:
    return clean_name(os.path.join(root, path))
