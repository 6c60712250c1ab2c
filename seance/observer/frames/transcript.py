"""A Cursor transcript as frames, which are its physical lines, and turns, which end at a closing frame."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from seance.agents.base import Parser
from seance.agents.fields import Record, decode_record
from seance.events import Event, TurnEnded
from seance.tail.lines import LINE_LIMIT

INDEX_BASE = "zero-based-jsonl-frame-index"


class Frame(NamedTuple):
    number: int
    start: int
    raw: bytes
    state: str  # parsed, blank, partial or malformed
    record: Record | None = None
    events: Sequence[Event] = ()

    @property
    def blocks(self) -> bool:
        return self.state in ("partial", "malformed")

    @property
    def ending(self) -> TurnEnded | None:
        return next((event for event in self.events if isinstance(event, TurnEnded)), None)


def read_frames(file: BinaryIO, start: int, number: int, parser: Parser) -> Iterator[Frame]:
    file.seek(start)
    while raw := file.readline(LINE_LIMIT):
        if not raw.endswith(b"\n"):
            yield Frame(number, start, raw, "partial" if len(raw) < LINE_LIMIT else "malformed")
        elif not raw.strip():
            yield Frame(number, start, raw, "blank")
        elif isinstance(record := decode_record(raw), dict):
            yield Frame(number, start, raw, "parsed", record, parser.feed(record))
        else:
            yield Frame(number, start, raw, "malformed")
        start, number = start + len(raw), number + 1


def hash_prefix(file: BinaryIO, length: int) -> "hashlib._Hash":
    digest = hashlib.sha256()
    file.seek(0)
    while length > 0 and (chunk := file.read(min(length, 1 << 20))):
        digest.update(chunk)
        length -= len(chunk)
    return digest
