"""Reading the bound log: what is new in it as events, or as bare activity if its format is strange."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from seance.agents.base import Log
from seance.agents.fields import Record
from seance.events import Activity, Ending, Event, LogMoved, TurnEnded, TurnStarted, Unread
from seance.sessions.reader import Checkpoint, SessionReader
from seance.tail.lines import LINE_LIMIT, open_regular, position_near_end
from seance.text.times import parse_time

# What was written between the launch and our first look at an old log lies within this of its end.
_RECENT_BYTES = 2 * 1024 * 1024


class PlainFile:
    """The log of an agent that we know nothing about."""

    cwd = ""
    by_activity = True

    def __init__(self, path: str) -> None:
        self.path = path
        self.last_record = ""
        self._stamp: tuple[int, int] | None = None

    def read(self) -> Iterator[Event]:
        if self._was_modified():
            yield Activity()

    def read_sidecar(self, name: str) -> Iterator[Event]:
        return iter(())

    def _was_modified(self) -> bool:
        with suppress(OSError):
            status = os.stat(self.path)
            before, self._stamp = self._stamp, (status.st_size, status.st_mtime_ns)
            return self._stamp != before and (before is not None or status.st_size > 0)
        return False


class ClientLog(PlainFile):
    """A known client's log. Up to byte `history`, only records stamped after the launch are news."""

    def __init__(
        self, log: Log, launched: float, history: int, activity_only: bool, is_ours: Callable[[int], bool]
    ) -> None:
        super().__init__(log.path)
        start = position_near_end(log.path, _RECENT_BYTES) if history else ()
        self.reader = SessionReader(log, Checkpoint(start))
        self.by_activity = activity_only
        self._launched, self._history, self._activity_only, self._is_ours = launched, history, activity_only, is_ours
        self._understood = self._misread = 0
        self._has_markers = False
        self._last_was_ours = True  # two panes can be in one chat, and its snapshots name no writer

    def read(self) -> Iterator[Event]:
        with suppress(OSError):  # a deleted log has nothing new
            modified, understood = self._was_modified(), self._understood
            if self.reader.realign():
                self._history = os.path.getsize(self.path)
            for event in self._events():
                if isinstance(event, TurnStarted):
                    self._has_markers = True
                    yield from self._choose_mode()
                if isinstance(event, LogMoved) or not self.by_activity:
                    yield event
            yield from self._choose_mode()
            is_news = self._understood > understood or self.reader.position.offset > self._history or not self._history
            if self.by_activity and modified and is_news:
                yield Activity()

    def read_sidecar(self, name: str) -> Iterator[Event]:
        with suppress(OSError), open_regular(os.path.join(os.path.dirname(self.path), name)) as file:
            if self._last_was_ours and not self.by_activity and (size := os.fstat(file.fileno()).st_size) <= LINE_LIMIT:
                for event in self.reader.parser.feed_sidecar(name, file.read(size)):
                    self.last_record = name
                    yield event

    def skip_to(self, other: "ClientLog") -> None:
        self.reader = SessionReader(self.reader.log, Checkpoint(other.reader.position))

    def _choose_mode(self) -> Iterator[Event]:
        was_by_activity = self.by_activity
        self.by_activity = self._activity_only or (not self._has_markers and self._misread > self._understood)
        if was_by_activity and not self.by_activity:
            yield TurnEnded(Ending.INTERRUPTED)

    def _events(self) -> Iterator[Event]:
        for until, admit in ((self._history, self._is_recent), (None, self._is_own)):
            for entry in self.reader.entries(until, admit):
                if entry.events and isinstance(entry.events[0], Unread):
                    self._misread += until is None
                    continue
                self._understood += 1
                self.cwd = self.reader.parser.cwd
                for event in entry.events:
                    written = self.reader.parser.time_of(entry.record or {})
                    self.last_record = f"{type(event).__name__}, written at {written[:40]}"
                    yield event

    def _is_own(self, record: Record) -> bool:
        writer = self.reader.parser.writer_of(record)
        self._last_was_ours = writer is None or self._is_ours(writer)
        return self._last_was_ours

    def _is_recent(self, record: Record) -> bool:
        written = parse_time(self.reader.parser.time_of(record))
        return written is not None and written >= self._launched - 0.001 and self._is_own(record)
