"""What a kind of settings file provides, so that it can be edited without being written anew."""

from typing import Protocol

from seance.agents.fields import Record

Keys = tuple[str | int, ...]  # the way from the top of a document to one value


class Syntax(Protocol):
    """Each edit returns the new text, in which all else is as it was. Text that does not parse raises ValueError."""

    empty: str  # a document with no settings

    def parse(self, text: str) -> object: ...

    def append(self, text: str, keys: tuple[str, ...], item: Record) -> str:
        """Add to the end of a list. The list and the tables above it are made if they are missing."""

    def replace(self, text: str, keys: Keys, value: str | int) -> str: ...

    def delete(self, text: str, keys: Keys) -> str:
        """Take out a key or an item, with the space that `append` put around it."""


def line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def nested(keys: tuple[str, ...], value: object) -> object:
    """The tables that hold `value` at these keys."""
    return {keys[0]: nested(keys[1:], value)} if keys else value
