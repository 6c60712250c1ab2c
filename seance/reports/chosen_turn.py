"""Finding the turn that `changes` or `undo` is asked about."""

import os
import time
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from seance.alerts import Alert
from seance.checkouts.checkout import Checkout
from seance.checkouts.snapshots import Snapshot
from seance.configuration import settings_in_force
from seance.errors import UserError
from seance.indexer.pinned import stored_session
from seance.paths import abbreviate, is_under
from seance.reports.recap import RecapTurn, recap, turn_holding
from seance.reports.terminal import short_id
from seance.store import Store, snapshots
from seance.store.rows import SessionRow
from seance.store.sessions import parent_session, sessions_named, topmost
from seance.store.turns import active_logs, has_just_settled, logs_with_keys, session_logs
from seance.text import clean_name, count

_DAY = 86400


class ChosenTurn(NamedTuple):
    turn: RecapTurn

    @property
    def number(self) -> int:
        return self.turn.number

    @property
    def name(self) -> str:
        session = self.turn.own.log.session
        return f"Turn {self.number} of {session.agent}:{short_id(session.session_id)}"

    @property
    def may_have_changed(self) -> bool:
        """Without snapshots, any command may have. To pass over such a turn would be to undo the wrong one."""
        receipt, facts = self.turn.receipt(), self.turn.own.facts
        return bool(receipt.files or (receipt.commands and (not facts or facts.no_snapshot)))

    def first_snapshot(self, store: Store) -> Snapshot | None:
        key = self.turn.own.key
        kept = snapshots.taken_for(store, key[:2], snapshots.Moment.START, key.started)
        return kept.snapshot if kept else None


def turn_in_session(store: Store, pin: str, number: int | None) -> ChosenTurn:
    if not (session := stored_session(pin, store)):
        raise UserError(f"No session {pin} is stored. `seance-monitor recap` lists the recent ones.")
    turns = _turns_of(store, session)
    return _numbered(turns, number) if number else _last_with_changes(turns, pin)


def turn_in_checkout(store: Store, folder: str, number: int | None) -> ChosenTurn:
    """A number counts in the session that was last at work there."""
    if not (checkout := Checkout.holding(folder)):
        raise UserError(f"{abbreviate(folder)} is in no project's git checkout. Go to one, or name a session.")
    since, root = time.time() - settings_in_force().settings.snapshots.keep_days * _DAY, clean_name(checkout.root)
    sessions = {log.session for log in active_logs(store, since) if not log.session.parent}
    inside = (one for one in sessions if is_under(os.path.realpath(one.cwd or "/"), root))
    histories = [turns for one in inside if Checkout.holding(one.cwd) == checkout and (turns := _turns_of(store, one))]
    if number and histories:
        return _numbered(max(histories, key=lambda turns: turns[-1].turn.active), number)
    return _last_with_changes((turn for turns in histories for turn in turns), abbreviate(root))


def turn_with_alert(store: Store, alert: Alert) -> ChosenTurn | None:
    """A fork's log has a copy of the alert, but only the session that made the call has snapshots."""
    found = filter(None, (turn_at_line(store, copy.log, copy.line) for copy in store.copies(alert.id)))
    return max(found, key=lambda one: one.turn.own.facts is not None, default=None)


def turn_at_line(store: Store, log: str, line: int) -> ChosenTurn | None:
    """`log` is a key, and may be a sub-agent's."""
    turns = [turn for stored in logs_with_keys(store, [log]) for turn in _turns_of(store, stored.session)]
    place = turn_holding([one.turn for one in turns], log, line)
    return turns[place[0] - 1] if place else None


def last_turn(store: Store, agent: str, session_id: str) -> ChosenTurn | None:
    turns = [turn for session in sessions_named(store, agent, session_id) for turn in _turns_of(store, session)]
    return turns[-1] if turns else None


def _turns_of(store: Store, session: SessionRow) -> list[ChosenTurn]:
    """A sub-agent's work counts in the turns of the session that it works for."""
    session = topmost(session, partial(parent_session, store))
    recaps = recap(store, session_logs(store, session.agent, session.session_id))
    turns = next((one.turns for one in recaps if one.session.session_id == session.session_id), [])
    if turns and turns[-1].own.work.receipt.ending and has_just_settled(store, turns[-1].own):
        return _turns_of(store, session)
    return list(map(ChosenTurn, turns))


def _numbered(turns: list[ChosenTurn], number: int) -> ChosenTurn:
    if number > len(turns):
        raise UserError(f"There is no turn {number}: that session has {count(len(turns), 'turn')}.")
    return turns[number - 1]


def _last_with_changes(turns: Iterable[ChosenTurn], where: str) -> ChosenTurn:
    for one in sorted(turns, key=lambda one: (one.turn.active, one.number), reverse=True):
        if one.may_have_changed:
            return one
    raise UserError(f"No turn in {where} is known to have changed anything.")
