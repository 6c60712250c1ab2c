"""`wait`: blocking until one agent's turn ends or it needs input."""

from collections.abc import Collection, Iterator
from enum import IntEnum
from itertools import chain

from seance.events import State
from seance.linux.processes import own_ancestors
from seance.live.jump import choose, only
from seance.live.rows import AgentRow, row_of
from seance.service.queries import Moment


class Result(IntEnum):
    """The values are exit codes. 1 and 2 are those of errors, and 124 is what `timeout` uses."""

    COMPLETED = 0
    INPUT = 3
    ASKED = 4
    FAILED = 5
    INTERRUPTED = 6
    DIED = 7
    EXITED = 8
    UNVERIFIED = 9
    TIMEOUT = 124


_FINAL = (Result.DIED, Result.EXITED)


def wait_for(
    moments: Iterator[Moment], name: str | None, wanted: Collection[Result], skip_present: bool
) -> tuple[Result, AgentRow]:
    """Wait for a wanted result, or for the agent to go. If `moments` runs out, that is a timeout."""
    first = next(moments)
    ancestors = {process.pid for process in own_ancestors()}  # An agent that runs `wait` does not mean itself.
    others = [row for row in first.overview.rows if not row.is_gone and row.pid not in ancestors]
    row = choose(first.overview.rows, name) if name else only(others)
    for moment in chain([first], moments):
        ended = [row_of(agent)._replace(is_gone=True) for agent, _ in moment.changes if agent.ended]
        if not (latest := next((other for other in (*ended, *moment.overview.rows) if _is_same(other, row)), None)):
            return Result.EXITED, row
        row = latest
        news = (
            change.status for agent, change in moment.changes if moment is not first and _is_same(row_of(agent), row)
        )
        has_changed = any(status.ended or status.state is State.NEEDS_INPUT for status in news)
        result = _result_of(row) if has_changed or not skip_present else None
        if result is not None and result in (*wanted, *_FINAL):
            return result, row
        if row.is_gone:
            return Result.DIED if _result_of(row) is Result.DIED else Result.EXITED, row
    return Result.TIMEOUT, row


def _result_of(row: AgentRow) -> Result | None:
    if row.state is State.NEEDS_INPUT:
        return Result.INPUT
    return Result[row.ending.name] if row.ending else None


def _is_same(one: AgentRow, other: AgentRow) -> bool:
    """A pid outlasts `/clear`, and a session stands in where the pid is in doubt."""
    has_both_pids = one.pid is not None and other.pid is not None
    return one.agent == other.agent and (one.pid == other.pid if has_both_pids else one.log == other.log)
