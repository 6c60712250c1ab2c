"""What every kind of pane can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

from seance.events import Screen


class Selected(NamedTuple):
    """A pane has been made the current one. That alone does not put it in front of the user."""

    obstacle: str = ""  # a sentence on what may still hide it
    has_terminal: bool = True


class Pane(ABC):
    """A hung or vanished terminal costs each call a bounded wait. It then returns False or None, and never raises."""

    terminal: ClassVar[str]

    @classmethod
    @abstractmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self | None:
        """The pane that a process with this environment runs in."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The terminal's own id for the pane."""

    @property
    @abstractmethod
    def server(self) -> str:
        """The terminal's socket. Panes that share it hang together."""

    @abstractmethod
    def is_named_by(self, target: str, variables: Mapping[str, str]) -> bool:
        """Whether input for `target` comes here, from a process with this environment. An empty one is the default."""

    @abstractmethod
    def read_screen(self, with_styles: bool = False) -> Screen | None:
        """What the pane shows, and its title and styles where the terminal tells."""

    @abstractmethod
    def obstacle_to_typing(self, tty: str) -> str:
        """A sentence on why a key would not reach the program on this terminal device, and it alone."""

    @abstractmethod
    def press(self, key: str) -> None:
        """One character, or `enter`, `escape`, `tab`, `backspace` or an arrow. Only the screen tells if it arrived."""

    @abstractmethod
    def type(self, text: str) -> None:
        """The text must hold no control character."""

    @abstractmethod
    def notify(self, title: str, body: str) -> bool: ...

    @abstractmethod
    def withdraw(self) -> None:
        """Take back whatever `notify` has left showing."""

    @abstractmethod
    def focus(self) -> Selected | None: ...

    @abstractmethod
    def is_focused(self) -> bool:
        """Whether the user is looking at this pane. It is False when that cannot be known."""
