"""A transcript as frames, which are its physical lines, and the proof that it is the one that was read before.

Where that proof fails, reading stops rather than guess.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from seance.agents import get_client
from seance.agents.base import Parser
from seance.agents.fields import Record, decode_record
from seance.events import Event, TurnEnded, TurnStarted
from seance.observer.choice import Choice
from seance.observer.digest import FRAME_INDEX
from seance.observer.request import DigestRequest, blocked
from seance.observer.schema import ReadPosition, Reply
from seance.tail.lines import LINE_LIMIT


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

    def describe(self) -> Reply:
        end = self.start + len(self.raw)
        return {"frameIndex": self.number, "byteStart": self.start, "byteEnd": end, "parseState": self.state}


class Settled(NamedTuple):
    """The end of the last closed turn."""

    frame: int = 0
    offset: int = 0
    closing_offset: int = 0  # That turn's closing frame starts here.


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


def verify(file: BinaryIO, choice: Choice, request: DigestRequest, saved: ReadPosition) -> Settled:
    """Where reading may safely resume."""
    pin, continuity, status = choice.winner.pin, saved["continuity"], os.fstat(file.fileno())
    settled = Settled(continuity["nextFrameIndex"], continuity["prefixBytes"], saved["closingOffset"])
    if not status.st_ino:
        raise blocked(pin, request, "FILE_IDENTITY_UNAVAILABLE", "The file system gives the transcript no inode")
    if continuity["indexBase"] != FRAME_INDEX:
        raise blocked(pin, request, "INDEX_BASE_MISMATCH", "The saved position counts something other than frames")
    if saved["identity"] != identity_of(choice, request):
        raise blocked(pin, request, "ROTATION_UNSUPPORTED", "The session's folder or transcript has moved")
    is_long_enough = status.st_size >= settled.offset
    intact = is_long_enough and hash_prefix(file, settled.offset).hexdigest() == continuity["prefixSha256"]
    reopened = not intact and _closing_frame_became_a_prompt(file, choice, settled, saved["closingSha256"])
    if not is_long_enough and not reopened:
        raise blocked(pin, request, "TRANSCRIPT_SHRANK", "The transcript is shorter than what was read")
    if (status.st_dev, status.st_ino) != (continuity["device"], continuity["inode"]):
        raise blocked(pin, request, "TRANSCRIPT_REPLACED", "The transcript was replaced by another file")
    if not intact and not reopened:
        raise blocked(pin, request, "PREFIX_MISMATCH", "Turns that were read have changed")
    return Settled(settled.frame - 1, settled.closing_offset, settled.closing_offset) if reopened else settled


def identity_of(choice: Choice, request: DigestRequest) -> list[str]:
    log = choice.winner.log
    return [log.client, os.path.realpath(request.cwd), log.session_id, os.path.realpath(log.path)]


def _closing_frame_became_a_prompt(file: BinaryIO, choice: Choice, settled: Settled, before_closing: str) -> bool:
    """The client writes each new prompt over the last turn's closing frame."""
    start = settled.closing_offset
    if start == settled.offset or hash_prefix(file, start).hexdigest() != before_closing:
        return False
    parser = get_client(choice.winner.log.client).parser(choice.winner.log)
    frame = next(read_frames(file, start, 0, parser), None)
    return frame is not None and (
        frame.state == "partial" or any(isinstance(event, TurnStarted) for event in frame.events)
    )
