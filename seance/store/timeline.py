"""What the timeline asks of the store. Each query reads only the sessions that have been active since a time."""

from collections.abc import Iterator
from typing import NamedTuple

from seance.store import Store
from seance.store.live import LivePhase, Stay

_OWN_LOGS = "sessions s CROSS JOIN logs ON logs.session = s.id AND NOT logs.is_helper"
_FIRST_LINE_OF_THE_TURN_AT = """coalesce((
    SELECT first_line FROM turns WHERE turns.log = logs.id AND turns.started <= {} ORDER BY first_line DESC LIMIT 1
), 0)"""
_STEPS_SINCE = f"""
    FROM {_OWN_LOGS} CROSS JOIN steps ON log = logs.id AND line >= {_FIRST_LINE_OF_THE_TURN_AT.format("?3")}
    WHERE s.agent = ?1 AND s.session_id = ?2 AND time > ?3"""


class LoggedPhase(NamedTuple):
    agent: str
    session_id: str
    cwd: str
    log: int
    log_end: float  # the time of the log's last record
    line: int
    started: float
    phase: str


def logged_phases(store: Store, since: float) -> Iterator[LoggedPhase]:
    """Log by log and in order, from the turn that was the latest at `since`."""
    query = f"""
        SELECT s.agent, s.session_id, s.cwd, logs.id,
            coalesce((SELECT latest FROM turns WHERE log = logs.id ORDER BY first_line DESC LIMIT 1), 0),
            line, phases.started, phase
        FROM {_OWN_LOGS} CROSS JOIN phases ON log = logs.id AND line >= {_FIRST_LINE_OF_THE_TURN_AT.format("?1")}
        WHERE last_active >= ?1 ORDER BY logs.id, line, phases.rowid"""
    return map(LoggedPhase._make, store.rows(query, since))


def live_phases(store: Store, since: float) -> list[LivePhase]:
    query = f"SELECT {', '.join(LivePhase._fields)} FROM live_phases WHERE ended IS NULL OR ended >= ?"
    return list(map(LivePhase._make, store.rows(query, since)))


def stays(store: Store, agent: str, session_id: str) -> list[Stay]:
    query = f"SELECT {', '.join(Stay._fields)} FROM stays WHERE agent = ? AND session_id = ?"
    return list(map(Stay._make, store.rows(query, agent, session_id)))


def next_step_time(store: Store, agent: str, session_id: str, after: float) -> float | None:
    ((time,),) = store.rows(f"SELECT min(time) {_STEPS_SINCE}", agent, session_id, after)
    return None if time is None else float(time)


def failed_tests(store: Store, agent: str, session_id: str, since: float, limit: int) -> list[tuple[float, str]]:
    """The time and command of the latest runs."""
    query = f"SELECT DISTINCT time, text {_STEPS_SINCE} AND tests = 'failed' ORDER BY time DESC LIMIT ?4"
    return list(store.rows(query, agent, session_id, since, limit))


def session_title(store: Store, agent: str, session_id: str) -> str:
    titles = store.rows("SELECT title FROM sessions WHERE agent = ? AND session_id = ?", agent, session_id)
    return "".join(title for (title,) in titles)
