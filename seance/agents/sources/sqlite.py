"""Opening a client's live database, read-only and limited to named tables, since others may hold credentials."""

import errno
import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import quote

from seance.tail.lines import open_regular

_BUSY_TIMEOUT = 0.5
_WAL_HEADER = 32  # bytes


@contextmanager
def read_only(path: str, tables: Container[str]) -> Iterator[sqlite3.Connection]:
    """A connection that can read only `tables`. SQLite's errors leave as OSError."""

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        is_allowed = action != sqlite3.SQLITE_READ or table == "sqlite_master" or table in tables
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    uri = f"file:{quote(os.fsencode(path))}?{_options(path)}"
    try:
        with closing(sqlite3.connect(uri, timeout=_BUSY_TIMEOUT, uri=True)) as database:
            if uri.endswith("unix-none"):
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.text_factory = lambda raw: raw.decode(errors="replace")
            database.set_authorizer(authorize)
            yield database
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error), path) from error


def _options(path: str) -> str:
    """Even a read-only connection would create a missing WAL or shared-memory file, unless it is kept from it."""
    with open_regular(path) as file:
        uses_wal = file.read(20)[18:19] == b"\2"
    real = os.path.realpath(path)
    if not uses_wal or (os.path.exists(f"{real}-wal") and os.path.exists(f"{real}-shm")):
        return "mode=ro&readonly_shm=1"
    with suppress(FileNotFoundError):
        if os.path.getsize(f"{real}-wal") > _WAL_HEADER:  # It is a copy, which nobody has open, so it needs no lock.
            return "mode=ro&vfs=unix-none"
    # A connection with no locks would delete an empty WAL as it closes, although a client that is starting has it open.
    return "immutable=1"
