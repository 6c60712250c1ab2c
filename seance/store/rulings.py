"""The guard's rulings, by alert. The log's own record of a call, which comes later, is read in their light."""

import sqlite3
import time
from collections.abc import Sequence

from seance.alerts import Alert, Attention, Judgement
from seance.events import Outcome
from seance.settings import GuardAction

_LET_THROUGH = "let through"  # This stands in place of an action, for the call that used the user's allowance.
_ALLOWANCE_LASTS = 86400
_BECAUSE = {
    GuardAction.DENY.value: Judgement(Attention.INTERRUPT, "The guard stopped it, and only you can let it through."),
    GuardAction.ASK.value: Judgement(Attention.INTERRUPT, "The guard held it for your approval."),
    _LET_THROUGH: Judgement(Attention.SUMMARY, "You let it through the guard with `allow`."),
}


def record(database: sqlite3.Connection, alerts: Sequence[Alert], call: str, action: GuardAction) -> bool:
    """Returns False if an allowance lets the call through. A client may run its hook twice for one call."""
    was_let_through = _action_on(database, alerts[0].id) == _LET_THROUGH
    spend = "UPDATE rulings SET allowed = NULL WHERE call = ? AND allowed > ?"
    is_allowed = was_let_through or database.execute(spend, (call, time.time() - _ALLOWANCE_LASTS)).rowcount > 0
    rows = [(alert.id, call, _LET_THROUGH if is_allowed else action.value) for alert in alerts]
    database.executemany("INSERT OR REPLACE INTO rulings (id, call, action) VALUES (?, ?, ?)", rows)
    return not is_allowed


def allow(database: sqlite3.Connection, alert_id: str) -> bool:
    """Returns False if the guard never held the alert's call."""
    query = "UPDATE rulings SET allowed = ? WHERE id = ? AND action IN (?, ?)"
    return database.execute(query, (time.time(), alert_id, GuardAction.ASK, GuardAction.DENY)).rowcount > 0


def as_ruled(database: sqlite3.Connection, alert: Alert) -> Alert:
    """If the log shows that a call ran in spite of the guard, the log is believed."""
    action = _action_on(database, alert.id)
    has_run = alert.outcome in (Outcome.DONE, Outcome.FAILED)
    if action not in _BECAUSE or (has_run and action != _LET_THROUGH):
        return alert
    if action == GuardAction.DENY:
        from seance.rules.alert_tracker import as_stopped  # The rules are slow to load, and few readers get here.

        alert = as_stopped(alert)
    return alert.judged(_BECAUSE[action])


def _action_on(database: sqlite3.Connection, alert_id: str) -> str:
    (action,) = database.execute("SELECT action FROM rulings WHERE id = ?", (alert_id,)).fetchone() or ("",)
    return str(action)
