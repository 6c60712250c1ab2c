"""Files that hold one JSON object a line, plain or compressed."""

import errno
import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from seance.agents.fields import Record, decode_record, mappings
from seance.agents.sources import LineFilter, Numbered, Source
from seance.events import Unread
from seance.tail.lines import (
    LINE_LIMIT,
    TOO_LONG,
    Position,
    Tail,
    open_regular,
    position_at,
    position_near_end,
    split_lines,
)

NOT_JSON = Unread("a line that is not a JSON object")
OVER_THE_LIMIT = Unread(f"a line of more than {LINE_LIMIT >> 20} MiB")
CR_LINE_ENDS = Unread("records whose lines end in CR alone (convert the line ends to LF)")
_CR_BETWEEN_RECORDS = re.compile(rb"\}\r+\{")
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode

# Where a record is glued to one that was cut inside a string, its first quote seems to close that string. No JSON has a
# word right after a string, so such a string is taken only as far as the brace.
_STRING = rb'"(?>[^"\\{]++|\\[^{]|\\|\{(?!"[\w$]))*+"?'
_TOKEN = re.compile(_STRING + rb'|[][{}:,]|[^][{}:,"\s]++')


class JsonLines(Source):
    """A file that grows at its end."""

    def realign(self) -> bool:
        tail = self._tail()
        restarted, self.position = tail.realign(), tail.position
        return restarted

    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        for lines in self._batches(until):
            for number, line in enumerate(lines, self.position.line - len(lines) + 1):
                if skip and skip(line) and _is_one_value(line):
                    continue
                if isinstance(record := decode_record(line), dict):
                    yield number, record
                elif line.strip():
                    yield from ((number, found) for found in _salvaged(line))

    def seek_near_end(self, window: int) -> bool:
        self.position = position_near_end(self.path, window)
        return self.position.offset > 0

    def pass_over(self, lines: int) -> None:
        tail = self._tail()
        for _ in () if self.is_archive else tail.batches():
            if tail.position.line > lines:
                break
            self.position = tail.position

    def rotated(self) -> Source | None:
        if self.position.inode in (0, os.stat(self.path).st_ino):
            return None
        with os.scandir(os.path.dirname(self.path)) as entries:
            for path in (entry.path for entry in entries if entry.inode() == self.position.inode):
                earlier = JsonLines(path)
                earlier.position = self.position
                if not earlier.realign():
                    return earlier
        return None

    def _batches(self, until: int | None) -> Iterator[list[bytes]]:
        tail = self._tail()
        for lines in tail.batches(until):
            self.position = tail.position
            yield lines

    def _tail(self) -> Tail:
        return Tail(self.path, self.position, _needs_no_newline)


class CompressedJsonLines(JsonLines):
    """A log that was finished and then packed with zstd. It is read once, and whole."""

    is_archive = True

    def seek_near_end(self, window: int) -> bool:
        return False

    def _batches(self, until: int | None) -> Iterator[list[bytes]]:
        import zstandard  # Few users turn compression on, so the others are spared the import.

        if self.position.offset:
            return
        with open_regular(self.path) as file:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
            try:
                for batch in split_lines(stream.read, _needs_no_newline, at_head=True):
                    self.position = Position(line=self.position.line + len(batch.lines))
                    yield batch.lines
            except zstandard.ZstdError as error:
                raise OSError(errno.EINVAL, "Not valid zstd data", self.path) from error
            self.position = position_at(file, os.fstat(file.fileno()).st_size)._replace(line=self.position.line)


def _is_one_value(line: bytes) -> bool:
    try:
        _check_syntax(line)
    except (msgspec.MsgspecError, RecursionError):
        return False
    return True


def _salvaged(line: bytes) -> Sequence[Record | Unread]:
    """The whole records in a line that is not one record, and then an `Unread` if anything is lost."""
    if line == TOO_LONG:
        return [OVER_THE_LIMIT]
    if _CR_BETWEEN_RECORDS.search(line):
        return [CR_LINE_ENDS]
    pieces = list(map(decode_record, glued_pieces(line)))
    records = mappings(pieces)
    return records if len(records) == len(pieces) else [*records, NOT_JSON]


def _needs_no_newline(line: bytes) -> bool:
    """A whole record needs none. A file whose lines end in CR alone will never get one, and must be named."""
    if _CR_BETWEEN_RECORDS.search(line):
        return True
    if not line.rstrip().endswith(b"}"):
        return False
    return isinstance(decode_record(line) or decode_record([*glued_pieces(line)][-1]), dict)


def glued_pieces(line: bytes) -> Iterator[bytes]:
    """The line, split before each brace that cannot belong to what precedes it. Any piece may be cut off.

    A client leaves several records on one line when it is killed in mid-write, or writes twice at once.
    A record that was glued on just where a value was due looks like that value. It stays part of the cut-off piece,
    unless it repeats that piece, as a client's second try does.
    """
    line = line.lstrip(b"\0 ")
    start, brackets, is_value_due = 0, bytearray(), True
    for token in _TOKEN.finditer(line) if line.startswith(b"{") else ():
        mark = line[at := token.start()]
        if mark == ord("{") and (not is_value_due or (at > start and line.startswith(memoryview(line)[start:at], at))):
            yield line[start:at].rstrip(b"\0")
            start, brackets = at, bytearray()
        if mark in b"[{":
            brackets.append(mark)
        elif mark in b"]}":
            del brackets[-1:]
        is_value_due = mark in b":[" or (mark == ord(",") and not brackets.endswith(b"{"))
    yield line[start:]
