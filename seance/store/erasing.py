"""Choosing sessions, and deleting what the store holds of them. The caller holds a transaction open."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from seance.store import forgotten
from seance.store.forgotten import Cutoff
from seance.store.history import delete_history
from seance.store.scrubbing import request_scrub
from seance.worktrees import Project, Worktree

Name = tuple[str, str]  # a client and its session's id, which is empty for an agent that never had one

SNAPSHOTS_ERASED = "snapshots erased"  # This bookmark is set until their content has been deleted too.
_LIVE_TABLES = ("live_phases", "stays", "dead_agents", "answers")
IS_NAMED = "agent = ? AND session_id = ?"
_FOLDERS = " UNION ".join(f"SELECT agent, session_id, cwd FROM {table}" for table in ("logs", "alerts", *_LIVE_TABLES))
_LATER_FOLDERS = """
    SELECT agent, session_id, json_extract(work, '$.project') FROM turns JOIN logs ON logs.id = log
    UNION SELECT agent, session_id, path FROM steps JOIN logs ON logs.id = log WHERE kind = 'change'"""
_LAST_SIGNS = f"""
    SELECT agent, session_id, last_active AS time FROM sessions
    UNION ALL SELECT agent, session_id, written FROM logs WHERE session IS NULL
    UNION ALL SELECT agent, session_id, time FROM alerts
    {" ".join(f"UNION ALL SELECT agent, session_id, seen FROM {table}" for table in _LIVE_TABLES)}"""
_LAST_LINE = """max(
    iif(json_valid(state), coalesce(json_extract(state, '$.checkpoint[0][1]'), 0), 0),
    (SELECT coalesce(max(line), 0) FROM alerts WHERE log_id = logs.id AND in_log)
)"""


class LogPresence(NamedTuple):
    key: str
    agent: str
    session_id: str
    gone_at: float | None  # when it was first missed


class Holdings(NamedTuple):
    """What the store has of one session."""

    agent: str
    session_id: str
    cwd: str
    title: str
    turns: int
    alerts: int
    logs: list[str]  # their keys


def stored_checkouts(database: sqlite3.Connection) -> list[Worktree]:
    """Every worktree that a stored session has worked in, those that were removed among them."""
    query = "SELECT DISTINCT worktree, repository FROM sessions WHERE repository != ''"
    return list(map(Worktree._make, database.execute(query)))


def in_folder(folder: str, database: sqlite3.Connection | None = None) -> Callable[[str], bool]:
    """A test for the paths in a project, by either of its names. The store knows its removed worktrees too."""
    remembered = stored_checkouts(database) if database else []
    projects = [Project.at(name, remembered) for name in {folder, os.path.realpath(folder)}]
    return lambda path: any(project.holds(path or "/") for project in projects)  # Some logs name no folder.


def working_in(database: sqlite3.Connection, folder: str) -> set[Name]:
    """The sessions that began in a project, moved into it, or changed a file there."""
    holds, rows = in_folder(folder, database), database.execute(f"{_FOLDERS} UNION {_LATER_FOLDERS}")
    return {(agent, session_id) for agent, session_id, path in rows if holds(path)}


def last_active_before(database: sqlite3.Connection, moment: float) -> set[Name]:
    query = f"SELECT agent, session_id FROM ({_LAST_SIGNS}) GROUP BY agent, session_id HAVING max(time) < ?"
    return set(database.execute(query, (moment,)))


def ids_of(database: sqlite3.Connection, agent: str) -> set[str]:
    return {session_id for client, session_id, _ in database.execute(_FOLDERS) if client == agent}


def with_subagents(database: sqlite3.Connection, names: Iterable[Name]) -> set[Name]:
    """These sessions, and the sub-agents that worked for them, however deep."""
    query = """
        WITH RECURSIVE team (agent, session_id) AS (
            SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)
            UNION SELECT logs.agent, logs.session_id FROM logs JOIN team USING (agent)
            WHERE parent = team.session_id AND parent != ''
        ) SELECT * FROM team"""
    return set(database.execute(query, (json.dumps(list(names)),)))


def holdings(database: sqlite3.Connection, name: Name) -> Holdings:
    def column(query: str) -> list[str]:
        return [value for (value,) in database.execute(query, name)]

    turns = column(f"SELECT id FROM turns WHERE log IN (SELECT id FROM logs WHERE {IS_NAMED})")
    alerts = column(f"SELECT DISTINCT id FROM alerts WHERE +{IS_NAMED}")
    cwd = max(column(f"SELECT cwd FROM logs WHERE {IS_NAMED}"), default="")
    title = "".join(column(f"SELECT title FROM sessions WHERE {IS_NAMED}"))
    return Holdings(*name, cwd, title, len(turns), len(alerts), column(f"SELECT key FROM logs WHERE {IS_NAMED}"))


def erase_history(database: sqlite3.Connection, names: Collection[Name]) -> None:
    """Alerts stay, and so does a dead agent's row."""
    changes = database.total_changes
    for name in names:
        for (log,) in database.execute(f"SELECT id FROM logs WHERE {IS_NAMED} AND session NOTNULL", name).fetchall():
            delete_history(database, log)
        for table in ("live_phases", "stays", "answers", "settled_turns"):
            database.execute(f"DELETE FROM {table} WHERE {IS_NAMED}", name)
        if database.execute(f"DELETE FROM snapshots WHERE {IS_NAMED}", name).rowcount:
            database.execute("INSERT OR REPLACE INTO marks VALUES (?, 'yes')", (SNAPSHOTS_ERASED,))
    if database.total_changes != changes:
        request_scrub(database)


