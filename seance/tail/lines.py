"""Reading the whole lines that a file has gained. Its size and content decide; inotify events are only hints."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from io import BytesIO, FileIO
from typing import NamedTuple
from zlib import crc32

LINE_LIMIT = 64 * 1024 * 1024
TOO_LONG = b"\0"  # stands in for a line past the limit
_CHUNK = 256 * 1024
_PROBE = 1024
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Position(NamedTuple):
    """How far a file was read, and enough to know the same file again. Saved positions rely on the fields' order."""

    offset: int = 0
    line: int = 0
    inode: int = 0
    checksum: int = 0  # of the file's head and the bytes just before `offset`
    last_line_start: int = 0
    last_line_checksum: int = 0  # the same, taken at `last_line_start`
    unterminated: bool = False  # the last line was whole, but its newline had not come
    bookmark: str = ""  # for a source that is not a file of lines: its own note of where it stands


def open_regular(path: str) -> FileIO:
    """Open for reading without hanging on a FIFO or reading a device."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return FileIO(descriptor)


def position_near_end(path: str, window: int) -> Position:
    """A position at the first line that starts within the last `window` bytes. Line numbers count from there."""
    with open_regular(path) as file:
        offset = max(0, os.fstat(file.fileno()).st_size - window - 1)
        if offset == 0:
            return Position()
        while chunk := os.pread(file.fileno(), _CHUNK, offset):
            if (newline := chunk.find(b"\n")) >= 0:
                offset += newline + 1
                break
            offset += len(chunk)
        return position_at(file, offset)


def position_at(file: FileIO, offset: int) -> Position:
    checksum = _checksum(file.fileno(), offset)
    return Position(offset, 0, os.fstat(file.fileno()).st_ino, checksum, offset, checksum)


class Tail:
    """One file's new lines. `is_whole` says whether a last line with no newline may be taken as it is."""

    def __init__(self, path: str, position: Position, is_whole: Callable[[bytes], bool]) -> None:
        self.path = path
        self.position = position
        self._is_whole = is_whole

    def realign(self) -> bool:
        """Check the position against the file. True if it is another file now, and reading starts again."""
        known = self.position
        if known.offset == 0:
            return False
        with open_regular(self.path) as file:
            descriptor = file.fileno()
            status = os.fstat(descriptor)
            if status.st_ino == known.inode:
                if status.st_size >= known.offset and _checksum(descriptor, known.offset) == known.checksum:
                    return False
                start, checksum = known.last_line_start, known.last_line_checksum
                # Some writers replace their last line. Step back over it alone.
                if 0 < start < known.offset and status.st_size >= start and _checksum(descriptor, start) == checksum:
                    self.position = Position(start, known.line - 1, known.inode, checksum, start, checksum)
                    return False
        self.position = Position()
        return True

    def batches(self, until: int | None = None) -> Iterator[list[bytes]]:
        """Lists of lines, with their newlines. After each, `position` stands just past it."""
        with open_regular(self.path) as file:
            descriptor = file.fileno()
            status = os.fstat(descriptor)
            end = status.st_size if until is None else min(until, status.st_size)
            start = file.seek(self.position.offset)

            def read(size: int) -> bytes:
                return file.read(max(0, min(size, end - file.tell())))

            for lines, last_start, stop, whole in split_lines(read, self._is_whole, at_head=start == 0):
                if self.position.unterminated and not lines[0].strip():
                    del lines[0]
                last_start = start + last_start if lines else self.position.last_line_start
                self.position = Position(
                    start + stop,
                    self.position.line + len(lines),
                    status.st_ino,
                    _checksum(descriptor, start + stop),
                    last_start,
                    _checksum(descriptor, last_start),
                    not whole,
                )
                yield lines


class Batch(NamedTuple):
    """Some lines. The offsets count from the first byte that was read."""

    lines: list[bytes]
    last_start: int
    stop: int
    terminated: bool  # whether the last line had its newline


def split_lines(read: Callable[[int], bytes], is_whole: Callable[[bytes], bool], at_head: bool) -> Iterator[Batch]:
    parts: list[bytes] = []
    line_start = total = 0
    while chunk := read(_CHUNK):
        lines = BytesIO(chunk).readlines()  # This is several times as fast as `split`.
        rest = b"" if chunk.endswith(b"\n") else lines.pop()
        if lines:
            first_length = total - line_start + len(lines[0]) - 1
            stop = total + len(chunk) - len(rest)
            last_start = stop - len(lines[-1]) if len(lines) > 1 else line_start
            lines[0] = TOO_LONG if first_length > LINE_LIMIT else b"".join([*parts, lines[0]])
            if at_head:
                lines[0], at_head = lines[0].removeprefix(_BYTE_ORDER_MARK), False
            parts, line_start = [], stop
            yield Batch(lines, last_start, stop, True)
        total += len(chunk)
        parts = [*parts, rest] if total - line_start <= LINE_LIMIT else []
    last = b"".join(parts).removeprefix(_BYTE_ORDER_MARK if at_head else b"")
    if last and is_whole(last):
        yield Batch([last], line_start, total, False)


def _checksum(descriptor: int, offset: int) -> int:
    size = min(_PROBE, offset)
    return crc32(os.pread(descriptor, size, offset - size), crc32(os.pread(descriptor, size, 0)))
