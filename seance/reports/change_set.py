"""The changes that `changes` shows and `undo` puts back: a turn's, or those of an earlier undo."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from seance.alerts import Alert
from seance.checkouts.changes import Change, changes_between
from seance.checkouts.snapshots import Snapshot, take
from seance.configuration import settings_in_force
from seance.errors import UserError
from seance.indexer.turn_changes import changes_of, losses_unseen
from seance.paths import abbreviate, is_under
from seance.reports.chosen_turn import ChosenTurn, turn_with_alert
from seance.reports.masked_diff import DiffLine, masked_diff, why_not_shown
from seance.store import Store, snapshots
from seance.store.snapshots import Moment
from seance.text import clean_name, count, cut


class ChangeSet(NamedTuple):
    name: str
    session: tuple[str, str]  # the client, and the session's id
    turn: int | None  # None for an undo
    before: Snapshot
    after: Snapshot
    changes: Sequence[Change]
    prompt: str = ""
    others: Sequence[Change] = ()  # what others changed meanwhile
    shared: Mapping[str, str] = {}  # who may also have had a hand in each of these paths
    is_final: bool = True  # If not, the turn has no last snapshot, and `after` is the checkout as it stands.

    @classmethod
    def of_turn(cls, store: Store, chosen: ChosenTurn) -> "ChangeSet":
        own = chosen.turn.own
        named, prompt = (chosen.name, own.key[:2], chosen.number), cut(own.work.receipt.prompt, 100)
        if own.facts and (found := changes_of(store, own.key)):
            changes = [*found.own, *losses_unseen(found, own.facts)]
            return cls(*named, found.before, found.after, changes, prompt, found.others, found.by)
        if own.facts or not (start := chosen.first_snapshot(store)):
            raise UserError(f"{chosen.name} has no snapshots: {_why_none(chosen)}.")
        now = take(start.checkout, settings_in_force().settings.snapshots)
        return cls(*named, start, now, changes_between(start, now), prompt, is_final=False)

    @classmethod
    def of_alert(cls, store: Store, alert: Alert) -> "ChangeSet":
        if not (chosen := turn_with_alert(store, alert)):
            raise UserError(f"The turn that raised alert {alert.id} is not stored.")
        return cls.of_turn(store, chosen)

    @classmethod
    def of_undo(cls, store: Store, number: int) -> "ChangeSet":
        first = snapshots.numbered(store, number)
        if first and first.moment == Moment.UNDO:
            session = first.agent, first.session_id
            if last := snapshots.taken_for(store, session, Moment.UNDONE, first.due):
                pair = first.snapshot, last.snapshot
                return cls(f"Undo {number}", session, None, *pair, changes_between(*pair))
        raise UserError(f"No undo has the number {number}. Its snapshots may have been deleted.")

    def within(self, paths: Sequence[str]) -> "ChangeSet":
        """A path is taken from the current folder, or from the root if that is outside the checkout.

        The user who names a file wants it back, whoever else had a hand in it. A folder's name says less.
        """
        root, chosen, shared = self.before.root, set[Change](), dict(self.shared)
        for path in paths:
            folder, name = os.path.split(os.path.normpath(os.path.join(_start_folder(root), path)))
            place = os.path.join(os.path.realpath(folder), name)
            if not (inside := {change for change in self.changes if _touches(root, change, place)}):
                raise UserError(f"{self.name} did not change {path}.")
            chosen |= inside
            shared.pop(os.path.relpath(place, root), None)
        changes = [change for change in self.changes if change in chosen]
        return self._replace(changes=changes, others=(), shared=shared) if paths else self

    @property
    def heading(self) -> str:
        so_far = "" if self.is_final else ", with all that anyone has changed since it began"
        return f"{self.name} in {clean_name(abbreviate(self.before.root))}{so_far}: {self.prompt}".removesuffix(": ")

    def diff(self) -> Iterator[DiffLine]:
        return masked_diff(self.after.checkout, self.changes)

    def file_lines(self) -> Iterator[str]:
        for change in self.changes:
            path = f"{change.old_path} -> {change.path}" if change.old_path else change.path
            lines = f" +{change.added} -{change.removed}" if change.added or change.removed else ""
            hidden, also = why_not_shown(change), self.shared.get(change.path)
            remarks = (f", not shown: {hidden}" if hidden else "") + (f", perhaps also by {also}" if also else "")
            yield f"  {change.change:<9}{clean_name(path)}{lines}{remarks}"
        if not self.changes:
            yield "It changed no file in the checkout."
        if self.others:
            yield f"Not shown: {count(len(self.others), 'file')} that someone else changed meanwhile."

    def public_fields(self) -> dict[str, object]:
        agent, session_id = self.session
        return {"agent": agent, "session_id": session_id, "turn": self.turn, "checkout": clean_name(self.before.root)}

    def public_files(self) -> list[dict[str, object]]:
        return [
            {
                "path": clean_name(change.path),
                "change": change.change,
                "old_path": clean_name(change.old_path) or None,
                "added": change.added,
                "removed": change.removed,
                "left_out": why_not_shown(change) or None,
            }
            for change in self.changes
        ]


def _start_folder(root: str) -> str:
    return os.getcwd() if is_under(os.getcwd(), root) else root


def _touches(root: str, change: Change, place: str) -> bool:
    paths = [os.path.join(root, path) for path in (change.path, change.old_path) if path]
    return any(is_under(path.rstrip("/"), place) or (path.endswith("/") and is_under(place, path)) for path in paths)


def _why_none(chosen: ChosenTurn) -> str:
    """A turn that nobody watched has facts too, once another session has overwritten one of its files."""
    facts, receipt = chosen.turn.own.facts, chosen.turn.receipt()
    if facts and facts.no_snapshot:
        return facts.no_snapshot
    if facts and facts.basis == "checkout":
        return "they have been deleted"
    if facts and not receipt.files:
        return "it made no call that writes"
    if not shutil.which("git"):
        return "git is not installed"
    unwatched = "they are taken only while the service, `top` or `web` runs"
    return unwatched if receipt.ending else f"it is in mid-turn, and {unwatched}"
