"""When each log went, and the end of a session's history `keep_days` after the last of its logs did."""

import sqlite3
from typing import NamedTuple

from seance.store.erasing import IS_NAMED, Name, erase_history


class LogPresence(NamedTuple):
    key: str
    agent: str
    session_id: str
    gone_at: float | None  # when it was first missed


def log_presences(database: sqlite3.Connection) -> list[LogPresence]:
    """Logs whose history has expired are left out."""
    query = "SELECT key, agent, session_id, gone_at FROM logs WHERE gone_at IS NOT 0"
    return list(map(LogPresence._make, database.execute(query)))


def note_gone(database: sqlite3.Connection, moments: dict[str, float | None]) -> None:
    """Note when each log was first missed, by its key. None is for a log that has come back."""
    database.executemany("UPDATE logs SET gone_at = ?2 WHERE key = ?1", moments.items())


def expire(database: sqlite3.Connection, names: list[Name]) -> None:
    """A log that has alerts keeps its name and nothing else. If it comes back, it is read afresh."""
    erase_history(database, names)
    database.executemany(f"DELETE FROM dead_agents WHERE {IS_NAMED}", names)
    database.executemany(f"DELETE FROM logs WHERE {IS_NAMED} AND id NOT IN (SELECT log_id FROM alerts)", names)
    database.executemany(f"UPDATE logs SET state = '', fingerprint = '', gone_at = 0 WHERE {IS_NAMED}", names)
