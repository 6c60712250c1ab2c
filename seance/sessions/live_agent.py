"""One running agent, as `status`, `top` and `doctor` show it."""

from typing import NamedTuple

from seance.events import State


class LiveAgent(NamedTuple):
    agent: str
    pid: int | None  # None when several processes could be the one
    cwd: str
    state: State = State.IDLE
    since: float | None = None
    tool: str = ""
    note: str = ""
    session_id: str = ""
    log: str = ""
    decided_by: str = ""
