"""A log's records as events, from wherever reading last stopped."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from seance.agents import get_client
from seance.agents.base import Log, Parser
from seance.agents.fields import Record
from seance.alerts import RecordPosition
from seance.events import Event, Unread
from seance.tail.lines import LINE_LIMIT, TOO_LONG, Position, Tail
from seance.text.times import parse_time

NOT_JSON = Unread("a line that is not a JSON object")
OVER_THE_LIMIT = Unread(f"a line of more than {LINE_LIMIT >> 20} MiB")
_FIRST_LOOK, _HEAD_BYTES = 32 * 1024, 4 * 1024 * 1024

Decoder = Callable[[bytes], object]


class Wants(Enum):
    """What a consumer needs. It may get more, and may change its mind between entries."""

    EVERYTHING = auto()
    OUTCOMES = auto()  # steps, and how they ended
    STEPS = auto()


class Entry(NamedTuple):
    line: int
    record: Record | None  # None for a line that could not be decoded
    events: Sequence[Event]


class Checkpoint(NamedTuple):
    """Enough to resume reading. It survives a trip through JSON."""

    position: Sequence[Any] = ()
    parser: Record | None = None


def decode_leniently(line: bytes) -> object:
    """Takes the bad UTF-8 and lone surrogates that real logs hold. None for what is not JSON at all."""
    try:
        return json.loads(line.decode(errors="replace").lstrip("\0\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None


@cache
def quick_decoder() -> Decoder:
    """Three times as fast, for 3 MB and 20 ms of imports: worth it for a scan, not for a pane's monitor."""
    import msgspec

    strict = msgspec.json.Decoder().decode

    def decode(line: bytes) -> object:
        try:
            return strict(line)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            return decode_leniently(line)

    return decode


def decoder_for(log: Log, checkpoint: Checkpoint | None) -> Decoder:
    """The quick one, if there is enough to read to pay for loading it. May raise OSError."""
    unread = os.path.getsize(log.path) - Position(*checkpoint.position if checkpoint else ()).offset
    return quick_decoder() if abs(unread) > _HEAD_BYTES else decode_leniently


def is_whole_record(line: bytes) -> bool:
    return line.rstrip().endswith(b"}") and isinstance(decode_leniently(line), dict)


class SessionReader:
    def __init__(self, log: Log, checkpoint: Checkpoint | None = None, decode: Decoder = decode_leniently) -> None:
        self.log = log
        self.wants = Wants.EVERYTHING
        self.parser = get_client(log.client).parser(log)
        self._decode = decode
        self._tail = Tail(log.path, Position(*checkpoint.position if checkpoint else ()), is_whole_record)
        if checkpoint and checkpoint.parser:
            self.parser.restore(checkpoint.parser)

    @property
    def position(self) -> Position:
        return self._tail.position

    def checkpoint(self) -> Checkpoint:
        """Valid once `entries` has run to its end."""
        return Checkpoint(self.position, self.parser.save())

    def realign(self) -> bool:
        """Call before `entries`. True if the log was replaced or cut short, so that reading starts again."""
        line = self.position.line
        if self.log.chat_stamp or self._tail.realign():
            self._tail.position = Position()
            self.parser = get_client(self.log.client).parser(self.log)
            return line > 0
        if self.position.line < line:
            self.parser.retract()
        return False

    def entries(self, until: int | None = None, admit: Callable[[Record], bool] | None = None) -> Iterator[Entry]:
        """New entries, up to byte `until`. Records that `admit` refuses never reach the parser. May raise OSError."""
        if self.log.chat_stamp:
            for number, stored in enumerate(get_client(self.log.client).chat_records(self.log), 1):
                self._tail.position = Position(line=number)
                yield Entry(number, stored, self._feed(stored))
            return
        decode, can_skip = self._decode, self.parser.can_skip
        everything, outcomes = Wants.EVERYTHING, Wants.OUTCOMES
        for lines in self._tail.batches(until):
            for number, line in enumerate(lines, self.position.line - len(lines) + 1):
                wants = self.wants
                if wants is not everything and can_skip(line, wants is outcomes) and line.endswith(b"}\n"):
                    continue
                record = decode(line)
                if not isinstance(record, dict):
                    if line.strip():
                        yield Entry(number, None, [OVER_THE_LIMIT if line == TOO_LONG else NOT_JSON])
                elif admit is None or admit(record):
                    yield Entry(number, record, self._feed(record))

    def _feed(self, record: Record) -> Sequence[Event]:
        try:
            return self.parser.feed(record)
        except Exception as error:  # noqa: BLE001 - one odd record must not cost the rest of the log
            return [Unread(f"a record that could not be parsed ({type(error).__name__})")]


class Head(NamedTuple):
    parser: Parser
    lines: int
    started: str


def read_head(log: Log) -> Head:
    """Read just far enough to know whose session this is, and where. May raise OSError."""
    reader = SessionReader(log)
    lines, started = 0, ""
    for entry in chain(reader.entries(until=_FIRST_LOOK), () if log.chat_stamp else reader.entries(until=_HEAD_BYTES)):
        lines, started = entry.line, started or reader.parser.time_of(entry.record or {})
        if reader.parser.cwd:
            break
    return Head(reader.parser, lines, started)


def record_position(log: Log, parser: Parser, entry: Entry, modified: float) -> RecordPosition:
    """Where an entry stands, for the rules. `modified` stands in for the time of a record that has none."""
    stamp = parser.time_of(entry.record or {})
    time = parse_time(stamp) if stamp.isascii() and stamp.isprintable() else None
    return RecordPosition(
        agent=parser.client,
        session_id=parser.session_id,
        project=parser.project,
        id_scope=parser.project if get_client(log.client).ids_span_sessions else parser.session_id,
        log=log.key,
        line=entry.line,
        timestamp=None if time is None else stamp[:40],
        time=time or modified,
    )
