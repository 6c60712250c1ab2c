"""Writing alerts to the store, with their rows in `news` for listeners. The caller holds a transaction open."""

import json
import sqlite3
from collections.abc import Iterable, Sequence

from seance.agents import get_client
from seance.agents.base import Log
from seance.alerts import Alert, SessionSummary, Severity, make_id
from seance.events import Outcome
from seance.reasons import Reason
from seance.store import forgotten, limits, rulings, sightings
from seance.store.edits import first_stood_for, misplaced_alerts
from seance.store.history import delete_history, save_history
from seance.store.jobs import Scan
from seance.store.reused_ids import with_own_id

_STORED_FIELDS = [field for field in Alert._fields if field != "log"]
_LOG_FIELD = Alert._fields.index("log")
_INSERT_ALERT = f"""
    INSERT OR REPLACE INTO alerts ({", ".join(_STORED_FIELDS)}, log_id, in_log)
    VALUES ({"?, " * len(_STORED_FIELDS)}?, ?)"""
_INSERT_UNREAD_LOG = """
    INSERT OR IGNORE INTO logs
        (key, agent, session_id, cwd, revision, stamp, fingerprint, model, steps, not_understood, state)
    VALUES (?, ?, ?, ?, 0, '', '', '', 0, '', '')"""
_LOG_COLUMNS = (
    "revision",
    "stamp",
    "fingerprint",
    *SessionSummary._fields,
    "not_understood",
    "state",
    "written",
    "parent",
    "is_helper",
    "gone_at",
)
_SAVE_LOG = f"""
    INSERT INTO logs (key, {", ".join(_LOG_COLUMNS)}) VALUES (?{", ?" * len(_LOG_COLUMNS)})
    ON CONFLICT (key) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _LOG_COLUMNS)} RETURNING id"""
_INSERT_NEWS = """
    INSERT INTO news (id, ran) SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM news WHERE id = ?1 AND ran <= ?2)"""
_NEVER_OVERRULED = (Reason.CONTEXT_OFF, Reason.MUTED)
_REOPEN = "DELETE FROM acknowledged WHERE id = ? AND while_pending"
_JUDGED_BEFORE = "SELECT id, line, severity, id IN (SELECT id FROM acknowledged) FROM alerts WHERE log_id = ?"
_MOVE_FROM_CHECKOUT = "UPDATE alerts SET log_id = ? WHERE log_id = ? AND is_from_checkout"
_FORGET_LOGGED = "DELETE FROM alerts WHERE log_id = ? AND in_log AND NOT is_from_checkout"


def save_scan(database: sqlite3.Connection, scan: Scan) -> bool:
    """Returns False, and saves nothing, if another process has moved the log's position meanwhile."""
    job, key = scan.job, scan.job.log.key
    log_id, revision = database.execute("SELECT id, revision FROM logs WHERE key = ?", (key,)).fetchone() or (None, 0)
    if revision != job.revision:
        return False
    cutoff = forgotten.cutoff_in(database, scan)
    unforgotten = forgotten.without_forgotten(database, scan.alerts, cutoff)
    scan = scan._replace(alerts=limits.admit_alerts(database, unforgotten))
    if cutoff:
        forgotten.save_position(database, scan, cutoff)
        if log_id is None and not scan.alerts:  # Only a new alert brings a forgotten log's name back.
            return True
        scan = scan._replace(state="", session=scan.session._replace(model="", steps=0))
    earlier = database.execute(_JUDGED_BEFORE, (log_id,)).fetchall() if job.rules_changed else []
    renamed = _forget_earlier_names(database, job.log, scan.session.session_id) if log_id is None else []
    if job.rules_changed and not scan.restarted:
        database.execute(_FORGET_LOGGED, (log_id,))
    elif scan.restarted or not job.resumes:  # Taking a call out of a log must not erase its alert.
        database.execute("UPDATE alerts SET in_log = 0 WHERE log_id = ? AND NOT is_from_checkout", (log_id,))
    stamp, gaps = job.stamp if scan.finished else "", json.dumps(scan.not_understood) if scan.not_understood else ""
    row = (key, revision + 1, stamp, job.fingerprint, *scan.session, gaps, scan.state, scan.written)
    parent_fields = scan.history.session.parent, scan.history.is_helper
    ((log_id,),) = database.execute(_SAVE_LOG, (*row, *parent_fields, None)).fetchall()
    database.executemany(_MOVE_FROM_CHECKOUT, [(log_id, earlier_id) for earlier_id in renamed])
    if not cutoff and (history := limits.admit_history(database, log_id, scan.history)):
        save_history(database, log_id, history)
    withdrawn = [(gone, make_id(gone, scan.session.session_id), log_id) for gone in scan.withdrawn]
    database.executemany("DELETE FROM alerts WHERE id IN (?, ?) AND log_id = ?", withdrawn)
    alerts = [with_own_id(database, alert) for alert in scan.alerts]
    sightings.keep_snapshot_reasons(database, alerts)
    _insert(database, [rulings.under_the_guards_id(database, a, log_id) for a in alerts], log_id, in_log=True)
    _excuse_others_changes(database, dict(misplaced_alerts(database, scan.history.edits)))
    _insert(database, sightings.settled(database, log_id, scan.history), log_id, in_log=False)
    if earlier and not scan.restarted:
        _pass_on_acknowledgements(database, earlier, alerts)
    return True


