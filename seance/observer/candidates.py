"""The sessions that a project has, and their order."""

import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from seance.agents import get_client
from seance.agents.base import Client, Log
from seance.agents.sources import Stamp
from seance.events import Message
from seance.observer.engagement import MessageCounts, count_messages
from seance.observer.schema import Engagement, Identity, Progress, ReadPosition, Reply
from seance.paths import is_under
from seance.sessions.discovery import Discovery
from seance.sessions.reader import SessionReader, read_head
from seance.text import clean, clean_name

LIVE = 2  # The highest `liveliness`.
_ACTIVE, _RECENT, _WEEK = 60, 30 * 60, 7 * 86400
_CONTEXT = 80
_NOT_COPIED = ("status", "operatorAskUserAnswers", "syntheticUserMessages", "bootstrapRecordIndexes")


class Candidate:
    """A session that may be the one meant, and how near it is to the project that was asked about."""

    def __init__(self, log: Log, cwd: str) -> None:
        """May raise OSError."""
        stamp, parser, client = Stamp.of_file(log.path), read_head(log).parser, get_client(log.client)
        self.log = log._replace(session_id=parser.session_id)
        self.runtime, self.subagent, self.pin = parser.client, parser.subagent, f"{parser.client}:{parser.session_id}"
        self.size, self.modified = stamp.size, stamp.modified
        self.has_frames = client.rewrites_open_turn(log)  # Such a log gets digest schema 2.
        names = client.folder_names(cwd) + client.folder_names(os.path.realpath(cwd))
        self.slug = next((name for name in names if f"/{name}/" in log.path), None)
        # Frames record no working folder, so the name of the log's own folder has to stand in for it.
        self.cwd = parser.cwd or (cwd if self.slug and self.has_frames else "")
        self.tier = _tier(self.cwd, cwd) or ("C" if self.slug and not self.cwd else None)
        self._snippet_match: Reply | None = None

    @property
    def age(self) -> float:
        return max(0.0, time.time() - self.modified)

    @property
    def active(self) -> bool:
        return self.age < _ACTIVE

    @cached_property
    def engagement(self) -> Engagement:
        try:
            return count_messages(self.log).engagement()
        except OSError:
            return {**MessageCounts().engagement(), "status": "unknown"}

    def identity(self) -> Identity:
        return {
            "runtime": self.runtime,
            "sessionId": clean_name(self.log.session_id),
            "transcriptPath": clean_name(self.log.path),
            "recordedCwd": clean_name(self.cwd) or None,
        }

    def position(self, read: int = 0, total: int = 0, progress: Progress | None = None) -> ReadPosition:
        return {**self.identity(), "lastRecordIndex": read, "lastTotalRecords": total, **(progress or Progress())}

    def describe(self) -> Reply:
        described = {**self.identity(), "mtime": int(self.modified), "size": self.size, "ageSec": int(self.age)}
        described |= {"engagement": self.engagement, "engagementStatus": self.engagement["status"]}
        described |= {name: count for name, count in self.engagement.items() if name not in _NOT_COPIED}
        if get_client(self.log.client).folder_names("/"):
            evidence = "project-dir-slug" if self.has_frames else "direct-parent-dir"
            described |= {"cwdSlug": self.slug, "cwdEvidence": evidence}
        return described | ({"snippetMatch": self._snippet_match} if self._snippet_match else {})

    def summary(self) -> str:
        identity, messages = self.identity(), self.engagement["realMessageCount"]
        pin = f"{self.runtime}:{identity['sessionId']}"
        return f"  {pin}  {identity['recordedCwd']}  {int(self.age)}s old, {messages} messages"

    def contains(self, snippet: str) -> bool:
        """The search ignores case. It covers what was said as well as the raw log, whose escapes could hide it."""
        with suppress(OSError):
            for text in _searchable(self.log):
                if (index := text.lower().find(snippet.lower())) >= 0:
                    # The text is cleaned before it is cut, so that half a credential is still masked.
                    wide = clean(text[max(0, index - 4000) : index + len(snippet) + 4000])
                    index = max(0, wide.lower().find(snippet.lower()))
                    context = wide[max(0, index - _CONTEXT) : index + len(snippet) + _CONTEXT]
                    self._snippet_match = {"excerpt": wide[index : index + len(snippet)], "context": context}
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


def in_project(discovery: Discovery, runtimes: Collection[str], cwd: str) -> list[Candidate]:
    """Of each client's logs, the likely ones are opened first, and the rest only if those hold nothing."""

    def among(logs: Iterable[Log]) -> list[Candidate]:
        return [c for c in as_candidates(sorted(logs), cwd) if c.tier and not c.subagent and c.runtime in runtimes]

    found: list[Candidate] = []
    last_resort: set[Log] = set()
    for client in map(get_client, sorted({get_client(name).shares_logs_with or name for name in runtimes})):
        logs = {log for log in client.best_copies(discovery.logs(client)) if not log.subagent}
        likely = set(filter(_likelihood(client, cwd), logs))
        if client.folder_names(cwd):
            found += among(likely)
            last_resort |= logs - likely
        else:
            found += among(likely) or among(logs - likely)
    return found or among(last_resort)


def _likelihood(client: Client, cwd: str) -> Callable[[Log], bool]:
    """A log is judged by its folder's name if the client names folders after projects, and else by its age."""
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
    """A live session scores `LIVE`, a recent one 1, and any other 0."""
    running: set[str] = set()
    if len(candidates) > 1 and not all(candidate.active for candidate in candidates):
        from seance.sessions.live import live_agents  # Most calls need no processes, and psutil is slow to load.

        running = {agent.session_id for agent in live_agents(discovery)}
    return {c: LIVE if c.active or c.log.session_id in running else int(c.age < _RECENT) for c in candidates}


def ranked(candidates: list[Candidate], discovery: Discovery) -> list[Candidate]:
    live = liveliness(candidates, discovery)

    def order(candidate: Candidate) -> tuple[float, ...]:
        counts = candidate.engagement
        messages = counts["realMessageCount"], counts["genuineUserMessages"], counts["assistantMessages"]
        both_roles = counts["hasAssistantAndUser"]
        return counts["engaged"], live[candidate], both_roles, *messages, candidate.size, candidate.modified

    return sorted(candidates, key=order, reverse=True)
