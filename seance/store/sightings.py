"""What the guard saw on disk before a call. The log lacks it, and the disk will not show it again."""

import sqlite3
from collections.abc import Iterator, Sequence

from seance.alerts import Alert
from seance.events import Outcome
from seance.reasons import HARMLESS_BY_THE_CHECKOUT, Reason
from seance.store.rows import LogHistory

_FROM_THE_CHECKOUT = (Reason.OTHERS_WORK, Reason.CLEAN_AT_START, *HARMLESS_BY_THE_CHECKOUT)
_OUTRANK_THE_CHECKOUT = (Reason.APPROVED, Reason.MUTED, Reason.CONTEXT_OFF)
_FIELDS = ", ".join("''" if field == "log" else f"a.{field}" for field in Alert._fields)
_AWAITING_A_RESULT = f"""
    SELECT s.call, s.reason, {_FIELDS} FROM alerts a JOIN sightings s USING (id)
    WHERE a.log_id = ? AND NOT a.in_log AND a.outcome = 'pending'"""


def record(database: sqlite3.Connection, alerts: Sequence[Alert], call: int) -> None:
    """`call` is the checksum of the call's id, as `StepRow` has it."""
    rows = [(alert.id, call, alert.reason, alert.detail, alert.files) for alert in alerts]
    database.executemany("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, ?)", rows)


def keep_snapshot_reasons(database: sqlite3.Connection, alerts: Sequence[Alert]) -> None:
    """A later reading of the log is not given that snapshot. What the guard saw is kept in preference."""
    rows = [(a.id, a.reason, a.detail, a.files) for a in alerts if a.reason == Reason.CLEAN_AT_START]
    database.executemany("INSERT OR IGNORE INTO sightings VALUES (?, 0, ?, ?, ?)", rows)


def as_seen(database: sqlite3.Connection, alert: Alert) -> Alert:
    """The log's alert about a call, corrected by what the checkout showed."""
    seen = database.execute("SELECT reason, detail, files FROM sightings WHERE id = ?", (alert.id,)).fetchone()
    if not seen or seen[0] not in _FROM_THE_CHECKOUT or not alert.ran or alert.reason in _OUTRANK_THE_CHECKOUT:
        return alert
    return alert.judged(Reason(seen[0]))._replace(detail=seen[1], files=seen[2])


def settled(database: sqlite3.Connection, log_id: int, history: LogHistory) -> Iterator[Alert]:
    """The alerts that only the guard could raise, as for a script on disk, once the log tells how their calls ended."""
    for call, reason, *fields in database.execute(_AWAITING_A_RESULT, (log_id,)).fetchall():
        from seance.rules.alert_tracker import with_outcome  # The rules are slow to load, and few readers get here.

        alert = Alert._make(fields).judged(Reason(reason))
        outcomes = [row.outcome for row in history.steps if row.call == call and row.line >= alert.line - 1]
        outcomes += [result.outcome for result in history.results if result.call == call]
        if ended := [outcome for outcome in outcomes if outcome not in ("", Outcome.PENDING)]:
            yield with_outcome(alert, Outcome(ended[0]), was_refused=True)
