"""A session that may be the one requested, and how several are ranked."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import Message
from seance.observer.engagement import MessageCounts, count_messages
from seance.observer.schema import Engagement, Identity, Progress, ReadPosition, Reply
from seance.paths import is_under
from seance.sessions.continuations import last_written, read_ending
from seance.sessions.discovery import Discovery
from seance.sessions.reader import SessionReader, read_head
from seance.text import clean, clean_name

LIVE = 2  # The highest `liveliness`.
RECENT = 30 * 60  # seconds
_ACTIVE = 60
_CONTEXT = 80
_NOT_COPIED = ("status", "operatorAskUserAnswers", "syntheticUserMessages", "bootstrapRecordIndexes")


class Candidate:
    """A session's log, and how near the session is to the project that was asked about."""

    def __init__(self, log: Log, cwd: str) -> None:
        """May raise OSError."""
        client = get_client(log.client)
        self.size, head = client.source(log).stamp().size, read_head(log)
        parser, self._unread = head.parser, head.unread
        self.log = log._replace(session_id=parser.session_id)
        self.other_logs: Sequence[Log] = ()  # The session has left these behind.
        self.runtime, self.subagent, self.pin = parser.client, parser.subagent, f"{parser.client}:{parser.session_id}"
        self.has_frames = client.rewrites_open_turn(log)  # Such a log gets digest schema 2.
        names = client.folder_names(cwd) + client.folder_names(os.path.realpath(cwd))
        self.slug = next((name for name in names if f"/{name}/" in log.path), None)
        # Frames record no working folder, so the name of the log's own folder has to stand in for it.
        self.cwd = parser.cwd or (cwd if self.slug and self.has_frames else "")
        # A client files a log that began elsewhere under this project only if its session has moved here.
        moved_here = self.cwd and _is_filed_under(log, cwd) and not _is_filed_under(log, self.cwd)
        self.tier = "A" if moved_here else _tier(self.cwd, cwd) or ("C" if self.slug and not self.cwd else None)
        self._snippet_match: Reply | None = None

    @cached_property
    def modified(self) -> float:
        return last_written(self.log)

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
        cause = f"; not understood: {clean(self._unread)}" if self._unread and not messages else ""
        return f"  {pin}  {identity['recordedCwd'] or '(no folder)'}  {int(self.age)}s old, {messages} messages{cause}"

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

    def is_at(self, path: str) -> bool:
        """Whether a path, perhaps through links, is that of this log."""
        return _real(path) == _real(self.log.path)

    def is_now_in(self, cwd: str) -> bool:
        with suppress(OSError):
            return _tier(read_ending(self.log).folder, cwd) == "A"
        return False

    def is_apart_from(self, other: "Candidate") -> bool:
        """Whether the two are only neighbours: each is below the folder asked about, and neither holds the other."""
        mine, theirs = _real(self.cwd), _real(other.cwd)
        return self.tier == other.tier == "B" and not is_under(mine, theirs) and not is_under(theirs, mine)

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


def _is_filed_under(log: Log, cwd: str) -> bool:
    client, folders = get_client(log.client), {cwd, _real(cwd)}
    return any(log.path.endswith(f"/{path}") for at in folders for path in client.likely_paths(at, log.session_id))


def _real(recorded: str) -> str:
    return os.path.realpath(recorded.replace("\0", ""))


def _tier(recorded: str, cwd: str) -> str | None:
    if not recorded:
        return None
    theirs, ours = _real(recorded), os.path.realpath(cwd)
    # A session in the home folder, or above it, is above every project and belongs to none.
    above = is_under(ours, theirs) and not is_under(os.path.realpath(os.path.expanduser("~")), theirs)
    return "A" if theirs == ours else "B" if above or is_under(theirs, ours) else None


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
        from seance.live.rows import live_agents  # Most calls need no processes, and psutil is slow to load.

        running = {agent.session_id for agent in live_agents(discovery)}
    return {c: LIVE if c.active or c.log.session_id in running else int(c.age < RECENT) for c in candidates}


def ranked(candidates: list[Candidate], discovery: Discovery) -> list[Candidate]:
    live = liveliness(candidates, discovery)

    def order(candidate: Candidate) -> tuple[float, ...]:
        counts = candidate.engagement
        messages = counts["realMessageCount"], counts["genuineUserMessages"], counts["assistantMessages"]
        both_roles = counts["hasAssistantAndUser"]
        return counts["engaged"], live[candidate], both_roles, *messages, candidate.size, candidate.modified

    return sorted(candidates, key=order, reverse=True)
