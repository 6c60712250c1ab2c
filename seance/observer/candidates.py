"""The sessions that a project has, and their order."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from seance.agents import get_client
from seance.agents.base import Client, Log
from seance.agents.fields import Record
from seance.events import Message
from seance.observer.engagement import Tally, tally_of
from seance.paths import is_under
from seance.sessions.discovery import Discovery
from seance.sessions.reader import SessionReader, read_head
from seance.text import clean, clean_name

_ACTIVE, _RECENT, _WEEK = 60, 30 * 60, 7 * 86400
_CONTEXT = 80
_COPIED = (
    "engaged",
    "recordCount",
    "genuineUserMessages",
    "assistantMessages",
    "realMessageCount",
    "hasAssistantAndUser",
    "bootstrapRecordCount",
)


class Candidate:
    def __init__(self, log: Log, cwd: str) -> None:
        """`cwd` is the project asked about. May raise OSError."""
        status, parser = os.stat(log.path), read_head(log).parser
        self.log = log._replace(session_id=parser.session_id)
        self.runtime, self.subagent = parser.client, parser.subagent
        self.size, self.modified = status.st_size, status.st_mtime
        names = get_client(log.client).folder_names
        self.slug = next((name for name in names(cwd) + names(os.path.realpath(cwd)) if f"/{name}/" in log.path), None)
        # Cursor records no folder. The name of the one that holds the log is all there is to go by.
        self.cwd = parser.cwd or (cwd if self.slug and self.has_frames else "")
        self.tier = _tier(self.cwd, cwd) or ("C" if self.slug and not self.cwd else None)
        self.snippet_match: Record | None = None

    @property
    def pin(self) -> str:
        return f"{self.runtime}:{self.log.session_id}"

    @property
    def has_frames(self) -> bool:
        """Whether it gets digest schema 2."""
        return get_client(self.log.client).rewrites_open_turn(self.log)

    @property
    def age(self) -> float:
        return max(0.0, time.time() - self.modified)

    @property
    def active(self) -> bool:
        return self.age < _ACTIVE

    @cached_property
    def engagement(self) -> Record:
        try:
            return tally_of(self.log).engagement()
        except OSError:
            return Tally().engagement() | {"status": "unknown"}

    def identity(self) -> Record:
        return {
            "runtime": self.runtime,
            "sessionId": clean_name(self.log.session_id),
            "transcriptPath": clean_name(self.log.path),
            "recordedCwd": clean_name(self.cwd) or None,
        }

    def describe(self) -> Record:
        described = self.identity() | {"mtime": int(self.modified), "size": self.size, "ageSec": int(self.age)}
        described |= {"engagement": self.engagement, "engagementStatus": self.engagement["status"]}
        described |= {name: self.engagement[name] for name in _COPIED}
        if get_client(self.log.client).folder_names("/"):
            described |= {
                "cwdSlug": self.slug,
                "cwdEvidence": "project-dir-slug" if self.has_frames else "direct-parent-dir",
            }
        return described | ({"snippetMatch": self.snippet_match} if self.snippet_match else {})

    def contains(self, snippet: str) -> bool:
        """In any case, in the raw log or in what was said, where JSON's escapes would hide it."""
        with suppress(OSError):
            for text in _searchable(self.log):
                if (index := text.lower().find(snippet.lower())) >= 0:
                    # Cleaned first, so that a credential cut by the window is still masked.
                    wide = clean(text[max(0, index - 4000) : index + len(snippet) + 4000])
                    index = max(0, wide.lower().find(snippet.lower()))
                    context = wide[max(0, index - _CONTEXT) : index + len(snippet) + _CONTEXT]
                    self.snippet_match = {"excerpt": wide[index : index + len(snippet)], "context": context}
                    return True
        return False

    def ties_with(self, other: "Candidate") -> bool:
        mine, theirs = self.engagement, other.engagement
        smaller, larger = sorted((self.size, other.size))
        return (
            theirs["engaged"]
            and mine["hasAssistantAndUser"] == theirs["hasAssistantAndUser"]
            and abs(mine["realMessageCount"] - theirs["realMessageCount"]) <= 2
            and abs(self.modified - other.modified) <= 5
            and (larger - smaller <= 4096 or smaller >= 0.9 * larger)
        )


