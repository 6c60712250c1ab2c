"""What every kind of pane can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

from seance.events import Screen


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
    def read_screen(self) -> Screen | None:
        """The bottom of the pane, and its title where the terminal tells."""

    @abstractmethod
    def notify(self, title: str, body: str) -> bool: ...

    @abstractmethod
    def withdraw(self) -> None:
        """Take back whatever `notify` has left showing."""

    @abstractmethod
    def focus(self) -> bool: ...

    @abstractmethod
    def is_focused(self) -> bool:
        """Whether the user is looking at this pane. It is False when that cannot be known."""
