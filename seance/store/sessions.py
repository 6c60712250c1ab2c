"""Reading the sessions that the store remembers."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from seance.store import Store
from seance.store.erasing import stored_checkouts
from seance.store.rows import SessionRow
from seance.store.schema import StoreError
from seance.worktrees import Worktree

_Session = TypeVar("_Session")
SESSION_COLUMNS = ", ".join(f"s.{field}" for field in SessionRow._fields)


def sessions_named(store: Store, agent: str, session_id: str, in_part: bool = False) -> list[SessionRow]:
    """`in_part` lets the id be either end of a session's, and leaves sub-agents out."""
    either_end = "?2 IN (substr(session_id, 1, length(?2)), substr(session_id, -length(?2))) AND parent = ''"
    query = (
        f"SELECT {SESSION_COLUMNS} FROM sessions s WHERE agent = ?1 AND {either_end if in_part else 'session_id = ?2'}"
    )
    return list(map(SessionRow._make, store.rows(query, agent, session_id)))


def parent_session(store: Store, session: SessionRow) -> SessionRow | None:
    return next(iter(sessions_named(store, session.agent, session.parent)), None) if session.parent else None


def topmost(session: _Session, parent_of: Callable[[_Session], _Session | None]) -> _Session:
    """The session that a sub-agent works for, however deeply it is nested."""
    seen = set()  # Damaged logs could name each other as parents.
    while session not in seen and (parent := parent_of(session)):
        seen.add(session)
        session = parent
    return session


def count_sessions(store: Store) -> int:
    ((sessions,),) = store.rows("SELECT count(*) FROM sessions WHERE parent = ''")
    return int(sessions)


def session_ids(store: Store) -> list[str]:
    return [session_id for (session_id,) in store.rows("SELECT session_id FROM sessions")]


def own_log_keys(store: Store, session: SessionRow) -> list[str]:
    """Its sub-agents' logs are left out."""
    query = "SELECT key FROM logs WHERE agent = ? AND session_id = ? AND NOT is_helper"
    return [key for (key,) in store.rows(query, session.agent, session.session_id)]


def count_steps(store: Store, session: SessionRow) -> int:
    query = "SELECT total(steps) FROM logs WHERE agent = ? AND session_id = ?"
    ((steps,),) = store.rows(query, session.agent, session.session_id)
    return int(steps)


def fork_keys(store: Store, agent: str, session_id: str) -> list[str]:
    """The logs that hold an alert of this session. If it has none of its own, they are forks."""
    query = "SELECT key FROM logs WHERE id IN (SELECT log_id FROM alerts WHERE session_id = ? AND +agent = ?)"
    return [key for (key,) in store.rows(query, session_id, agent)]


def main_log_keys(store: Store) -> dict[tuple[str, str], str]:
    """Each session's own log, by client and session id. A sub-agent's lies below it, so it has a longer path."""
    rows = store.rows("SELECT agent, session_id, key FROM logs ORDER BY steps > 0, length(key) DESC")
    return {(agent, session_id): key for agent, session_id, key in rows}


def remembered_checkouts() -> list[Worktree]:
    """There are none if the store cannot be read. Whatever uses it next reports the problem."""
    with suppress(StoreError), Store.existing() as store, store.connection() as database:
        return stored_checkouts(database)
    return []


def is_recapped(store: Store, turn: int) -> bool:
    return any(list(store.rows("SELECT 1 FROM recapped WHERE turn = ?", turn)))


def note_recapped(store: Store, turns: list[int]) -> None:
    list(store.rows("INSERT OR IGNORE INTO recapped SELECT value FROM json_each(?)", json.dumps(turns)))