def _excuse_others_changes(database: sqlite3.Connection, reasons: dict[str, str]) -> None:
    """Where such an alert stood for others of its turn, the next of those takes its place."""
    for alert_id, reason in reasons.items():
        overrule(database, alert_id, Reason.OTHER_AGENT)
        if successor := first_stood_for(database, alert_id, but=reasons):
            overrule(database, successor, Reason(reason))


def _pass_on_acknowledgements(
    database: sqlite3.Connection, earlier: list[tuple[str, int, str, bool]], alerts: Sequence[Alert]
) -> None:
    """An acknowledged call stays so when another rule now fires on it, unless at a higher severity."""
    before, now = {row[0] for row in earlier}, {alert.id for alert in alerts}
    seen = {(line, severity) for alert_id, line, severity, is_seen in earlier if is_seen and alert_id not in now}
    successors = (
        a for a in alerts if a.id not in before and {(a.line, a.severity), (a.line, Severity.CRITICAL)} & seen
    )
    database.executemany("INSERT OR IGNORE INTO acknowledged (id) VALUES (?)", [(alert.id,) for alert in successors])


def save_ahead_of_log(database: sqlite3.Connection, alerts: Sequence[Alert]) -> None:
    """Keep the alerts of one call, which its log may not hold yet."""
    first = alerts[0]
    database.execute(_INSERT_UNREAD_LOG, (first.log, first.agent, first.session_id, first.cwd))
    (log_id,) = database.execute("SELECT id FROM logs WHERE key = ?", (first.log,)).fetchone()
    logged = database.execute("SELECT 1 FROM alerts WHERE id = ? AND log_id = ? AND in_log", (first.id, log_id))
    _insert(database, alerts, log_id, in_log=logged.fetchone() is not None)


def save_from_checkout(database: sqlite3.Connection, alerts: Sequence[Alert]) -> None:
    """Keep alerts that no log holds. Each is listed with the turn that has its line, and outlives any new reading."""
    for alert in alerts:
        if not forgotten.cutoff_of(database, alert.id):
            database.execute(_INSERT_UNREAD_LOG, (alert.log, alert.agent, alert.session_id, alert.cwd))
            (log_id,) = database.execute("SELECT id FROM logs WHERE key = ?", (alert.log,)).fetchone()
            _insert(database, [alert._replace(is_from_checkout=True)], log_id, in_log=True)


def overrule(database: sqlite3.Connection, alert_id: str, reason: Reason, other_alert: str = "") -> None:
    """Give an alert the reason that facts from outside its log call for. It keeps that when the log is read again."""
    database.execute("INSERT OR REPLACE INTO overruled VALUES (?, ?, ?)", (alert_id, reason.value, other_alert))
    judgement = reason.attention.value, reason.sentence.format(other_alert), reason.value
    query = "UPDATE alerts SET attention = ?, because = ?, reason = ? WHERE id = ? AND reason != 'muted'"
    database.execute(query, (*judgement, alert_id))


def _as_overruled(database: sqlite3.Connection, alert: Alert) -> Alert:
    found = database.execute("SELECT reason, other_alert FROM overruled WHERE id = ?", (alert.id,)).fetchone()
    return alert.judged(Reason(found[0]), found[1]) if found and alert.reason not in _NEVER_OVERRULED else alert


def _insert(database: sqlite3.Connection, alerts: Iterable[Alert], log_id: int | None, in_log: bool) -> None:
    alerts = [
        rulings.as_ruled(database, _as_overruled(database, sightings.as_seen(database, alert))) for alert in alerts
    ]
    database.executemany(_INSERT_ALERT, [(*a[:_LOG_FIELD], *a[_LOG_FIELD + 1 :], log_id, in_log) for a in alerts])
    database.executemany(_INSERT_NEWS, [(alert.id, alert.ran) for alert in alerts if not alert.is_muted])
    for alert in alerts:
        if alert.outcome in (Outcome.DONE, Outcome.FAILED):
            database.execute(_REOPEN, (alert.id,))
            _tell_afresh(database, alert.id)


def _tell_afresh(database: sqlite3.Connection, alert_id: str) -> None:
    """Announce the alert as new if the call ran after listeners were told that it did not.

    The guard's denial may have come too late, or a second attempt may have the id and the time of the first.
    """
    if database.execute("SELECT 1 FROM news WHERE id = ? AND NOT ran", (alert_id,)).fetchone():
        (number,) = database.execute("SELECT max(number) + 1 FROM news").fetchone()
        database.execute("DELETE FROM news WHERE id = ?", (alert_id,))
        database.execute("INSERT INTO news VALUES (?, ?, 1)", (number, alert_id))
        database.execute("DELETE FROM acknowledged WHERE id = ?", (alert_id,))


def _forget_earlier_names(database: sqlite3.Connection, log: Log, session_id: str) -> list[int]:
    """A log that was archived or compressed is the same log, and is about to be stored again. Returns its old ids."""
    named = database.execute("SELECT id, key FROM logs WHERE session_id = ?", (session_id,)).fetchall()
    renamed = [log_id for log_id, earlier in named if get_client(log.client).is_renamed(earlier, log)]
    for log_id in renamed:
        database.execute(_FORGET_LOGGED, (log_id,))
        delete_history(database, log_id)
        database.execute("UPDATE logs SET steps = 0, fingerprint = '' WHERE id = ?", (log_id,))
    return renamed