def _searchable(log: Log) -> Iterator[str]:
    for entry in SessionReader(log).entries():
        yield from (event.text for event in entry.events if isinstance(event, Message))
        yield json.dumps(entry.record, ensure_ascii=False, separators=(",", ":"))


def _tier(recorded: str, cwd: str) -> str | None:
    if not recorded:
        return None
    theirs, ours = os.path.realpath(recorded.replace("\0", "")), os.path.realpath(cwd)
    # A session in the home folder, or above it, is above every project and belongs to none.
    above = is_under(ours, theirs) and not is_under(os.path.realpath(os.path.expanduser("~")), theirs)
    return "A" if theirs == ours else "B" if above or is_under(theirs, ours) else None


def in_project(discovery: Discovery, clients: Iterable[Client], cwd: str) -> list[Candidate]:
    """Of each client's logs, the likely ones are opened first, and the rest only if those hold nothing."""
    wanted = {client.id for client in clients}

    def among(logs: Iterable[Log]) -> list[Candidate]:
        return [c for c in as_candidates(sorted(logs), cwd) if c.tier and not c.subagent and c.runtime in wanted]

    found: list[Candidate] = []
    last_resort: set[Log] = set()
    for client in map(get_client, sorted({get_client(name).shares_logs_with or name for name in wanted})):
        logs = _own_logs(discovery, client)
        is_likely = _likelihood(client, cwd)
        likely = set(filter(is_likely, logs))
        if client.folder_names(cwd):
            found += among(likely)
            last_resort |= logs - likely
        else:
            found += among(likely) or among(logs - likely)
    return found or among(last_resort)


def _own_logs(discovery: Discovery, client: Client) -> set[Log]:
    return {log for log in client.best_copies(discovery.logs(client)) if not log.subagent}


def _likelihood(client: Client, cwd: str) -> Callable[[Log], bool]:
    """By the name of a log's folder where the client names those after projects, else by its age."""
    paths = {Path(cwd), Path(cwd).resolve()}
    marks = [f"/{name}" for path in paths for name in client.folder_names(str(path))]
    marks += [f"/{name}/" for path in paths for parent in path.parents for name in client.folder_names(str(parent))]
    if marks:
        return lambda log: any(mark in log.path for mark in marks)
    return lambda log: time.time() - log.modified() < _WEEK


def as_candidates(logs: Iterable[Log], cwd: str) -> Iterator[Candidate]:
    for log in logs:
        with suppress(OSError):
            yield Candidate(log, cwd)


def best_tier(candidates: list[Candidate]) -> list[Candidate]:
    best = min((candidate.tier or "" for candidate in candidates), default=None)
    return [candidate for candidate in candidates if candidate.tier == best]


def liveliness(candidates: list[Candidate], discovery: Discovery) -> dict[Candidate, int]:
    """2 for a live session, 1 for a recent one, 0 for the rest."""
    running: set[str] = set()
    if len(candidates) > 1 and not all(candidate.active for candidate in candidates):
        from seance.sessions.live import live_agents  # looking at processes is slow, and one candidate needs none

        running = {agent.session_id for agent in live_agents(discovery)}
    return {c: 2 if c.active or c.log.session_id in running else int(c.age < _RECENT) for c in candidates}


def ranked(candidates: list[Candidate], discovery: Discovery) -> list[Candidate]:
    live = liveliness(candidates, discovery)

    def order(candidate: Candidate) -> tuple[float, ...]:
        counts = candidate.engagement
        sizes = (
            counts[name]
            for name in ("hasAssistantAndUser", "realMessageCount", "genuineUserMessages", "assistantMessages")
        )
        return (counts["engaged"], live[candidate], *sizes, candidate.size, candidate.modified)

    return sorted(candidates, key=order, reverse=True)
