"""What only the running agents show, and no log does: their waits, the sessions of each launch, and their deaths."""

from typing import NamedTuple

from seance.store import Store, limits

_PHASES_KEPT_FOR, _STAYS_KEPT_FOR = 2 * 86400, 30 * 86400
_DEAD_KEPT = 50
_IS_OF_LAUNCH = "pid = ?1 AND abs(launched - ?2) < 2"  # Two processes can differ a little over when a third began.


class LivePhase(NamedTuple):
    """A time of waiting or of running. Each process that follows the agents stores its own, so two may overlap."""

    agent: str
    session_id: str  # empty until the agent has one
    cwd: str
    pid: int
    phase: str
    started: float
    seen: float  # It is known to have lasted until then.
    ended: float | None  # It is known to have been over by then.


class Stay(NamedTuple):
    """One launch's time in one session."""

    agent: str
    session_id: str
    cwd: str
    pid: int
    launched: float
    joined: float
    seen: float  # It is known to have been there until then.


class DeadAgent(NamedTuple):
    agent: str
    session_id: str
    cwd: str
    pid: int  # 0 if it has a session, since one session has one row
    seen: float
    row: str  # `AgentRow`, as JSON


def keep_phase(store: Store, phase: LivePhase) -> None:
    if _is_admitted(store, phase):
        _keep(store, "live_phases", (phase.pid, phase.session_id, phase.phase, phase.started), phase)


def end_phases(store: Store, pid: int, moment: float) -> None:
    """End those of an agent that were left open, as by a follower that was killed."""
    query = "UPDATE live_phases SET ended = max(seen, ?2) WHERE pid = ?1 AND ended IS NULL AND started <= ?2"
    store.write(("live_phases", pid, moment), query, pid, moment)


def keep_stay(store: Store, stay: Stay) -> None:
    if _is_admitted(store, stay):
        _keep(store, "stays", (stay.pid, stay.session_id), stay)


def stays_of_launch(store: Store, pid: int, launched: float) -> list[Stay]:
    """A session that another launch has taken up since is left out."""
    query = f"""
        SELECT {", ".join(Stay._fields)} FROM stays s WHERE {_IS_OF_LAUNCH} AND NOT EXISTS (
            SELECT 1 FROM stays later WHERE (agent, session_id) = (s.agent, s.session_id) AND joined > s.seen
        )"""
    return list(map(Stay._make, store.rows(query, pid, launched)))


def drop_old(store: Store, now: float) -> None:
    for table, kept_for in (("live_phases", _PHASES_KEPT_FOR), ("stays", _STAYS_KEPT_FOR)):
        store.write(table, f"DELETE FROM {table} WHERE seen < ?", now - kept_for)


def dead_agents(store: Store) -> list[str]:
    return [row for (row,) in store.rows("SELECT row FROM dead_agents")]


def keep_dead_agent(store: Store, dead: DeadAgent) -> None:
    with store.connection() as database:
        dead = dead._replace(row=limits.admit_dead_agent(database, (dead.agent, dead.session_id), dead.cwd, dead.row))
    _keep(store, "dead_agents", (dead.agent, dead.session_id, dead.pid), dead)
    surplus = "SELECT rowid FROM dead_agents ORDER BY seen DESC LIMIT -1 OFFSET ?"
    store.write("dead_agents", f"DELETE FROM dead_agents WHERE rowid IN ({surplus})", _DEAD_KEPT)


def drop_dead_agent(store: Store, agent: str, session_id: str, pid: int) -> None:
    key = agent, session_id, pid
    store.write(("dead_agents", key), "DELETE FROM dead_agents WHERE (agent, session_id, pid) = (?, ?, ?)", *key)


def _is_admitted(store: Store, row: LivePhase | Stay) -> bool:
    with store.connection() as database:
        return limits.admits_session(database, (row.agent, row.session_id), row.cwd)


def _keep(store: Store, table: str, key: object, row: LivePhase | Stay | DeadAgent) -> None:
    columns, values = ", ".join(row._fields), ", ".join("?" * len(row))
    store.write((table, key), f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({values})", *row)
