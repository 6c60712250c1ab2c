"""Digest schema 1: a log as numbered records. Reading resumes where it stopped, if the log's storage allows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from zlib import crc32

from seance.bounded import remember
from seance.events import Answer, Event, Message, Question, Step, StepEnded, Unread, Voice
from seance.observer import entries
from seance.observer.candidates import Candidate
from seance.observer.choice import Choice
from seance.observer.digest import DigestBuilder, Reading
from seance.observer.engagement import CountingReader
from seance.observer.request import DigestRequest
from seance.observer.schema import Content, Mode, ReadPosition, Span
from seance.sessions.continuations import read_ending
from seance.sessions.ids import pin_of_file
from seance.text import clean, clean_name
from seance.text.secret_files import names_secret_file
from seance.text.times import now

_FILTERS = ("toolCalls", "toolResults", "commandMessages", "bootstrapRecords", "bootstrapMessages", "metadataRecords")
_MOST_PARTS_NAMED = 5


class Revisions:
    """What is new in a log whose records change in place, as the rows of a database do.

    Events are matched by content, not position, so a reply that fills an empty row or replaces a deleted one is new.
    """

    def __init__(self, saved: ReadPosition) -> None:
        self.checksums: list[int] = []  # There is one for each event of this reading.
        self._told = Counter(saved.get("told", ()))
        # A position without checksums can say only how many records were read.
        self._records_told = 0 if "told" in saved else saved["lastRecordIndex"]

    def untold(self, index: int, events: Sequence[Event]) -> list[Event]:
        """The events of a record that no earlier reading had. Every record must be given, in order."""
        untold = []
        for event in events:
            self.checksums.append(checksum := _checksum(event))
            self._told[checksum] -= 1
            if self._told[checksum] < 0 and index >= self._records_told:
                untold.append(event)
        return untold


def read_records_digest(choice: Choice, request: DigestRequest, mode: Mode, saved: ReadPosition | None) -> Reading:
    """Read from the saved position, or else from the start. May raise OSError."""
    winner, counting = choice.winner, CountingReader(choice.winner.log, saved)
    warnings = [_why_restarted(winner, saved)] if saved and counting.restarted else []
    if counting.restarted or not saved:
        saved = winner.position()
    start = counting.counts.records if counting.resumes else saved["lastRecordIndex"]
    warnings += [] if start else _earlier_parts(winner)
    revisions = None if counting.resumes else Revisions(saved)
    wanted, builder = _EntryFilter(request, saved), DigestBuilder(choice, request)
    for index, entry in counting.entries():
        events = revisions.untold(index, entry.events) if revisions else entry.events
        if events or index >= start:
            start = min(start, index)
            for content in wanted.entries(events, is_record=entry.record is not None):
                builder.add({**content, "recordIndex": index})
            builder.note_line(entry.line)
    total = counting.counts.records
    start = min(start, total)
    span = Span(fromIndex=start, toIndex=max(start, total - 1), nextIndex=total, totalRecords=total)
    warnings += [f"Not understood: {times} x {what}." for what, times in wanted.not_understood.most_common(5)]
    digest = builder.finish(mode, span, counting.counts.engagement(), wanted.filtered, warnings)
    progress = counting.progress() | {"lastReadAt": now(), "tools": wanted.tools, "secretCalls": wanted.secret_calls}
    if revisions:
        progress["told"] = revisions.checksums
    return Reading(digest, winner.position(total, total, progress))


def _why_restarted(winner: Candidate, saved: ReadPosition) -> str:
    if winner.is_at(saved["transcriptPath"]):
        return "The log was replaced or cut short, so this digest starts again from its beginning."
    return (
        "The session has carried on in a new log, and this digest starts at its beginning."
        f" The old log was read up to record {saved['lastRecordIndex']}."
    )


def _earlier_parts(winner: Candidate) -> list[str]:
    """A digest covers one log, so it names the others that hold some of the conversation."""
    parts = []
    for log in winner.other_logs[:_MOST_PARTS_NAMED]:
        with suppress(OSError):
            if read_ending(log).spoken is not None:
                parts.append(f"An earlier part is in another log. Read it with: review --session {pin_of_file(log)}")
    return list(map(clean_name, parts))


class _EntryFilter:
    """Passes the entries that were asked for, and counts the rest, so that an empty digest is explained."""

    def __init__(self, request: DigestRequest, saved: ReadPosition) -> None:
        self.filtered = dict.fromkeys(_FILTERS, 0)
        self.not_understood: Counter[str] = Counter()
        # A result names neither its tool nor its files, so these are remembered from the call.
        self.tools, self.secret_calls = saved.get("tools", {}), saved.get("secretCalls", {})
        self._request = request

    def entries(self, events: Sequence[Event], is_record: bool) -> list[Content]:
        counted = sum(self.filtered.values())
        for step in events:
            if isinstance(step, Step) and names_secret_file(step.command or step.path or str(step.arguments)):
                remember(self.secret_calls, step.id, True)
        kept = [entry for event in _one_step_a_call(events) if (entry := self._entry(event))]
        if any(isinstance(event, Message) and event.voice is Voice.INJECTED for event in events):
            self.filtered["bootstrapRecords"] += 1
        if is_record and not kept and counted == sum(self.filtered.values()):
            self.filtered["metadataRecords"] += 1
        return kept

    def _entry(self, event: Event) -> Content | None:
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
            case StepEnded() if request.include_tool_results:
                return entries.result_entry(event, self.tools.get(event.id, "tool"), event.id in self.secret_calls)
            case StepEnded():
                self.filtered["toolResults"] += 1
            case Unread(what):
                self.not_understood[clean(what)] += 1
        return None


def _one_step_a_call(events: Sequence[Event]) -> Iterator[Event]:
    last_call = None
    for event in events:
        if not (isinstance(event, Step) and event.id and event.id == last_call):
            yield event
        last_call = event.id if isinstance(event, Step) else None


def _checksum(event: Event) -> int:
    """A call is still the same call once its outcome is known, and a client may later prune its output."""
    if isinstance(event, Step):
        content: object = (event.id, event.name, event.command, event.path)
    else:
        content = (event.id, event.outcome) if isinstance(event, StepEnded) else event
    return crc32(ascii((type(event).__name__, content)).encode())