def forget(database: sqlite3.Connection, names: Collection[Name]) -> None:
    """Delete all that is known of these sessions, and note enough that their logs are not stored again."""
    for name in (name for name in names if name[1]):
        _note_forgotten(database, name)
    erase_history(database, names)
    for name in names:
        _forget_alerts(database, name)
        for table in ("logs", "dead_agents"):
            database.execute(f"DELETE FROM {table} WHERE {IS_NAMED}", name)
    request_scrub(database)


def _note_forgotten(database: sqlite3.Connection, name: Name) -> None:
    latest = f"SELECT coalesce(max(time), 0) FROM ({_LAST_SIGNS}) WHERE +{IS_NAMED}"
    moment = max(time.time(), *database.execute(latest, name).fetchone())  # A log's clock may be ahead of ours.
    own = forgotten.cutoff_of(database, *name) or Cutoff(0, moment)
    query = f"SELECT key, stamp, {_LAST_LINE} FROM logs WHERE {IS_NAMED} ORDER BY is_helper DESC, written"
    for key, stamp, line in database.execute(query, name).fetchall():
        own = Cutoff(max(line, (forgotten.cutoff_of(database, key) or Cutoff(0, 0)).line), moment)
        forgotten.note(database, (key,), own, stamp)
    forgotten.note(database, name, own._replace(time=moment))  # The last line is that of the session's own log.


def _forget_alerts(database: sqlite3.Connection, name: Name) -> None:
    """Another session's log may hold a copy of one, and these logs may hold copies of another session's."""
    own = "SELECT id FROM alerts WHERE +agent = ?1 AND session_id = ?2"
    ids = database.execute(f"{own} UNION SELECT logged_id FROM rulings WHERE id IN ({own}) AND logged_id != ''", name)
    for (alert_id,) in ids.fetchall():
        forgotten.note(database, (alert_id,), Cutoff(0, 0))
        for table in ("alerts", "acknowledged", "rulings", "sightings", "told_reviews", "overruled"):
            database.execute(f"DELETE FROM {table} WHERE id = ?", (alert_id,))
        # The row stays, or its number would be given again, and a listener that has passed it would miss that news.
        database.execute("UPDATE news SET id = 'forgotten ' || number WHERE id = ?", (alert_id,))
    database.execute(f"DELETE FROM alerts WHERE log_id IN (SELECT id FROM logs WHERE {IS_NAMED})", name)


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
