"""The standard streams, made safe once for every command: they may be closed, full, or no longer read."""

import io
import os
import sys

from seance.errors import OutputError

TYPE_CHECKING = False  # `status --short` loads this module, and `typing` would double its running time.
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer


class _Output(io.FileIO):
    """A failed write says that it was standard output, so that the error does not name the store or a log."""

    def write(self, content: "ReadableBuffer", /) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(*error.args) from error


class _Diagnostics(io.FileIO):
    """A warning that cannot be shown is dropped, because the command's real work can still be done."""

    def write(self, content: "ReadableBuffer", /) -> int:
        try:
            return super().write(content)
        except OSError:
            return memoryview(content).nbytes


def prepare() -> None:
    # A closed stream's number would go to the next file opened, such as the store. Its stand-in refuses writes,
    # as the closed one would, and is not inherited by a program that `run` starts.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)
    sys.stdin = sys.stdin or io.StringIO()
    sys.stdout = _as_text(_Output(1, "w", closefd=False), sys.stdout)
    sys.stderr = _as_text(_Diagnostics(2, "w", closefd=False), sys.stderr)


def finish() -> None:
    """Flush standard output. A reader that has seen enough, as `head` does, is no error. May raise OutputError."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python would try again at exit, and print a complaint.
        if not isinstance(error, BrokenPipeError):
            raise


def _as_text(file: io.FileIO, original: "TextIO | None") -> "TextIO":
    by_line = not isinstance(original, io.TextIOWrapper) or original.line_buffering or original.write_through
    encoding = original.encoding if original else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(file), encoding, "backslashreplace", line_buffering=by_line)
