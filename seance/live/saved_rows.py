"""Rows as text: for the store, where a dead agent's stays until it is dismissed or resumed, and for the socket."""

import json
import time
from collections.abc import Iterable
from typing import Any

import msgspec

from seance.live.rows import AgentRow
from seance.sessions.past import Phase
from seance.store import Store
from seance.store.live import DeadAgent, LivePhase, dead_agents, drop_dead_agent, keep_dead_agent, keep_phase


def rows_to_text(rows: Iterable[AgentRow]) -> str:
    return json.dumps([row._asdict() for row in rows])  # msgspec refuses a log's path that is not UTF-8.


def rows_from_text(text: str) -> list[AgentRow]:
    return list(map(_row_from, json.loads(text)))


def dead_rows(store: Store) -> list[AgentRow]:
    return [_row_from(json.loads(text)) for text in dead_agents(store)]


def keep_dead(store: Store, row: AgentRow) -> None:
    text = json.dumps(row._asdict())
    keep_dead_agent(store, DeadAgent(row.agent, row.session_id, row.cwd, _pid_in_key(row), row.since or 0.0, text))


def forget_dead(store: Store, rows: Iterable[AgentRow]) -> None:
    """Each has waited for the user until now, and the timeline keeps that."""
    for row in rows:
        if died := row.since:
            wait = LivePhase(row.agent, row.session_id, row.cwd, row.pid or 0, Phase.WAITING, died, died, time.time())
            keep_phase(store, wait)
        drop_dead_agent(store, row.agent, row.session_id, _pid_in_key(row))


def _pid_in_key(row: AgentRow) -> int:
    return 0 if row.session_id else row.pid or 0


def _row_from(fields: dict[str, Any]) -> AgentRow:
    """Another version may have written the fields, so one that is unknown here is left out."""
    known = AgentRow(**{name: fields[name] for name in AgentRow._fields if name in fields})
    return msgspec.convert(tuple(known), AgentRow)
