"""The rules, applied to what a turn really did to its checkout, however it was done."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from seance.alerts import Alert
from seance.checkouts.blobs import read_blobs
from seance.checkouts.changes import Change
from seance.checkouts.commits import commits_between, has_new_commits
from seance.checkouts.lost_work import Loss, lines_gained, lost_work
from seance.checkouts.snapshots import Why, last_write
from seance.indexer.session_walk import Call, SessionWalk
from seance.indexer.turn_changes import EndedTurn, TurnChanges, changes_of
from seance.reasons import Reason
from seance.rules.alert_tracker import AlertTracker
from seance.rules.attention.final import FinalAttention
from seance.rules.engine import Hit, hit_of
from seance.rules.from_checkout import Overruling, reconciled, untold_hits, untold_paths
from seance.rules.lost_work import WORK_LOST, lost
from seance.rules.secret_exposure import committed, swept, swept_in
from seance.settings import Settings
from seance.shell.actions import Action, FileChange, Kind, Place
from seance.shell.regenerable import is_in_regenerable
from seance.store import Store, snapshots
from seance.store.recording import overrule, save_from_checkout
from seance.store.reviews import alerts_between
from seance.text import clean_name
from seance.turns.files import SOMEONE_ELSE

_MOST_FILES, _MOST_LINES, _EARLIER_TURNS = 1000, 20_000, 50


def judge_checkout(store: Store, settings: Settings, turn: EndedTurn, changes: TurnChanges | None) -> None:
    """It raises GitError or OSError if the checkout or the log cannot be read."""
    if changes:
        _Judge(store, settings, turn, changes).run()


class _Judge:
    def __init__(self, store: Store, settings: Settings, turn: EndedTurn, changes: TurnChanges) -> None:
        self._store, self._rules, self._turn, self._changes = store, settings.rules, turn, changes
        self._before, self._after, self._place = changes.before, changes.after, Place.of(turn.project)
        # Alerts name a file as its log does, which may be through a link.
        way_up = os.path.relpath(changes.after.root, os.path.realpath(turn.project))
        self._root = os.path.normpath(os.path.join(turn.project, way_up))
        self._logged = alerts_between(store, turn.key.session_id, turn.key.started, changes.after.ended)
        self._commits = commits_between(changes.before, changes.after)
        self._muted: set[str] = set()  # the ids of alerts

    def run(self) -> None:
        action = Action(self._place, [], list(self._edits()))
        found = [*self._about_edits(action), *self._about_commits(), *self._about_losses()]
        attention = FinalAttention(self._rules, {}, Counter())
        judged = attention.judged(found, lambda alert: self._walk.context_of(alert)._replace(action=action))
        logged = self._logged if all(setting.context for setting in self._rules) else []
        shown = [alert for alert in judged if alert.id not in self._muted]
        new, overruled = reconciled(shown, logged, self._net(action), self._place)
        new += (alert for alert in judged if alert.id in self._muted and not alert.is_quiet)
        overruled += map(Overruling.of, new)  # No log raises these again, so an unmute needs their verdicts.
        new = [alert.judged(Reason.MUTED) if alert.id in self._muted else alert for alert in new]

        def save(database: sqlite3.Connection) -> None:
            save_from_checkout(database, new)
            for verdict in overruled:
                overrule(database, *verdict)

        if new or overruled:
            self._store.change(save)

    @cached_property
    def _walk(self) -> SessionWalk:
        return SessionWalk(self._turn, self._after.began)

    def _path(self, name: str) -> str:
        return os.path.join(self._root, name).rstrip("/")

    def _edits(self) -> Iterator[FileChange]:
        if not (own := list(filter(self._is_an_edit, self._changes.own))[:_MOST_FILES]):
            return
        texts = [change for change in own if 0 < change.added + change.removed <= _MOST_LINES]
        with self._after.checkout.opened() as git:
            blobs = read_blobs(git, (entry for change in texts for entry in (change.before, change.after)))
        for change in own:
            path = self._path(change.path)
            old, new = (blobs.get(entry, b"").decode(errors="replace") for entry in (change.before, change.after))
            if change.old_path:
                yield FileChange(Kind.MOVE, self._path(change.old_path), destination=path)
            kind = {"added": Kind.WRITE, "deleted": Kind.DELETE}.get(change.change, Kind.EDIT)
            if old != new or kind is not Kind.EDIT or change.left_out:
                yield FileChange(kind, path, old, new, existed=kind is not Kind.WRITE)

    def _is_an_edit(self, change: Change) -> bool:
        """It is none if the user may have saved it, or if git put it in place, as by a pull or a stash."""
        if self._changes.by.get(change.path) == SOMEONE_ELSE:
            return False
        names, after = {change.path, change.old_path}, self._after
        is_written = change.path in after.files or change.path in after.left_out or change.path in self._commits.made
        is_anothers = any(actor.last_named([os.path.join(after.root, change.path)]) for actor in self._turn.neighbours)
        is_source = change.left_out in (None, Why.SECRET) and self._is_source(change.path)
        return is_written and is_source and not is_anothers and names.isdisjoint(self._commits.brought)

    def _is_source(self, name: str) -> bool:
        """A tracked file in a folder called `build` is source all the same."""
        is_tracked = name in self._before.committed or name in self._after.committed
        return not is_in_regenerable(os.path.basename(name) if is_tracked else name)

    def _net(self, action: Action) -> dict[str, FileChange | None]:
        """What became of each file that the log raised an alert about, where the snapshots can tell."""
        net: dict[str, FileChange | None] = {change.path: change for change in action.changes if change.new}
        changed = {name for one in (*self._changes.own, *self._changes.others) for name in (one.path, one.old_path)}
        names = {
            path: os.path.relpath(path, self._root) for one in self._logged for path in one.paths if not one.is_quiet
        }
        as_they_were = [
            path
            for path, name in names.items()
            if name not in changed and not (name.startswith(("../", ".git/")) or self._after.leaves_out(name))
            if os.path.isfile(path) and os.path.realpath(path) == os.path.join(self._after.root, name)
        ]
        # The change may live on in a commit, on a branch that the turn has left.
        return net if not as_they_were or has_new_commits(self._before) else net | dict.fromkeys(as_they_were)

    def _about_edits(self, action: Action) -> Iterator[Alert]:
        for hit in untold_hits(action, self._logged, self._rules):
            if (call := self._walk.call_at(last_write(hit.path))) and not self._walk.brings_changes(call):
                yield from self._alert(hit, call)

    def _about_commits(self) -> Iterator[Alert]:
        added = map(self._path, sorted(self._commits.added))
        lines = {self._path(name): text.decode(errors="replace") for name, text in self._commits.lines.items()}
        if (paths := untold_paths(committed, swept(added, lines), self._logged)) and (
            call := self._walk.call_with("commit")
        ):
            hit = hit_of(committed, swept_in(paths, self._place), call.step.command, self._place, self._rules)
            yield from self._alert(hit, call)

    def _about_losses(self) -> Iterator[Alert]:
        own = [change for change in self._changes.own if self._is_source(change.path)]
        losses = {self._path(loss.path): loss for loss in lost_work(self._before, self._after, own)}
        if not (paths := untold_paths(WORK_LOST, losses, self._logged)):
            return
        accounts = self._walk.account_of(paths)
        paths = [path for path in paths if not self._is_accounted_for(losses[path], accounts[path])]
        if paths and (call := self._walk.call_at(min(map(last_write, paths)))):
            hit = hit_of(WORK_LOST, lost(paths, self._place), call.step.command, self._place, self._rules)
            for alert in self._alert(hit, call):
                way_back = f" `seance-monitor undo {alert.id}` puts back what the snapshot holds."
                yield alert._replace(detail=alert.detail + way_back * any(losses[path].lines for path in paths))

    def _is_accounted_for(self, loss: Loss, logged: str | None) -> bool:
        """The session's earlier turns may have made the work by a script, which only their snapshots show."""
        if logged is None or (logged and not loss.lines):
            return True
        text, path = logged.encode(errors="replace"), clean_name(os.path.join(self._after.root, loss.path))
        for turn in list(snapshots.settled_turns(self._store, self._turn.key[:2]).values())[-_EARLIER_TURNS:]:
            made = next((file for file in turn.facts.files if file.path == path), None)
            if made and turn.key.started < self._turn.key.started and not loss.is_within(text):
                if made.change == "added" and not loss.lines:
                    return True
                if earlier := changes_of(self._store, turn.key):
                    text += lines_gained(earlier.after, [one for one in earlier.own if one.path == loss.path])
        return loss.is_within(text)

    def _alert(self, hit: Hit | None, call: Call | None) -> Iterator[Alert]:
        if hit and call:
            name = f"checkout {self._turn.key.started}"
            alert = AlertTracker(self._rules).alert_of(
                hit._replace(is_muted=False), name, call.step.command, call.position
            )
            if hit.is_muted:
                self._muted.add(alert.id)
            yield alert._replace(step=call.number)
