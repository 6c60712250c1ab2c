"""Which clients are on this machine, and which logs they have."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from seance.agents import all_clients, get_client
from seance.agents.base import Client, Log
from seance.errors import reason
from seance.paths import Home, abbreviate
from seance.tail.layout import Layout

Warn = Callable[[str], None]


class Root(NamedTuple):
    client: Client
    layout: Layout

    @property
    def path(self) -> str:
        return self.layout.root


def cannot_read(path: str, error: Exception) -> str:
    return f"Cannot read {abbreviate(path)}: {reason(error)}"


def client_roots(client: Client, home: Home, extra: Mapping[str, Iterable[str]]) -> list[Root]:
    """Every folder that may hold a client's logs, present or not. Two names for one folder count once."""
    sharers = [name for name in extra if name == client.id or _share_logs(name, client)]
    folders: dict[str, str] = {}
    for folder in (*client.roots(home), *(folder for name in sharers for folder in extra[name])):
        folders.setdefault(os.path.realpath(folder), folder)
    sidecars = [f"{os.path.dirname(pattern)}/{name}" for pattern in client.patterns for name in client.sidecars]
    return [Root(client, Layout(folder, [*client.patterns, *sidecars])) for folder in folders.values()]


def _log_folder(root: Root) -> str:
    return os.path.realpath(os.path.join(root.path, root.client.patterns[0].partition("/")[0]))


def _share_logs(name: str, client: Client) -> bool:
    return name == client.shares_logs_with or get_client(name).shares_logs_with == client.id


class Discovery:
    def __init__(
        self,
        home: Home,
        extra_roots: Mapping[str, Iterable[str]],
        warn: Warn = lambda _: None,
        only: Client | None = None,
    ) -> None:
        self.home, self._warn = home, warn
        self.clients = [only] if only else all_clients()
        self.roots = [
            root
            for client in self.clients
            if only or not client.shares_logs_with
            for root in client_roots(client, home, extra_roots)
        ]

    def add_roots(self, client: Client, variables: Mapping[str, str]) -> None:
        """Follow the folders that one agent's own environment names, unless they only link to known ones."""
        known = {_log_folder(root) for root in self.roots_of(client)}
        owner = self.roots_of(client)[0].client
        found = client_roots(owner, Home(self.home.path, variables), {})
        self.roots += [root for root in found if _log_folder(root) not in known and os.path.isdir(root.path)]

    def installed(self) -> list[Client]:
        return list(dict.fromkeys(root.client for root in self.roots if os.path.isdir(root.path)))

    def roots_of(self, client: Client) -> list[Root]:
        return [root for root in self.roots if root.client.key in (client.key, (client.shares_logs_with,))]

    def logs(self, client: Client | None = None) -> Iterator[Log]:
        for root in self.roots_of(client) if client else self.roots:
            for path in root.layout.walk(on_error=self._complain):
                yield from self._open(root.client.logs_in, path)

    def client_of(self, path: str) -> Client | None:
        return next((root.client for root in self.roots if root.layout.holds(path)), None)

    def logs_at(self, paths: Iterable[str], only_changed: bool = False) -> Iterator[Log]:
        for path in paths:
            if client := self.client_of(path):
                yield from self._open(client.logs_changed_in if only_changed else client.logs_in, path)

    def own_log_at(self, path: str) -> Log | None:
        """The conversation that has this file to itself."""
        return client.own_log_at(path) if (client := self.client_of(path)) else None

    def read_delays(self, path: str) -> tuple[float, ...]:
        return client.read_delays(path) if (client := self.client_of(path)) else (0.0,)

    def likely_paths(self, client: Client, cwd: str, session_id: str) -> Iterator[str]:
        """Where a session's log would be, for a client that names its folders after projects."""
        for root in self.roots_of(client):
            yield from (os.path.join(root.path, path) for path in client.likely_paths(cwd, session_id))

    def _open(self, logs_in: Callable[[str], list[Log]], path: str) -> list[Log]:
        try:
            return logs_in(path)
        except OSError as error:
            self._complain(error)
            return []

    def _complain(self, error: OSError) -> None:
        self._warn(cannot_read(str(error.filename), error))
