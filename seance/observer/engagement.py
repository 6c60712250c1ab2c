"""How much of a conversation a log holds. It is counted as the log is read, and never twice."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from zlib import crc32

from seance.agents.base import Log
from seance.agents.fields import Record
from seance.events import Answer, Event, Message, Question, Voice
from seance.observer.entries import automatic_control
from seance.observer.state import CorruptStateError, read_state, write_state
from seance.paths import make_state_folder
from seance.sessions.reader import Checkpoint, SessionReader

_INDEXES_KEPT = 50


class Tally:
    def __init__(self, saved: Record | None = None) -> None:
        saved = saved or {}
        self.records: int = saved.get("records", 0)
        self._counts: Counter[str] = Counter(saved.get("counts", {}))
        self._bootstrap: list[int] = list(saved.get("bootstrap", ()))

    def save(self) -> Record:
        return {"records": self.records, "counts": self._counts, "bootstrap": self._bootstrap}

    def add(self, events: Sequence[Event]) -> None:
        """One record."""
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

    def engagement(self, needs_assistant: bool = False) -> Record:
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


def tally_of(log: Log) -> Tally:
    """From a cache where the state folder allows, so that only new bytes are read. May raise OSError."""
    saved: Record = {}
    path = ""
    with suppress(OSError, CorruptStateError):
        path = os.path.join(make_state_folder("observer", "tallies"), f"{crc32(os.fsencode(log.key)):08x}.json")
        saved = read_state(path) or {}
    checkpoint = Checkpoint(*saved["checkpoint"]) if saved.get("log") == log.key else None
    reader = SessionReader(log, checkpoint)
    line = reader.position.line
    if reader.realign() or checkpoint is None:
        saved, line = {}, 0
    tally, start = Tally(saved.get("tally")), reader.position
    tally.records -= line - start.line  # a last line that was replaced
    for entry in reader.entries():
        if entry.record is not None:
            tally.add(entry.events)
    if path and reader.position != start:
        with suppress(OSError):
            write_state(path, {"log": log.key, "checkpoint": reader.checkpoint(), "tally": tally.save()}, durable=False)
    return tally
