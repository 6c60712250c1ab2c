"""Digest schema 1: a log as numbered records. Reading resumes at a byte offset."""

from collections import Counter
from collections.abc import Iterator, Sequence

from seance.agents import get_client
from seance.agents.fields import Record
from seance.bounded import remember
from seance.events import Answer, Event, Message, Question, Step, StepEnded, Unread, Voice
from seance.observer import entries
from seance.observer.choice import Choice
from seance.observer.digest import AlertCollector, Reading, envelope, with_entries
from seance.observer.engagement import Tally
from seance.observer.request import Request
from seance.observer.trimming import Trimmer
from seance.sessions.reader import Checkpoint, SessionReader
from seance.text import clean
from seance.text.times import now

INDEX_BASE = "zero-based-jsonl-record-index"
_FILTERS = ("toolCalls", "toolResults", "commandMessages", "bootstrapRecords", "bootstrapMessages", "metadataRecords")


def read_records(choice: Choice, request: Request, mode: str, saved: Record | None) -> Reading:
    """From the saved position, or from the start. May raise OSError."""
    log, warnings = choice.winner.log, []
    saved, resumes = saved or {}, get_client(log.client).source(log).resumes
    checkpoint = Checkpoint(*saved["checkpoint"]) if "checkpoint" in saved and resumes else None
    reader = SessionReader(log, checkpoint)
    line = reader.position.line
    if reader.realign():
        warnings.append("The log was replaced or cut short, so this digest starts again from its beginning.")
        saved, line = {}, 0
    tally = Tally(saved.get("tally") if checkpoint else None)
    tally.records -= line - reader.position.line  # a last line that was replaced
    start = tally.records if resumes else saved.get("lastRecordIndex", 0)
    sieve, trimmer = _Sieve(request, saved.get("tools", {})), Trimmer(request)
    collector = AlertCollector(log, request, choice.winner.modified) if request.include_alerts else None
    for entry in reader.entries():
        index = tally.records
        if entry.record is not None:
            tally.add(entry.events)
        if index >= start:
            for kept in sieve.entries(entry.events, is_record=entry.record is not None):
                trimmer.add(kept | {"recordIndex": index})
            if collector:
                collector.examine(entry, reader.parser)
    total = tally.records
    start = min(start, total)
    span = {"fromIndex": start, "toIndex": max(start, total - 1), "nextIndex": total, "totalRecords": total}
    warnings += [f"Not understood: {times} x {what}." for what, times in sieve.not_understood.most_common(5)]
    digest = envelope(1, choice, request, mode, warnings) | {
        "engagement": tally.engagement(),
        "range": {"indexBase": INDEX_BASE, **span, "newRecords": total - start},
        "accounting": {
            "indexBase": INDEX_BASE,
            "raw": span | {"count": total - start},
            "filtered": {name: sieve.filtered[name] for name in _FILTERS},
            "recovery": {"omittedUserMessages": []},
        },
    }
    position = choice.winner.identity() | {
        "lastRecordIndex": total,
        "lastTotalRecords": total,
        "lastReadAt": now(),
        "checkpoint": reader.checkpoint(),
        "tally": tally.save(),
        "tools": sieve.tools,
    }
    return Reading(
        with_entries(digest, trimmer.result()) | ({"alerts": collector.alerts()} if collector else {}), position
    )


class _Sieve:
    """Passes the entries that were asked for, and counts the rest, so that an empty digest is explained."""

    def __init__(self, request: Request, tools: dict[str, str]) -> None:
        self.filtered: Counter[str] = Counter()
        self.not_understood: Counter[str] = Counter()
        self.tools = tools  # call -> its tool, which a result does not name
        self._request = request

    def entries(self, events: Sequence[Event], is_record: bool) -> Iterator[Record]:
        counted = sum(self.filtered.values())
        kept = [entry for event in _one_step_a_call(events) if (entry := self._entry(event))]
        if any(isinstance(event, Message) and event.voice is Voice.INJECTED for event in events):
            self.filtered["bootstrapRecords"] += 1
        if is_record and not kept and counted == sum(self.filtered.values()):
            self.filtered["metadataRecords"] += 1
        return iter(kept)

    def _entry(self, event: Event) -> Record | None:
        request = self._request
        match event:
            case Message(Voice.INJECTED):
                self.filtered["bootstrapMessages"] += 1
            case Message(Voice.COMMAND) if not request.include_command_messages:
                self.filtered["commandMessages"] += 1
            case Message(_, text) if text:
                return entries.message_entry(event)
            case Question():
                return entries.question_entry(event, descriptions=request.include_tools)
            case Answer():
                return entries.answer_entry(event)
            case Step():
                remember(self.tools, event.id, event.name[:80])
                self.filtered["toolCalls"] += not request.include_tools
                return entries.call_entry(event) if request.include_tools else None
            case StepEnded():
                self.filtered["toolResults"] += not request.include_tool_results
                if request.include_tool_results:
                    return entries.result_entry(event, self.tools.get(event.id, "tool"))
                return None
            case Unread(what):
                self.not_understood[clean(what)] += 1
        return None


def _one_step_a_call(events: Sequence[Event]) -> Iterator[Event]:
    last_call = None
    for event in events:
        if not (isinstance(event, Step) and event.id and event.id == last_call):
            yield event
        last_call = event.id if isinstance(event, Step) else None
