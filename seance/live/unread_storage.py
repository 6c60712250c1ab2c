"""Noticing that a client writes conversations from which we get no events, as after a change of its format.

An idle client writes to its folders too, so a write alone proves nothing. What counts is a conversation that is newer
than every log that we understand. Nothing here knows any client's format.
"""

import heapq
import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from seance.agents.base import Client, Log
from seance.agents.sources import Stamp
from seance.agents.sources.document import Document
from seance.agents.sources.unknown import holds_a_reply, last_message_time
from seance.events import Described, Unread
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.processes import open_files
from seance.live.agent import LiveAgent
from seance.paths import abbreviate
from seance.sessions.discovery import Discovery
from seance.sessions.reader import SessionReader

NOT_UNDERSTOOD = "running, but not understood"

_MOST_ENTRIES = 2000  # of one client's folders, the most recently changed first
_TAIL_BYTES = 256 * 1024
_COMPANION_LAG = 30.0  # A client may index or copy a conversation this long after it has logged it.
_NEW_BOOKKEEPING = 2  # A release may add this many unknown records to those that precede a first prompt.
_LOGS_TRIED = 5
_SOFTWARE = frozenset({".git", "node_modules", "extensions", "plugins", "skills", "worktrees"})  # no state is in these


class Written(NamedTuple):
    time: float
    path: str

    def is_since(self, time: float) -> bool:
        return self.time >= time - FILE_CLOCK_LAG


def unread_clients(discovery: Discovery, since: float, but: Container[str] = ()) -> Iterator[str]:
    """A sentence for each client whose storage has gained such a conversation since a time."""
    for client in discovery.installed():
        if client.id not in but and (found := unread_conversation(discovery, client, since)):
            yield f"{client.name} was {NOT_UNDERSTOOD}: no events come from {abbreviate(found.path)}"


def unread_conversations(agents: list[LiveAgent], discovery: Discovery) -> dict[LiveAgent, str]:
    """The file of each agent that has logged nothing since its launch. Each client's storage is searched once."""
    silent = list(filter(_is_silent, agents))
    unread: dict[LiveAgent, str] = {}
    for client in {agent.client for agent in silent}:
        launched = {agent: agent.launch.top.started for agent in silent if agent.client is client}
        pids = (process.pid for agent in launched for process in agent.launch.processes if process.role)
        held = {path for pid in pids for path in open_files(pid, ("/",))}
        if found := unread_conversation(discovery, client, min(launched.values()), held):
            unread |= {agent: found.path for agent, since in launched.items() if found.is_since(since)}
    return unread


def _is_silent(agent: LiveAgent) -> bool:
    is_read = agent.session.is_understood and not agent.session.by_activity
    return is_read and all(one.last_event < agent.launch.top.started for one in agent.sessions.values())


def unread_conversation(discovery: Discovery, client: Client, since: float, held: Iterable[str] = ()) -> Written | None:
    """The file that has gained a conversation since a time, while no log of the client's gave events.

    `held` names files that the client has open, which may lie outside its known folders.
    """
    since -= FILE_CLOCK_LAG
    files = [*islice(_stored_files(discovery, client), _MOST_ENTRIES), *((path, path) for path in held)]
    newest = max((Written(last_message_time(path, name, since), path) for path, name in files), default=None)
    if not newest or newest.time < since:
        return None
    earliest = max(since, newest.time - _COMPANION_LAG)

    def has_understood(logs: Iterable[Log]) -> bool:
        recent = (log for log in heapq.nlargest(_LOGS_TRIED, logs, key=Log.modified) if log.modified() >= earliest)
        return any(_is_understood(log, Document(log.path).stamp()) for log in recent)

    # The newest file is mostly a log itself, which saves listing them all.
    return (
        None if has_understood(discovery.logs_at([newest.path])) or has_understood(discovery.logs(client)) else newest
    )


def _stored_files(discovery: Discovery, client: Client) -> Iterator[tuple[str, str]]:
    """Each entry's path, and its name below its root. One client's root can lie inside another's."""
    pending: list[tuple[float, str, str]] = []
    for root in discovery.roots_of(client):
        if root.client.patterns_below(root.path, discovery.home) == root.client.patterns:
            pending += [(0.0, top, top) for top in root.folders()]
        else:  # The client shares this folder with other programs.
            yield from ((path, os.path.basename(path)) for path in root.layout.walk())
    roots = {root.path for root in discovery.roots}
    while pending:
        _, folder, top = heapq.heappop(pending)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name not in _SOFTWARE and entry.path not in roots:
                    heapq.heappush(pending, (-entry.stat().st_mtime, entry.path, top))
                yield entry.path, entry.path[len(top) :]


@lru_cache
def _is_understood(log: Log, _version: Stamp) -> bool:
    """Whether a log's end gives events, or else is only the bookkeeping that comes before a first prompt."""
    try:
        reader = SessionReader(log)
        is_long = reader.source.seek_near_end(_TAIL_BYTES)
        kinds = Counter(type(event) for entry in reader.entries() for event in entry.events)
    except OSError:
        return False
    is_bookkeeping = kinds[Unread] <= _NEW_BOOKKEEPING and (is_long or not holds_a_reply(log.path))
    return bool(kinds.keys() - {Unread, Described}) or is_bookkeeping
