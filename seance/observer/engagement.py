"""How much of a conversation a log holds. Messages are counted as the log is read, and never twice."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from glob import escape, glob
from zlib import crc32

from seance.agents import get_client
from seance.agents.base import Log
from seance.errors import UserError
from seance.events import Answer, Event, Message, Question, Voice
from seance.observer.entries import automatic_control
from seance.observer.positions import CorruptStateError, observer_folder, read_state, write_state
from seance.observer.schema import Engagement, Progress, SavedCounts
from seance.paths import make_state_folder, remove_file
from seance.sessions.reader import Checkpoint, Entry, SessionReader

_INDEXES_KEPT = 50
_TALLIES = "tallies"


class MessageCounts:
    def __init__(self, saved: SavedCounts | None = None) -> None:
        saved = saved or {"records": 0, "counts": {}, "bootstrap": []}
        self.records, self._counts, self._bootstrap = saved["records"], Counter(saved["counts"]), saved["bootstrap"]

    def save(self) -> SavedCounts:
        return {"records": self.records, "counts": self._counts, "bootstrap": self._bootstrap}

    def add_record(self, events: Sequence[Event]) -> None:
        injected = False
        for event in events:
            if isinstance(event, Message) and event.text:
                typed = event.voice in (Voice.HUMAN, Voice.QUEUED) and not automatic_control(event.text)
                self._counts["assistant" if event.voice is Voice.ASSISTANT else "human" if typed else "synthetic"] += 1
                injected = injected or event.voice is Voice.INJECTED
            elif isinstance(event, Question):
                self._counts["assistant"] += 1
            elif isinstance(event, Answer) and event.choices and event.certainly_human:
                self._counts["answers"] += 1
        if injected:
            self._counts["bootstrap"] += 1
            if len(self._bootstrap) < _INDEXES_KEPT:
                self._bootstrap.append(self.records)
        self.records += 1

    def engagement(self, needs_assistant: bool = False) -> Engagement:
        counts = self._counts
        human = counts["human"] + counts["answers"]
        engaged = human > 0 and (counts["assistant"] > 0 or not needs_assistant)
        return {
            "status": "engaged" if engaged else "unengaged",
            "engaged": engaged,
            "recordCount": self.records,
            "genuineUserMessages": counts["human"],
            "operatorAskUserAnswers": counts["answers"],
            "syntheticUserMessages": counts["synthetic"],
            "assistantMessages": counts["assistant"],
            "realMessageCount": human + counts["assistant"],
            "hasAssistantAndUser": human > 0 and counts["assistant"] > 0,
            "bootstrapRecordIndexes": self._bootstrap,
            "bootstrapRecordCount": counts["bootstrap"],
        }


class CountingReader:
    """Reads on from saved progress, and keeps the counts true to the log as it is now. May raise OSError."""

    def __init__(self, log: Log, saved: Progress | None) -> None:
        self.resumes = get_client(log.client).source(log).resumes
        saved = saved if saved and self.resumes else {}
        checkpoint = Checkpoint(*saved.get("checkpoint", ()))
        fits = get_client(log.client).parser(log).can_restore(checkpoint.parser)
        self.reader = SessionReader(log, checkpoint if fits else Checkpoint(checkpoint.position))
        line = self.reader.position.line
        self.restarted = self.reader.realign()
        if not fits:  # The position is the user's, but the parser's memory is only a cache.
            self.reader.rebuild_parser()
        self.counts = MessageCounts(None if self.restarted else saved.get("tally"))
        if not self.restarted:  # If the client has replaced its last line, that line is counted again.
            self.counts.records -= line - self.reader.position.line

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """The new entries, each with its record's index."""
        for entry in self.reader.entries():
            yield self.counts.records, entry
            if entry.record is not None:
                self.counts.add_record(entry.events)

    def progress(self) -> Progress:
        return {"checkpoint": self.reader.checkpoint(), "tally": self.counts.save()}


def count_messages(log: Log) -> MessageCounts:
    """The counts are cached where the state folder allows, so that only new bytes are read. May raise OSError."""
    path, saved = "", None
    with suppress(OSError, CorruptStateError):
        path = os.path.join(make_state_folder("observer", _TALLIES), f"{crc32(os.fsencode(log.key)):08x}.json")
        saved = read_state(path, Progress)
    counting = CountingReader(log, saved if saved and saved.get("log") == log.key else None)
    start = counting.reader.position
    for _ in counting.entries():
        pass
    if path and counting.reader.position != start:
        with suppress(OSError):
            write_state(path, counting.progress() | {"log": log.key}, durable=False)
            if not saved:
                _prune_once(os.path.dirname(path))
    return counting.counts


def clear_counts() -> None:
    for path in _tallies_in(observer_folder(_TALLIES)):
        remove_file(path)


@cache
def _prune_once(folder: str) -> None:
    """Remove the counts of logs that have gone. A process does this when it first adds to the cache."""
    for path in _tallies_in(folder):
        with suppress(OSError, CorruptStateError, UserError):
            key = (read_state(path, Progress) or {}).get("log", "")
            if not (os.path.exists(key) or os.path.exists(key.rpartition("#")[0])):  # A database's key names a chat.
                remove_file(path)


def _tallies_in(folder: str) -> list[str]:
    return glob(f"{escape(folder)}/*.json")
