"""The terminals that agents run in, behind one interface."""

from collections.abc import Mapping

from seance.terminals.base import Pane
from seance.terminals.seance import SeancePane
from seance.terminals.tmux import TmuxPane

__all__ = ["Pane", "SeancePane", "TmuxPane", "panes_of"]


def panes_of(variables: Mapping[str, str]) -> tuple[Pane, ...]:
    """The panes that a process's environment names, innermost first: tmux can run inside Séance."""
    return tuple(filter(None, (kind.from_variables(variables) for kind in (TmuxPane, SeancePane))))
