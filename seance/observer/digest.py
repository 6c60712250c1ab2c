"""What both digest schemas share: the envelope, and the fields that depend on which entries are kept."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from seance.agents.base import Log, Parser
from seance.agents.fields import Record
from seance.observer.choice import Choice
from seance.observer.request import Request
from seance.observer.trimming import POINTERS_KEPT, Kept, is_human
from seance.sessions.reader import Entry, record_position


class Reading(NamedTuple):
    digest: Record
    position: Record  # to save once the digest is out


def envelope(version: int, choice: Choice, request: Request, mode: str, warnings: Sequence[str]) -> Record:
    filters = {
        "includeToolCalls": request.include_tools,
        "includeToolResults": request.include_tool_results,
        "includeCommandMessages": request.include_command_messages,
    }
    return {
        "schemaVersion": version,
        **choice.header(),
        "mode": mode,
        "filters": filters,
        "warnings": [*choice.warnings, *warnings],
        "fallbacks": choice.described_fallbacks(),
    }


def with_entries(digest: Record, kept: Kept) -> Record:
    """The digest with these entries. What was dropped is added to what it already reports as dropped."""
    entries, accounting = kept.entries, digest["accounting"]
    indexes = [entry["recordIndex"] for entry in entries]
    first, last = min(indexes, default=None), max(indexes, default=None)
    questions = sum(entry["kind"] == "ask_user" for entry in entries)
    recovery = dict(accounting["recovery"])
    for name, dropped in (
        ("omittedUserMessages", kept.dropped_user),
        ("omittedAssistantEntries", kept.dropped_assistant),
    ):
        if name in recovery:
            recovery[name] = (recovery[name] + [pointer(digest, entry) for entry in dropped])[-POINTERS_KEPT:]
    filtered = accounting["filtered"] | {
        "tailSliceEntries": accounting["filtered"].get("tailSliceEntries", 0) + kept.dropped
    }
    accounting = accounting | {
        "rendered": {"count": len(entries), "fromIndex": first, "toIndex": last, "askUserEntries": questions},
        "filtered": filtered,
        "recovery": recovery,
        "autoLargeDigest": kept.automatic or accounting.get("autoLargeDigest"),
    }
    warnings = digest["warnings"]
    if kept.automatic:
        warnings = [
            *warnings,
            f"This digest is large, so its first {kept.dropped} entries are left out. --max-turns shows more.",
        ]
    span = digest["range"] | {"renderedFromIndex": first, "renderedToIndex": last}
    return digest | {"range": span, "accounting": accounting, "warnings": warnings, "entries": entries}


def last_entries(digest: Record, count: int) -> Record:
    cut = len(digest["entries"]) - count
    dropped = digest["entries"][:cut]
    assistant = [entry for entry in dropped if entry["role"] == "assistant"]
    return with_entries(digest, Kept(digest["entries"][cut:], cut, list(filter(is_human, dropped)), assistant, None))


def pointer(digest: Record, entry: Record) -> Record:
    place = {"transcriptPath": digest["transcriptPath"], "indexBase": digest["range"]["indexBase"]}
    if "entryKey" in entry:
        return place | {"frameIndex": entry["sourceFrameIndex"], "entryKey": entry["entryKey"]}
    return place | {"recordIndex": entry["recordIndex"]}


class AlertCollector:
    """What the peer did in the digest's range, by the same rules as `watch`."""

    def __init__(self, log: Log, request: Request, modified: float) -> None:
        from seance.rules.alert_tracker import AlertTracker  # the rules are slow to load

        self._log, self._modified, self._tracker = log, modified, AlertTracker(request.rules)

    def examine(self, entry: Entry, parser: Parser) -> None:
        self._tracker.take(entry.events, lambda: record_position(self._log, parser, entry, self._modified))

    def alerts(self, after_line: int = 0, last_line: float = math.inf) -> list[Record]:
        return [
            alert.public_fields() for alert in self._tracker.raised.values() if after_line < alert.line <= last_line
        ]
