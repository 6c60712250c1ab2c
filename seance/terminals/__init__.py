"""The terminals that agents run in, behind one interface."""

from collections.abc import Mapping

from seance.terminals.base import Pane, Selected
from seance.terminals.seance import SeancePane
from seance.terminals.tmux import TmuxPane

__all__ = ["Pane", "SeancePane", "Selected", "TmuxPane", "panes_of", "terminal_variables"]


def panes_of(variables: Mapping[str, str]) -> tuple[Pane, ...]:
    """The panes that a process's environment names, innermost first: tmux can run inside Séance."""
    return tuple(filter(None, (kind.from_variables(variables) for kind in (TmuxPane, SeancePane))))


def terminal_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """The part of an environment that tells of its panes. The rest may hold secrets."""
    names = ("TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "PATH")
    return {name: value for name, value in variables.items() if name in names or name.startswith("SEANCE_")}
