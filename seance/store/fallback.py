"""A store for a process that must carry on while the disk is full, read-only or locked."""

import os
import sqlite3
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TypeVar

from seance.store import IN_MEMORY, AlertChange, Store
from seance.store.history import HISTORY_TABLES, borrow_history
from seance.store.jobs import Job, Scan
from seance.store.salvage import copy_rows
from seance.store.schema import (
    WRITERS_TIMEOUT,
    StoreError,
    connect,
    explained,
    inode_of,
    reading_address,
    store_path,
    transaction,
)

_RETRY_AFTER = 3.0
_ROOM_NEEDED = 128 * 1024  # With less, the next write would only fail again.
_Result = TypeVar("_Result")


class FallbackStore(Store):
    """When the file refuses a write, work goes on in a copy in memory, and `problem` says why.

    The copy is never written back, since others may write to the file first. Its logs are read again instead.
    """

    def __init__(
        self, path: str = "", timeout: float = WRITERS_TIMEOUT, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.problem, self._warn, self._timeout = "", warn, timeout
        self._retry_due = 0.0
        self._last_stored: int | None = None  # the file's last news when it was copied; None if it could not be read
        self._unstored_jobs: dict[str, Job] = {}
        self._unstored_writes: dict[Hashable, tuple[str, tuple[object, ...]]] = {}
        self._told_early: set[tuple[str, bool]] = set()
        try:
            super().__init__(path or store_path(), timeout)
        except StoreError as error:
            if not error.is_transient:
                raise
            super().__init__(IN_MEMORY)
            self.path = path or store_path()
            self._begin_outage(error, None)

    @property
    def is_replaced(self) -> bool:
        return not self.problem and super().is_replaced

    def retry_timeout(self) -> float | None:
        return self._retry_due - time.monotonic() if self.problem else None

    def retry(self) -> list[Job]:
        """Go back to the file, if it is time to try and it takes writes. Returns the jobs that must be run again."""
        if not self.problem or time.monotonic() < self._retry_due:
            return []
        self._retry_due = time.monotonic() + _RETRY_AFTER
        try:
            self._switch_to(self._writable_file())
        except StoreError as error:
            if error.is_transient:
                return []
            raise
        self.problem, self._inode = "", self._inode or inode_of(self.path)
        if self._last_stored is None:  # The copy began empty and has read every log, so it has covered this news.
            self._told_early |= {(news.id, news.is_correction) for news in self.changes_after(0, -1)}
        jobs, self._unstored_jobs = self._unstored_jobs, {}
        writes, self._unstored_writes = self._unstored_writes, {}
        for subject, (query, parameters) in writes.items():
            self.write(subject, query, *parameters)
        return list(jobs.values())

    def is_stored(self, change: AlertChange) -> bool:
        """A listener's cursor must not pass news that only the copy holds, since the file will number it otherwise."""
        return not self.problem or change.number <= (self._last_stored or 0)

    def claim(self, change: AlertChange) -> bool:
        """Whether news is still to be told. It is not if it was told from the copy."""
        news = (change.id, change.is_correction)
        is_new = news not in self._told_early
        (self._told_early.discard if self.is_stored(change) else self._told_early.add)(news)
        return is_new

    def commit(self, scans: Sequence[Scan]) -> list[Job]:
        again = super().commit(scans)
        if self.problem:
            self._unstored_jobs |= {scan.job.log.key: scan.job for scan in scans}
        return again

    def change(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
        return self._write(partial(super().change, work))

    def write(self, subject: Hashable, query: str, *parameters: object) -> None:
        self._write(partial(super().write, subject, query, *parameters))
        if self.problem:
            self._unstored_writes.pop(subject, None)  # They are made again in order.
            self._unstored_writes[subject] = query, parameters

    def _write(self, write: Callable[[], _Result]) -> _Result:
        try:
            return write()
        except StoreError as error:
            if self.problem or not error.is_transient:
                raise
            self._switch_to(self._copy_without_history())
            self._begin_outage(error, self.latest_sequence())
        return write()

    def _copy_without_history(self) -> sqlite3.Connection:
        copy = connect(IN_MEMORY)
        with transaction(copy), self._database:
            self._database.execute("BEGIN")
            copy_rows(self._database, copy, but=HISTORY_TABLES)
        with suppress(sqlite3.Error):
            borrow_history(copy, reading_address(self.path, is_immutable=not os.path.exists(f"{self.path}-wal")))
        return copy

    def _begin_outage(self, error: StoreError, last_stored: int | None) -> None:
        self.problem, self._last_stored = str(error), last_stored
        self._retry_due = time.monotonic() + _RETRY_AFTER
        self._warn(error.as_warning)

    def _writable_file(self) -> sqlite3.Connection:
        with explained(self.path), ExitStack() as stack:
            database = stack.enter_context(closing(connect(self.path, timeout=0)))
            with transaction(database):
                database.execute("INSERT OR REPLACE INTO marks VALUES ('room', zeroblob(?))", (_ROOM_NEEDED,))
            database.execute("DELETE FROM marks WHERE name = 'room'")
            database.execute(f"PRAGMA busy_timeout = {self._timeout * 1000:.0f}")
            stack.pop_all()
        return database

    def _switch_to(self, database: sqlite3.Connection) -> None:
        scope = [key for (key,) in self.rows("SELECT key FROM logs JOIN scope USING (id)")]
        self.close()
        self._use(database)
        self.add_to_scope(scope)
