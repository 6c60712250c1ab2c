"""Finding the agent that the user means, and going to its pane."""

import os
from collections.abc import Sequence

from seance.errors import UserError
from seance.paths import abbreviate
from seance.sessions.live import AgentRow
from seance.terminals import Pane, panes_of

_SHORTEST_SESSION_PREFIX = 4


def choose(rows: list[AgentRow], name: str, kind: str = "agent") -> AgentRow:
    """The one agent with this pid, pane, client, project, title or session."""
    found = [row for row in rows if _is_named(row, name)]
    if not found:
        raise UserError(f"No {kind} matches {name!r}. Run seance-monitor status to see them.")
    return only([row for row in found if not row.is_gone] or found)


def only(rows: list[AgentRow]) -> AgentRow:
    if not rows:
        raise UserError("No agent is running.")
    if len(rows) > 1:
        choices = "; ".join(f"{row.pid or row.session_id} is {describe(row)}" for row in rows)
        raise UserError(f"More than one agent could be meant. Name one by its pid: {choices}.")
    return rows[0]


def longest_waiting(rows: list[AgentRow]) -> AgentRow:
    """An agent that can be gone to comes before one that cannot, so that a key binding never sticks."""
    if not (waiting := [row for row in rows if row.needs_user]):
        raise UserError("No agent is waiting for you.")
    return min(waiting, key=lambda row: (not row.pane, row.is_gone, row.since or 0))


def describe(row: AgentRow) -> str:
    return f"{row.agent} in {abbreviate(row.cwd)}"


def jump_to(row: AgentRow) -> None:
    if not (panes := panes_of(dict(row.pane_variables))):
        raise UserError(f"{describe(row)} is in no Séance or tmux pane that is known.")
    if not focus(panes):
        raise UserError(f"Cannot go to pane {row.pane} of {describe(row)}: it is closed, or its terminal is silent.")


def focus(panes: Sequence[Pane]) -> bool:
    """Focus every pane, since tmux may run inside Séance. The result is that of the innermost."""
    innermost, *_ = [pane.focus() for pane in panes]
    return innermost


def _is_named(row: AgentRow, name: str) -> bool:
    names = {str(row.pid), row.pane, row.agent, os.path.basename(row.cwd), row.title, f"{row.agent}:{row.session_id}"}
    is_session = len(name) >= _SHORTEST_SESSION_PREFIX and row.session_id.startswith(name)
    is_path = ("/" in name or name == ".") and os.path.realpath(os.path.expanduser(name)) == os.path.realpath(row.cwd)
    return name in names - {""} or is_session or is_path
