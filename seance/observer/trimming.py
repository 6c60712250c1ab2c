"""Keeping the end of a conversation, in bounded memory however long the log is."""

from collections import deque
from typing import NamedTuple

from seance.agents.fields import Record
from seance.observer.request import Request
from seance.text import clean

LARGE_DIGEST = 20_000  # characters
_GROUPS_OF_A_LARGE_DIGEST = 8
_MOST_KEPT = 2_000_000  # characters, whatever was asked for: one group can be a whole log
POINTERS_KEPT = 50


class Kept(NamedTuple):
    entries: list[Record]
    dropped: int
    dropped_user: list[Record]  # the latest few, without their text
    dropped_assistant: list[Record]
    automatic: Record | None


def is_human(entry: Record) -> bool:
    is_message = entry["role"] == "user" and entry["kind"] == "message" and "automaticControl" not in entry
    return is_message or entry.get("origin") == "human"


def group_of(entry: Record) -> str:
    return str(entry.get("renderTurnId") or entry.get("displayRole") or entry["role"])


class Trimmer:
    def __init__(self, request: Request) -> None:
        self._max_bytes, self._max_turns = request.max_bytes, request.max_turns
        self._entries: deque[Record] = deque()
        self._groups = self._characters = self._characters_seen = self._dropped = 0
        self._dropped_user: deque[Record] = deque(maxlen=POINTERS_KEPT)
        self._dropped_assistant: deque[Record] = deque(maxlen=POINTERS_KEPT)

    def add(self, entry: Record) -> None:
        self._groups += not self._entries or group_of(self._entries[-1]) != group_of(entry)
        self._entries.append(entry)
        self._characters += len(entry["text"])
        self._characters_seen += len(entry["text"])
        while len(self._entries) > 1 and self._is_over():
            oldest = self._entries.popleft()
            self._groups -= group_of(oldest) != group_of(self._entries[0])
            self._characters -= len(oldest.pop("text"))
            self._dropped += 1
            if is_human(oldest) or oldest["role"] == "assistant":
                (self._dropped_user if is_human(oldest) else self._dropped_assistant).append(oldest)

    def _is_over(self) -> bool:
        if self._max_bytes or self._characters > _MOST_KEPT:
            return self._characters > min(self._max_bytes or _MOST_KEPT, _MOST_KEPT)
        if self._max_turns:
            return self._groups > self._max_turns
        return self._characters_seen > LARGE_DIGEST and self._groups > _GROUPS_OF_A_LARGE_DIGEST

    def result(self) -> Kept:
        entries = [entry | {"text": clean(entry["text"], _MOST_KEPT, lines=True)} for entry in self._entries]
        automatic = None
        if self._dropped and not (self._max_bytes or self._max_turns):
            automatic = {
                "thresholdChars": LARGE_DIGEST,
                "retainedTurnGroups": self._groups,
                "originalRenderedMessages": len(entries) + self._dropped,
                "retainedRenderedMessages": len(entries),
                "omittedRenderedMessages": self._dropped,
            }
        return Kept(entries, self._dropped, list(self._dropped_user), list(self._dropped_assistant), automatic)
