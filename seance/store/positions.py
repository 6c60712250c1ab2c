"""How far each log has been read, and what was not understood in it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from seance.agents.base import Log
from seance.store import Store, forgotten
from seance.store.jobs import RULES_VERSION, Job


def reading_marks(store: Store, keys: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The stamp and the fingerprint with which each of these logs was last read, if it was."""
    query = """
        SELECT key, stamp, fingerprint FROM logs WHERE key IN (SELECT value FROM json_each(?))
        UNION ALL SELECT key, '', fingerprint FROM own_positions"""
    return {key: (stamp, fingerprint) for key, stamp, fingerprint in store.rows(query, json.dumps(keys))}


def resumed(store: Store, job: Job, trust_stamp: bool = True) -> Job | None:
    """The job with its saved state, or None if there is nothing new to read."""
    query = """
        SELECT revision, fingerprint != ?2, iif(fingerprint = ?2 AND stamp = ?3 AND ?4, NULL, state)
        FROM logs WHERE key = ?1"""
    rows = list(store.rows(query, job.log.key, job.fingerprint, job.stamp, trust_stamp))
    revision, rules_changed, state = rows[0] if rows else (0, False, "")
    if state == "":
        with store.connection() as database:
            if cutoff := forgotten.cutoff_of(database, job.log.key):
                state = forgotten.saved_state(database, job, trust_stamp)
                job = job._replace(forgotten_lines=cutoff.line)
    if state is None:
        return None
    try:
        saved_offset = int(json.loads(state)["checkpoint"][0][0]) if state else 0
    except (ValueError, LookupError, TypeError):  # The position is damaged, so the log is read afresh.
        state, saved_offset = "", 0
    offset = 0 if rules_changed else saved_offset
    unread = job.size - offset if offset <= job.size else job.size
    return job._replace(state=state, revision=revision, unread_bytes=unread, rules_changed=bool(rules_changed))


def reading_state(store: Store, log: Log) -> dict[str, Any]:
    """What the last scan of a log saved. It is empty if there has been none by this version."""
    query = "SELECT state FROM logs WHERE key = ? AND state != '' AND CAST(fingerprint AS INTEGER) = ?"
    states = store.rows(query, log.key, RULES_VERSION)
    with store.connection():
        return next((json.loads(state) for (state,) in list(states)), {})


def not_understood(store: Store, key: str | None = None) -> Iterator[tuple[str, dict[str, int]]]:
    """For each log in scope, or for one, how much of what was not understood."""
    which = "id IN (SELECT id FROM scope) AND ?1 IS NULL" if key is None else "key = ?1"
    rows = store.rows(f"SELECT key, not_understood FROM logs WHERE not_understood != '' AND {which} ORDER BY key", key)
    with store.connection():
        yield from ((key, json.loads(counts)) for key, counts in rows)


def unread_logs(store: Store) -> list[tuple[str, str]]:
    """The logs of which nothing at all was understood, each with the chief cause."""
    rows = store.rows("SELECT key, not_understood FROM logs WHERE not_understood != '' AND NOT steps AND cwd = ''")
    with store.connection():
        return [(key, next(iter(json.loads(counts)))) for key, counts in rows]
