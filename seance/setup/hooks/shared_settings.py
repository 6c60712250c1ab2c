"""Our handlers among the user's own, in the text of a settings file: `hooks.<event>[group].hooks[handler]`."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from seance.agents.fields import Record, listed, mapping
from seance.editing.json_syntax import JsonSyntax
from seance.editing.syntax import Keys, Syntax
from seance.editing.toml_syntax import TomlSyntax
from seance.setup.hooks.launcher import is_entry


class Handler(NamedTuple):
    event: str
    group: int
    position: int
    fields: Record

    @property
    def keys(self) -> Keys:
        return ("hooks", self.event, self.group, "hooks", self.position)

    @property
    def is_ours(self) -> bool:
        return is_entry(self.fields.get("command"))

    def longer_timeout_in(self, groups: Mapping[str, Record]) -> int:
        """The timeout that our command counts on, if this entry gives it less. Otherwise 0."""
        given = self.fields.get("timeout")
        wanted: int = groups[self.event]["hooks"][0]["timeout"] if self.event in groups else 0
        return wanted if isinstance(given, int | float) and given < wanted else 0


class SettingsText:
    """Text that does not parse, has the wrong shape or cannot be edited safely raises ValueError."""

    def __init__(self, path: str, text: str) -> None:
        self._syntax: Syntax = TomlSyntax() if path.endswith(".toml") else JsonSyntax()
        self.filler = "" if text.strip() else self._syntax.empty  # what a blank file needs before it parses
        self.text = text + self.filler
        self._settings = self._parse(self.text)

    def ours(self) -> list[Handler]:
        return [handler for handler in _handlers(self._settings) if handler.is_ours]

    def theirs(self) -> list[Handler]:
        return [handler for handler in _handlers(self._settings) if not handler.is_ours]

    def empty_containers(self) -> list[tuple[str, ...]]:
        hooks = self._settings.get("hooks")
        if hooks == {}:
            return [("hooks",)]
        return [("hooks", event) for event, groups in mapping(hooks).items() if groups == []]

    def add(self, groups: Mapping[str, Record], command: str) -> None:
        """Append each group whose event has none of ours. One that is there keeps its place and the user's edits."""
        for handler in self.ours():
            if handler.fields["command"] != command:
                self._accept(self._syntax.replace(self.text, (*handler.keys, "command"), command))
            if timeout := handler.longer_timeout_in(groups):
                self._accept(self._syntax.replace(self.text, (*handler.keys, "timeout"), timeout))
        for event, group in groups.items():
            present = self._hooks().get(event, [])
            if not isinstance(present, list) or not all(isinstance(other, dict) for other in present):
                raise ValueError(f"`hooks.{event}` is not a list of hook groups")
            if all(handler.event != event for handler in self.ours()):
                self._accept(self._syntax.append(self.text, ("hooks", event), group))

    def remove(self, keep: Collection[tuple[str, ...]]) -> None:
        """Take out our handlers, and the containers that this empties, except those in `keep`."""
        for handler in reversed(self.ours()):
            keys, groups = handler.keys, self._hooks()[handler.event]
            if len(groups[handler.group]["hooks"]) == 1:
                keys = keys[:3]
                if len(groups) == 1 and keys[:2] not in keep:
                    keys = keys[:2] if len(self._hooks()) > 1 or keys[:1] in keep else keys[:1]
            self._accept(self._syntax.delete(self.text, keys))

    def _hooks(self) -> Record:
        return mapping(self._settings.get("hooks"))

    def _parse(self, text: str) -> Record:
        try:
            settings = self._syntax.parse(text)
        except RecursionError as error:
            raise ValueError("it is nested too deeply") from error
        except ValueError as error:
            raise ValueError(f"it does not parse: {error}") from error
        if not isinstance(settings, dict):
            raise ValueError("it does not hold an object")
        if not isinstance(settings.get("hooks", {}), dict):
            raise ValueError("`hooks` is not a table of events")
        return settings

    def _accept(self, text: str) -> None:
        """The parser, which shares no code with the edits, must find that only our part has changed."""
        try:
            settings = self._parse(text)
        except ValueError:
            settings = self._settings
        if settings == self._settings or _their_part(settings) != _their_part(self._settings):
            raise ValueError("its hooks are laid out in a way that cannot be edited safely")
        self.text, self._settings = text, settings


def _handlers(settings: Record) -> Iterator[Handler]:
    for event, groups in mapping(settings.get("hooks")).items():
        for number, group in enumerate(listed(groups)):
            for position, fields in enumerate(listed(mapping(group).get("hooks"))):
                yield Handler(event, number, position, mapping(fields))


def _their_part(settings: Record) -> Record:
    hooks = {
        event: [rest for group in groups for rest in _their_group(group)] if isinstance(groups, list) else groups
        for event, groups in mapping(settings.get("hooks")).items()
    }
    return settings | {"hooks": {event: groups for event, groups in hooks.items() if groups != []}}


def _their_group(group: object) -> list[object]:
    """The group without our handlers, or nothing if it has only ours."""
    if not (handlers := listed(mapping(group).get("hooks"))):
        return [group]
    theirs = [fields for fields in handlers if not is_entry(mapping(fields).get("command"))]
    return [mapping(group) | {"hooks": theirs}] if theirs else []
