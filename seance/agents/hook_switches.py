"""The keys in a client's JSON settings that turn its hooks off."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from seance.agents.fields import listed, mapping, parse_json
from seance.paths import abbreviate
from seance.text.json_comments import without_comments


class Layers(NamedTuple):
    """A client's settings files, the strongest first. A key may have dots."""

    managed: Sequence[str]  # the administrator's, which come before the user's
    own: Sequence[str]
    allow_comments: bool = True

    def switch(self, key: str, off: bool = True) -> list[str]:
        """A sentence with the remedy, if the first file that has the key gives it the value `off`."""
        path, value = next(self._values(key), ("", None))
        return [self._finding(key, path, "it")] if value is off else []

    def listing(self, key: str, command: str) -> list[str]:
        """A sentence with the remedy for each file whose list of disabled hooks has this command."""
        return [
            self._finding(key, path, "our command") for path, value in self._values(key) if command in listed(value)
        ]

    def read(self, path: str) -> object:
        """The result is None if the client would get nothing from the file."""
        with suppress(OSError, ValueError):
            if os.path.isfile(path):
                with open(path, encoding="utf-8-sig") as file:
                    return parse_json(without_comments(file.read()) if self.allow_comments else file.read())
        return None

    def _values(self, key: str) -> Iterator[tuple[str, object]]:
        for path in (*self.managed, *self.own):
            value = self.read(path)
            for name in key.split("."):
                value = mapping(value).get(name)
            if value is not None:
                yield path, value

    def _finding(self, key: str, path: str, what: str) -> str:
        remedy = "Ask your administrator to remove" if path in self.managed else "Remove"
        return f"`{key}` in {abbreviate(path)} turns our hooks off. {remedy} {what}."
