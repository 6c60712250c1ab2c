"""An agent's pill in Séance's sidebar."""

from typing import NamedTuple

from seance.events import State
from seance.terminals.seance import Reply, SeancePane
from seance.text import clean

_LABEL_BYTES = len("Running ") + 30  # A row of the sidebar shows about this much.


class Pill(NamedTuple):
    pane: SeancePane
    agent: str
    name: str
    suffix: str = ""  # for a second launch in one pane, which Séance's hooks cannot tell from the first

    @property
    def key(self) -> str:
        return f"{self.agent}-{self.pane.surface}{self.suffix}"

    def set(self, label: str | None) -> Reply:
        """A label of None clears it."""
        return self.pane.set_pill(self.key, self.name, label)


def pill_label(state: State, doing: str, may_be_waiting: bool) -> str:
    if may_be_waiting:
        return "May be waiting: pane too large"
    return (clean(doing, _LABEL_BYTES) if state is State.RUNNING else "") or state
