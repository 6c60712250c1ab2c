"""The guard's rulings, by alert. The log's own record of a call, which comes later, is read in their light."""

import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from seance.alerts import Alert
from seance.events import Outcome
from seance.reasons import Reason
from seance.settings import GuardAction

_LET_THROUGH = "let through"  # This stands in place of an action, for a call that the user has allowed.
_ALLOWANCE_LASTS = 86400
_HAS_RUN = (Outcome.DONE, Outcome.FAILED)
_REASONS = {
    GuardAction.DENY.value: Reason.GUARD_DENIED,
    GuardAction.ASK.value: Reason.GUARD_ASKED,
    _LET_THROUGH: Reason.GUARD_LIFTED,
}
# CROSS JOIN makes SQLite begin with the few rulings, not with the many alerts.
# A client may add a call to its last record, hence the line before. A call that ran is least likely a denied one.
_AWAITING_ITS_RECORD = """
    SELECT r.id FROM rulings r CROSS JOIN alerts a USING (id)
    WHERE r.logged_id = '' AND NOT EXISTS (SELECT 1 FROM news WHERE id = :id) AND a.line - 1 <= :line
        AND (a.log_id, a.rule) = (:log_id, :rule) AND a.command IS :command AND a.path IS :path
    ORDER BY :outcome IN ('done', 'failed') AND r.action = 'deny', a.time"""


class GuardedCall(NamedTuple):
    fingerprint: str  # It is the same for each attempt at the call.
    has_made_up_ids: bool
    is_repeat: bool
    is_covered: bool = False  # The user has let the same act through earlier in the turn.


def record(database: sqlite3.Connection, alerts: Sequence[Alert], call: GuardedCall, action: GuardAction) -> bool:
    """Returns False if an allowance lets the call through."""
    spend = "UPDATE rulings SET allowed = NULL WHERE call = ? AND allowed > ?"
    is_allowed = (
        (call.is_repeat and _action_on(database, alerts[0].id) == _LET_THROUGH)
        or database.execute(spend, (call.fingerprint, time.time() - _ALLOWANCE_LASTS)).rowcount > 0
        or call.is_covered
    )
    ruling = (call.fingerprint, _LET_THROUGH if is_allowed else action.value, "" if call.has_made_up_ids else None)
    query = "INSERT OR REPLACE INTO rulings (id, call, action, logged_id) VALUES (?, ?, ?, ?)"
    database.executemany(query, [(alert.id, *ruling) for alert in alerts])
    return not is_allowed


def record_pass(database: sqlite3.Connection, alerts: Sequence[Alert], has_made_up_ids: bool) -> None:
    """A notice waits for a ruling, and the log's record finds a made-up id through it."""
    query = "INSERT OR REPLACE INTO rulings (id, call, action, logged_id) VALUES (?, '', 'pass', ?)"
    database.executemany(query, [(alert.id, "" if has_made_up_ids else None) for alert in alerts])


def allow(database: sqlite3.Connection, alert_id: str) -> list[str]:
    """Returns the alerts of every attempt at the call that the guard held. There are none if it never held this one."""
    held = (alert_id, GuardAction.ASK, GuardAction.DENY)
    grant = "UPDATE rulings SET allowed = ?4 WHERE id = ?1 AND action IN (?2, ?3)"
    attempts = "SELECT id FROM rulings WHERE call = (SELECT call FROM rulings WHERE id = ?1) AND action IN (?2, ?3)"
    if not database.execute(grant, (*held, time.time())).rowcount:
        return []
    return [attempt for (attempt,) in database.execute(attempts, held)]


def was_let_through(database: sqlite3.Connection, alert_id: str) -> bool:
    """For an alert whose call has run. One that ran in spite of a denial, or with a mere warning, had nobody's yes."""
    query = "SELECT 1 FROM rulings WHERE ?1 IN (id, logged_id) AND action IN (?2, ?3)"
    return database.execute(query, (alert_id, GuardAction.ASK, _LET_THROUGH)).fetchone() is not None


def under_the_guards_id(database: sqlite3.Connection, alert: Alert, log_id: int | None) -> Alert:
    """A log's alert takes over the id that the guard made up for its call, since the user has been told that one."""
    if not (found := database.execute("SELECT id FROM rulings WHERE logged_id = ?", (alert.id,)).fetchone()):
        if not (found := database.execute(_AWAITING_ITS_RECORD, alert._asdict() | {"log_id": log_id}).fetchone()):
            return alert
        database.execute("UPDATE rulings SET logged_id = ? WHERE id = ?", (alert.id, *found))
    return alert._replace(id=found[0])


def as_ruled(database: sqlite3.Connection, alert: Alert) -> Alert:
    """If the log shows that a call ran in spite of the guard, the log is believed."""
    action = _action_on(database, alert.id)
    if action not in _REASONS or alert.is_muted or (alert.outcome in _HAS_RUN and action != _LET_THROUGH):
        return alert
    if action == GuardAction.DENY:
        from seance.rules.alert_tracker import as_stopped  # The rules are slow to load, and few readers get here.

        alert = as_stopped(alert)
    return alert.judged(_REASONS[action])


def _action_on(database: sqlite3.Connection, alert_id: str) -> str:
    (action,) = database.execute("SELECT action FROM rulings WHERE id = ?", (alert_id,)).fetchone() or ("",)
    return str(action)
