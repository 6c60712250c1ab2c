"""What is kept of a forgotten session: hashes of its names, and how far its logs had come."""

import sqlite3
from typing import NamedTuple

from seance.alerts import Alert, make_id
from seance.store.jobs import Job, Scan

# A forgotten log's saved state would quote it, so each process keeps that to itself.
CREATE_OWN_POSITIONS = "CREATE TEMP TABLE own_positions (key TEXT PRIMARY KEY, fingerprint TEXT, state TEXT)"


class Cutoff(NamedTuple):
    """All that a log held up to this line and time is forgotten."""

    line: int
    time: float

    def is_passed_by(self, alert: Alert) -> bool:
        """A log that was replaced counts its lines afresh, and some logs have no times."""
        return alert.line > self.line or (alert.timestamp is not None and alert.time > self.time)


def note(database: sqlite3.Connection, name: tuple[str, ...], cutoff: Cutoff, stamp: str = "") -> None:
    """`name` is a log's key, an alert's id, or a client and its session's id."""
    database.execute("INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?, ?)", (make_id(*name), *cutoff, make_id(stamp)))


def cutoff_of(database: sqlite3.Connection, *name: str) -> Cutoff | None:
    if not database.execute("SELECT 1 FROM forgotten").fetchone():  # This spares loading the hash function.
        return None
    row = database.execute("SELECT line, time FROM forgotten WHERE hash = ?", (make_id(*name),)).fetchone()
    return Cutoff(*row) if row else None


def cutoff_in(database: sqlite3.Connection, scan: Scan) -> Cutoff | None:
    """The result is None unless the log belongs to a forgotten session, under whatever name it has now."""
    agent, session_id, parent, *_ = scan.history.session
    if known := cutoff_of(database, scan.job.log.key):
        return known
    own = cutoff_of(database, agent, session_id)
    if own and (parent or not scan.history.is_helper):
        return own
    leader = own or (cutoff_of(database, agent, parent) if parent else None)
    if leader and parent:
        note(database, (agent, session_id), Cutoff(0, leader.time))
    return leader and Cutoff(0, leader.time)  # This is a new sub-agent.


def without_forgotten(database: sqlite3.Connection, alerts: list[Alert], cutoff: Cutoff | None) -> list[Alert]:
    """A fork's log repeats the calls of the session that it came from, so an alert is known by its id too."""
    later = (alert for alert in alerts if not cutoff or cutoff.is_passed_by(alert))
    return [alert for alert in later if not cutoff_of(database, alert.id)]


def save_position(database: sqlite3.Connection, scan: Scan, cutoff: Cutoff) -> None:
    job = scan.job
    note(database, (job.log.key,), cutoff, job.stamp if scan.finished else "")
    database.execute("REPLACE INTO own_positions VALUES (?, ?, ?)", (job.log.key, job.fingerprint, scan.state))


def saved_state(database: sqlite3.Connection, job: Job, trust_stamp: bool) -> str | None:
    """Where this process had come to in a forgotten log, if anywhere. None if the log holds nothing new."""
    is_unchanged = "SELECT 1 FROM forgotten WHERE hash = ? AND stamp = ?"
    if trust_stamp and database.execute(is_unchanged, (make_id(job.log.key), make_id(job.stamp))).fetchone():
        return None
    own = "SELECT state FROM own_positions WHERE key = ? AND fingerprint = ?"
    (state,) = database.execute(own, (job.log.key, job.fingerprint)).fetchone() or ("",)
    return str(state)
