"""Building a digest of either schema. Only the end of a conversation is kept, so memory is bounded."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from seance.observer.choice import Choice
from seance.observer.entries import group_of, is_human
from seance.observer.request import DigestRequest
from seance.observer.schema import (
    Digest,
    DigestEntry,
    DigestExtras,
    Engagement,
    Mode,
    NewCount,
    Pointer,
    ReadPosition,
    Span,
)
from seance.text import clean

RECORD_INDEX, FRAME_INDEX = "zero-based-jsonl-record-index", "zero-based-jsonl-frame-index"
POINTERS_KEPT = 50
LARGE_DIGEST = 20_000  # characters
_GROUPS_OF_A_LARGE_DIGEST = 8
_MOST_CHARACTERS = 2_000_000  # This holds whatever was asked for, because one group can be a whole log.


class Reading(NamedTuple):
    digest: Digest
    position: ReadPosition  # It is saved once the digest has been written out.


class DigestBuilder:
    def __init__(self, choice: Choice, request: DigestRequest) -> None:
        self._choice, self._request = choice, request
        self._entries: deque[DigestEntry] = deque()
        self._lines = range(0)  # These are the source's own numbers, which may have gaps that indexes have not.
        self._groups = self._characters = self._characters_seen = self._dropped = 0
        self._dropped_user: deque[DigestEntry] = deque(maxlen=POINTERS_KEPT)
        self._dropped_assistant: deque[DigestEntry] = deque(maxlen=POINTERS_KEPT)

    def note_line(self, line: int) -> None:
        self._lines = range(self._lines.start or line, line + 1)

    def add(self, entry: DigestEntry) -> None:
        self._groups += not self._entries or group_of(self._entries[-1]) != group_of(entry)
        self._entries.append(entry)
        self._characters += len(entry["text"])
        self._characters_seen += len(entry["text"])
        while len(self._entries) > 1 and self._is_over_limit():
            oldest = self._entries.popleft()
            self._groups -= group_of(oldest) != group_of(self._entries[0])
            self._characters -= len(oldest["text"])
            self._dropped += 1
            if is_human(oldest) or oldest["role"] == "assistant":
                (self._dropped_user if is_human(oldest) else self._dropped_assistant).append(oldest | {"text": ""})

    def _is_over_limit(self) -> bool:
        max_bytes, max_turns = self._request.max_bytes, self._request.max_turns
        if max_bytes or self._characters > _MOST_CHARACTERS:
            return self._characters > min(max_bytes or _MOST_CHARACTERS, _MOST_CHARACTERS)
        if max_turns:
            return self._groups > max_turns
        return self._characters_seen > LARGE_DIGEST and self._groups > _GROUPS_OF_A_LARGE_DIGEST

    def finish(
        self, mode: Mode, span: Span, engagement: Engagement, filtered: dict[str, int], warnings: Sequence[str]
    ) -> Digest:
        choice, request, winner = self._choice, self._request, self._choice.winner
        base, count = FRAME_INDEX if winner.has_frames else RECORD_INDEX, span["nextIndex"] - span["fromIndex"]
        new = NewCount(newFrames=count) if winner.has_frames else NewCount(newRecords=count)
        omitted = ("omittedUserMessages", "omittedAssistantEntries") if winner.has_frames else ("omittedUserMessages",)
        digest: Digest = {
            "schemaVersion": 2 if winner.has_frames else 1,
            **winner.identity(),
            "matchedTier": None if choice.pinned else winner.tier,
            "widenedFrom": None,
            "active": winner.active and not choice.pinned,
            "mode": mode,
            "filters": {
                "includeToolCalls": request.include_tools,
                "includeToolResults": request.include_tool_results,
                "includeCommandMessages": request.include_command_messages,
            },
            "warnings": [*choice.warnings, *warnings],
            "fallbacks": [candidate.describe() for candidate in choice.fallbacks],
            "engagement": engagement,
            "range": {"indexBase": base, **span, **new, "renderedFromIndex": None, "renderedToIndex": None},
            "accounting": {
                "indexBase": base,
                "raw": {**span, "count": count},
                "rendered": {"count": 0, "fromIndex": None, "toIndex": None, "askUserEntries": 0},
                "filtered": filtered | {"tailSliceEntries": 0},
                "recovery": {name: [] for name in omitted},
                "autoLargeDigest": None,
            },
            "entries": [],
            **self._extras(span),
        }
        kept = [entry | {"text": clean(entry["text"], _MOST_CHARACTERS, lines=True)} for entry in self._entries]
        if self._dropped and not (request.max_bytes or request.max_turns):
            digest["warnings"].append(
                f"This digest is large, so its first {self._dropped} entries are left out. --max-turns shows more."
            )
            digest["accounting"]["autoLargeDigest"] = {
                "thresholdChars": LARGE_DIGEST,
                "retainedTurnGroups": self._groups,
                "originalRenderedMessages": len(kept) + self._dropped,
                "retainedRenderedMessages": len(kept),
                "omittedRenderedMessages": self._dropped,
            }
        return _with_entries(digest, kept, [*self._dropped_user, *self._dropped_assistant], self._dropped)

    def _extras(self, span: Span) -> DigestExtras:
        request, winner = self._request, self._choice.winner
        if not (request.include_alerts or request.include_receipts):
            return {}
        from seance.observer.receipts import extras_of  # Most catch-ups have no use for the store.

        lines = range(span["fromIndex"] + 1, span["nextIndex"] + 1) if winner.has_frames else self._lines
        return extras_of(winner.log, lines, request)


def last_entries(digest: Digest, count: int) -> Digest:
    cut = len(digest["entries"]) - count
    return _with_entries(digest, digest["entries"][cut:], digest["entries"][:cut], cut)


def _with_entries(digest: Digest, kept: list[DigestEntry], dropped: list[DigestEntry], dropped_count: int) -> Digest:
    """A copy that holds `kept`, and accounts for the dropped entries as well as for any dropped before."""
    accounting, indexes = digest["accounting"].copy(), [entry["recordIndex"] for entry in kept]
    first, last = min(indexes, default=None), max(indexes, default=None)
    questions = sum(entry["kind"] == "ask_user" for entry in kept)
    omitted = {
        "omittedUserMessages": [entry for entry in dropped if is_human(entry)],
        "omittedAssistantEntries": [entry for entry in dropped if entry["role"] == "assistant"],
    }
    accounting["rendered"] = {"count": len(kept), "fromIndex": first, "toIndex": last, "askUserEntries": questions}
    accounting["filtered"] = accounting["filtered"].copy()
    accounting["filtered"]["tailSliceEntries"] += dropped_count
    accounting["recovery"] = {
        name: [*pointers, *(_pointer(digest, entry) for entry in omitted[name])][-POINTERS_KEPT:]
        for name, pointers in accounting["recovery"].items()
    }
    span = digest["range"] | {"renderedFromIndex": first, "renderedToIndex": last}
    return {**digest, "range": span, "accounting": accounting, "entries": kept}


def _pointer(digest: Digest, entry: DigestEntry) -> Pointer:
    place = Pointer(transcriptPath=digest["transcriptPath"], indexBase=digest["range"]["indexBase"])
    if "entryKey" in entry:
        return {**place, "frameIndex": entry["sourceFrameIndex"], "entryKey": entry["entryKey"]}
    return {**place, "recordIndex": entry["recordIndex"]}
