"""Telling a fork's copy of a call from another session's call with the same id. A copy has the original's time."""

import sqlite3

from seance.agents import get_client
from seance.alerts import Alert, make_id

_IS_ANOTHERS = """
    SELECT min(a.session_id != :session_id AND logs.key != :log AND a.timestamp != :timestamp)
    FROM alerts a JOIN logs ON logs.id = a.log_id WHERE a.id = :id"""


def with_own_id(database: sqlite3.Connection, alert: Alert) -> Alert:
    """The session that was stored first keeps the plain id. Each later one adds its own name to it."""
    own = make_id(alert.id, alert.session_id)
    if database.execute("SELECT 1 FROM alerts WHERE id = ?", (own,)).fetchone():
        return alert._replace(id=own)
    (is_anothers,) = database.execute(_IS_ANOTHERS, alert._asdict()).fetchone()
    if not (is_anothers and get_client(alert.agent).copies_keep_times):
        return alert
    at_that_time = database.execute("SELECT id, session_id FROM alerts WHERE time = ?", (alert.time,)).fetchall()
    originals = (stored for stored, session_id in at_that_time if stored == make_id(alert.id, session_id))
    return alert._replace(id=next(originals, own))
