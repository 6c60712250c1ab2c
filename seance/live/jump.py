"""Finding the agent that the user means, and going to its pane."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seance.errors import UserError
from seance.live.rows import AgentRow
from seance.paths import abbreviate, make_state_folder, replace_file, state_folder
from seance.sessions.ids import names_session
from seance.terminals import Pane, Selected, panes_of

_SHORTEST_SESSION_PREFIX = 4
_VISITED = "visited"  # a file in the state folder, with a line for each wait that this round of jumps has been to
_ROUND_LAPSES = 120.0  # After this long without a jump, the most urgent agent comes first again.


def choose(rows: list[AgentRow], name: str, kind: str = "agent") -> AgentRow:
    """The one agent with this pid, pane, client, project, title or session, or else this branch or worktree."""
    found = [row for row in rows if _is_named(row, name)] or [row for row in rows if name in _checkout_names(row)]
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


def describe(row: AgentRow) -> str:
    return f"{row.agent} in {abbreviate(row.cwd)}"


def jump_to_next(rows: list[AgentRow]) -> str:
    """Go to each agent that needs the user in turn, in the rows' order. One that cannot be reached is passed over."""
    if not (waiting := [row for row in rows if row.needs_user]):
        raise UserError("No agent is waiting for you.")
    visited, errors = _visited(), []
    for row in sorted(waiting, key=lambda row: visited.get(_wait_id(row), -1)):
        try:
            outcome = jump_to(row)
        except UserError as error:
            errors.append(error)
            continue
        earlier = [wait for wait in visited if wait != _wait_id(row)]
        with suppress(OSError):
            replace_file(f"{make_state_folder()}/{_VISITED}", "\n".join([*earlier, _wait_id(row)]), durable=False)
        return outcome
    raise errors[0]


def jump_to(row: AgentRow) -> str:
    """Returns what came of it, in words."""
    if not (panes := panes_of(dict(row.pane_variables))):
        raise UserError(f"{describe(row)} is in no Séance or tmux pane that is known.")
    if (selected := focus(panes)) is None:
        raise UserError(f"Cannot go to pane {row.pane} of {describe(row)}: it is closed, or its terminal is silent.")
    where = f"{describe(row)}, in pane {row.pane}."
    return f"Selected {where} {selected.obstacle}" if selected.obstacle else f"Went to {where}"


def focus(panes: Sequence[Pane]) -> Selected | None:
    """Work outwards, since tmux may run inside Séance. It may also have outlived that pane, and be shown elsewhere."""
    selected = panes[0].focus()
    if selected and selected.has_terminal and panes[1:]:
        return focus(panes[1:]) or selected
    return selected


def _wait_id(row: AgentRow) -> str:
    """It leaves out `since`, which without the service is worked out afresh by each command."""
    return ascii((row.agent, row.pid, row.session_id, row.state.value))


def _visited() -> dict[str, int]:
    """Each wait with its place in the order of visits."""
    path = Path(state_folder(), _VISITED)
    with suppress(OSError):
        if time.time() - path.stat().st_mtime < _ROUND_LAPSES:
            return {wait: place for place, wait in enumerate(path.read_text(errors="replace").splitlines())}
    return {}


def _checkout_names(row: AgentRow) -> set[str]:
    """The worktree and its branch. Git's files are read, because git could run what the project configures."""
    names = {row.branch}  # Only some logs name it.
    with suppress(OSError, StopIteration):
        git = next(filter(Path.exists, (folder / ".git" for folder in (Path(row.cwd), *Path(row.cwd).parents))))
        names.add(git.parent.name)
        if git.is_file():
            git = git.parent / git.read_text(errors="replace").strip().removeprefix("gitdir: ")
        if (head := git / "HEAD").is_file():
            names.add(head.read_text(errors="replace").strip().removeprefix("ref: refs/heads/"))
    return names - {""}


def _is_named(row: AgentRow, name: str) -> bool:
    names = {str(row.pid), row.pane, row.agent, os.path.basename(row.cwd), row.title, f"{row.agent}:{row.session_id}"}
    is_pin = name.startswith(f"{row.agent}:") and names_session(name.partition(":")[2], row.session_id)
    is_session = len(name) >= _SHORTEST_SESSION_PREFIX and row.session_id.startswith(name)
    is_path = ("/" in name or name == ".") and os.path.realpath(os.path.expanduser(name)) == os.path.realpath(row.cwd)
    return name in names - {""} or is_session or is_pin or is_path
