"""Which clients are on this machine, and which logs they have."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from glob import escape, glob
from typing import NamedTuple

from seance.agents import all_clients, get_client
from seance.agents.base import Client, Log
from seance.agents.sources.document import Document
from seance.errors import PathProblem, reason
from seance.paths import Home, abbreviate, is_under
from seance.tail.layout import Layout
from seance.text import count

Warn = Callable[[str], None]


class Root(NamedTuple):
    """One of a client's folders, or all those that a pattern in the settings matches, now or later."""

    client: Client
    layout: Layout
    pattern: str = ""  # leads from `path` down to the folders, and ends in "/"

    @property
    def path(self) -> str:
        return self.layout.root

    @property
    def name(self) -> str:
        return os.path.normpath(os.path.join(self.path, self.pattern))

    @property
    def report_pattern(self) -> str:
        """A glob, below `path`, for the client's status files. It is empty if the client writes none."""
        return self.client.report_pattern and self.pattern + self.client.report_pattern

    def folders(self) -> list[str]:
        """The folders that exist now."""
        found = glob(os.path.join(escape(self.path), self.pattern), recursive=True, include_hidden=True)
        return sorted(map(os.path.normpath, found))


def cannot_read(path: str, error: Exception) -> str:
    return PathProblem.at(path, f"Cannot read {abbreviate(path)}: {reason(error)}")


def client_roots(client: Client, home: Home, extra: Mapping[str, Iterable[str]]) -> list[Root]:
    """Every folder that may hold a client's logs, present or not. Two names for one folder count once."""
    sharers = [name for name in extra if name == client.id or _share_logs(name, client)]
    folders: dict[str, str] = {}
    for folder in (*client.roots(home), *(folder for name in sharers for folder in extra[name])):
        folders.setdefault(os.path.realpath(folder), folder)
    return [_root(client, home, *_split_at_wildcard(folder)) for folder in folders.values()]


def _root(client: Client, home: Home, top: str, pattern: str) -> Root:
    sidecars = [f"{os.path.dirname(logs)}/{name}" for logs in client.patterns for name in client.sidecars]
    wanted = (*client.patterns_below(top, home), *sidecars)
    return Root(client, Layout(top, [pattern + files for files in wanted]), pattern)


def _split_at_wildcard(folder: str) -> tuple[str, str]:
    """The plain start of a path, and the pattern that follows. A folder that really has such a name is no pattern."""
    names = folder.split("/")
    for index, name in enumerate(names):
        if escape(name) != name and not os.path.isdir("/".join(names[: index + 1])):
            return "/".join(names[:index]) or "/", "/".join([*names[index:], ""])
    return folder, ""


def _log_folders(root: Root) -> set[str]:
    top = root.client.patterns[0].partition("/")[0]
    return {os.path.realpath(os.path.join(folder, top)) for folder in root.folders()}


def _share_logs(name: str, client: Client) -> bool:
    return name == client.shares_logs_with or get_client(name).shares_logs_with == client.id


def written_since(logs: Iterable[Log], moment: float | None) -> Iterator[Log]:
    """The logs that can hold anything from `moment` on."""
    return (log for log in logs if moment is None or not _is_older(log, moment))


def _is_older(log: Log, moment: float) -> bool:
    """False when in doubt. A log can be kept in several files, and any of them may have its newest part."""
    if log.written:
        return log.written < moment
    client = get_client(log.client)
    files = [*map(Document, client.source(log).files), *client.sidecars_of(log)]
    times = [stamp.modified for file in files if (stamp := file.stamp()).mark]
    return bool(times) and max(times) < moment


class Discovery:
    def __init__(
        self,
        home: Home,
        extra_roots: Mapping[str, Iterable[str]],
        warn: Warn = lambda _: None,
        only: Client | None = None,
    ) -> None:
        self.home, self._warn = home, warn
        self.other_layouts: list[Layout] = []  # the folders of agents with no known client, until they are watched
        self.clients = [only] if only else all_clients()
        self.roots = [
            root
            for client in self.clients
            if only or not client.shares_logs_with
            for root in client_roots(client, home, extra_roots)
        ]

    def add_roots(self, client: Client, variables: Mapping[str, str]) -> None:
        """Follow the folders that one agent's own environment names, unless they only link to known ones."""
        known = {folder for root in self.roots_of(client) for folder in _log_folders(root)}
        owner = self.roots_of(client)[0].client
        found = client_roots(owner, Home(self.home.path, variables), {})
        self.roots += [root for root in found if _log_folders(root) - known]

    def installed(self) -> list[Client]:
        return list(dict.fromkeys(root.client for root in self.roots if self.is_in_use(root)))

    def is_in_use(self, root: Root) -> bool:
        """A folder that holds another client's may have been made by that one, so it must have its own for logs."""
        inner = (other for other in self.roots if other.client != root.client and is_under(other.path, root.path))
        if any(other.folders() for other in inner):
            return any(glob(folder) or os.path.isdir(folder) for folder in _log_folders(root))
        return bool(root.folders())

    def roots_of(self, client: Client) -> list[Root]:
        return [root for root in self.roots if root.client.key in (client.key, (client.shares_logs_with,))]

    def logs(self, client: Client | None = None) -> Iterator[Log]:
        seen: set[str] = set()  # A pattern may also match a folder that is a root already.
        for root in self.roots_of(client) if client else self.roots:
            for path in root.layout.walk(on_error=self._complain):
                if path not in seen:
                    seen.add(path)
                    yield from self._open(root.client.logs_in, path)

    def unread_logs(self) -> Iterator[str]:
        """A sentence for each client that has conversations in a form that cannot be read."""
        for client in self.installed():
            folders = (folder for root in self.roots_of(client) for folder in root.folders())
            if paths := sorted({path for folder in folders for path in client.unread_logs(folder)}):
                sessions = count(len(paths), f"{client.name} session")
                yield f"Not checked: {sessions} in a form that cannot be read, such as {abbreviate(paths[0])}"

    def name_unread_logs(self) -> None:
        for message in self.unread_logs():
            self._warn(message)

    def client_of(self, path: str) -> Client | None:
        return next((root.client for root in self.roots if root.layout.holds(path)), None)

    def logs_at(self, paths: Iterable[str], only_changed: bool = False) -> Iterator[Log]:
        for path in dict.fromkeys(paths):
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
            for folder in root.folders() if root.pattern else [root.path]:
                yield from (os.path.join(folder, path) for path in client.likely_paths(cwd, session_id))

    def _open(self, logs_in: Callable[[str], list[Log]], path: str) -> list[Log]:
        try:
            return logs_in(path)
        except OSError as error:
            self._complain(error)
            return []

    def _complain(self, error: OSError) -> None:
        self._warn(cannot_read(str(error.filename), error))
