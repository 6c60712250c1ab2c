"""opencode.db, which holds every project's sessions, and the user's logins too.

Version 2 has tables of its own. It copies the sessions of version 1 into them, and leaves the old tables as they are.
The `event` table is passed over, since only some versions fill it, and then not for the sessions that they inherit.
"""

import errno
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from heapq import nlargest
from typing import NamedTuple

from seance.agents.base import Log
from seance.agents.fields import Record, amount, text
from seance.agents.opencode.tables import FOLDER_AT, Tables, Upgraded, Version1, Version2, header
from seance.agents.opencode.transcript import Rows, Transcript
from seance.agents.sources import Stamp
from seance.agents.sources.document import Document
from seance.agents.sources.sqlite import read_only
from seance.bounded import remember

# A row that is rewritten keeps its rowid, so this many recent sessions are checked at each write.
_SESSIONS_WATCHED = 32
_IDS_PER_QUERY = 500


class _Layout(NamedTuple):
    rows: type[Tables]
    tables: Mapping[str, str]  # each with its column that names a session
    listing: str  # A session changes only at its end. These columns come before `data`, so no large value is read.
    active: str  # the sessions that were written since a time, or are at work


_FIRST = _Layout(
    Version1,
    {"session": "id", "message": "session_id", "part": "session_id"},
    """
    SELECT s.id, s.parent_id, s.directory, s.version, s.time_created, s.time_updated,
        max(m.time_updated), max(p.time_updated),
        count(p.rowid) || ':' || total(m.time_updated) || ':' || total(p.time_updated)
    FROM session s
    LEFT JOIN message m
        ON m.rowid IN (SELECT rowid FROM message WHERE session_id = s.id ORDER BY time_created DESC LIMIT 3)
    LEFT JOIN part p ON p.message_id = m.id
    WHERE {} GROUP BY s.rowid""",
    "SELECT id FROM session WHERE time_updated >= ?",
)
_SECOND = _Layout(
    Version2,
    {"session_v2": "id", "session_message": "session_id"},
    f"""
    SELECT s.id, s.parent_id, {FOLDER_AT.format(-1)}, s.version, s.time_created, s.time_updated,
        max(m.time_updated), total(m.seq) || ':' || total(m.time_updated)
    FROM session_v2 s
    LEFT JOIN session_message m
        ON m.rowid IN (SELECT rowid FROM session_message WHERE session_id = s.id ORDER BY seq DESC LIMIT 3)
    WHERE {{}} GROUP BY s.rowid""",
    """
    WITH active AS (
        SELECT id, parent_id FROM session_v2
        WHERE time_updated >= ?1 OR time_idle >= ?1 OR time_busy > coalesce(time_idle, 0)
    ) SELECT id FROM active UNION SELECT parent_id FROM active WHERE parent_id NOT NULL""",
)


class _Opened(NamedTuple):
    database: sqlite3.Connection
    layouts: list[_Layout]  # the older first; none in a database that OpenCode has only just created

    def last_rows(self) -> dict[str, int]:
        tables = (table for layout in self.layouts for table in layout.tables)
        return {name: self.database.execute(f"SELECT max(rowid) FROM {name}").fetchone()[0] or 0 for name in tables}


@contextmanager
def _opened(path: str) -> Iterator[_Opened]:
    """A database with only unknown tables counts as the first layout, so that reading it reports an error."""
    with read_only(path, {*_FIRST.tables, *_SECOND.tables}) as database:
        query = "SELECT name FROM sqlite_master WHERE name NOT LIKE '%migration%'"
        names = {name for (name,) in database.execute(query)}
        layouts = [layout for layout, name in ((_FIRST, "session"), (_SECOND, "session_v2")) if name in names]
        yield _Opened(database, layouts or ([_FIRST] if names else []))


class Database:
    def __init__(self, client_id: str, path: str) -> None:
        self._client_id, self._path = client_id, path
        self._last_rows: dict[str, int] = {}  # the highest rowid in each table when `changed` last looked
        self._watched: dict[str, str] = {}  # session -> its stamp then
        self.headers: dict[str, Record] = {}  # session -> its row, as of its latest listing
        self.of_version_2: set[str] = set()  # the listed sessions that version 2 has made or copied

    def sessions(self) -> list[Log]:
        if not os.path.lexists(self._path):
            self._last_rows, self.headers = {}, {}  # The next database of this name counts its rows afresh.
            return []
        with _opened(self._path) as opened:
            last_rows, logs = opened.last_rows(), self._list(opened, "1")
        if not self._last_rows:
            self._note(last_rows, logs)
        return logs

    def changed(self) -> list[Log]:
        """The sessions that have been written since the last call, or since they were first listed."""
        if not (self._last_rows and os.path.lexists(self._path)):
            return self.sessions()
        with _opened(self._path) as opened:
            if not (last_rows := opened.last_rows()):
                return []
            # The newest row is always included, since SQLite reuses the rowid of one that was deleted.
            written = {
                session
                for layout in opened.layouts
                for table, column in layout.tables.items()
                for (session,) in opened.database.execute(
                    f"SELECT {column} FROM {table} WHERE rowid >= ?",
                    (min(self._last_rows.get(table, 0) + 1, last_rows[table]),),
                )
            }
            logs = self._named(opened, written | self._watched.keys())
        changed = [log for log in logs if log.chat_stamp != self._watched.get(log.session_id)]
        self._note(last_rows, changed)
        return changed

    def active(self, since: float, named: Collection[str]) -> list[Log]:
        with _opened(self._path) as opened:
            found = (opened.database.execute(layout.active, (since * 1000,)) for layout in opened.layouts)
            return self._named(opened, {*filter(str.isascii, named), *(name for rows in found for (name,) in rows)})

    def children_of(self, session_id: str) -> list[Log]:
        with _opened(self._path) as opened:
            return self._list(opened, "s.parent_id = ?", session_id)

    def has(self, session_id: str) -> bool:
        with _opened(self._path) as opened:
            return bool(self._named(opened, {session_id}))

    def _note(self, last_rows: dict[str, int], logs: list[Log]) -> None:
        self._last_rows = last_rows
        for log in reversed(nlargest(_SESSIONS_WATCHED, logs, key=Log.modified)):
            self._watched.pop(log.session_id, None)
            remember(self._watched, log.session_id, log.chat_stamp, _SESSIONS_WATCHED)

    def _named(self, opened: _Opened, ids: Collection[str]) -> list[Log]:
        names = list(ids)
        batches = (names[start : start + _IDS_PER_QUERY] for start in range(0, len(names), _IDS_PER_QUERY))
        return [log for ids in batches for log in self._list(opened, f"s.id IN ({','.join('?' * len(ids))})", *ids)]

    def _list(self, opened: _Opened, condition: str, *values: str) -> list[Log]:
        """A session that both layouts hold is one log, which changes when either does."""
        logs: dict[str, Log] = {}
        for layout in opened.layouts:
            rows = opened.database.execute(layout.listing.format(condition), values)
            for name, parent, folder, version, created, *times, mark in rows:
                session, stamp, written = text(name), f"{times[0]}:{mark}", max(map(amount, times)) / 1000
                if original := logs.get(session):
                    stamp, written = f"{original.chat_stamp} {stamp}", max(original.written, written)
                else:
                    self.headers[session] = header(parent, folder, version, created)
                if layout is _SECOND:
                    self.of_version_2.add(session)
                logs[session] = Log(self._client_id, self._path, session, bool(parent), stamp, written)
        return list(logs.values())


class DatabaseTranscript(Transcript):
    def __init__(self, log: Log, database: Database) -> None:
        super().__init__(log.path)
        self._log, self._database = log, database

    def _header(self) -> Record:
        """Opening the database costs more than a millisecond, and a search by folder reads every session's header."""
        return self._database.headers.get(self._log.session_id) or self.session()

    @property
    def files(self) -> tuple[str, ...]:
        return self.path, f"{self.path}-wal"

    def stamp(self) -> Stamp:
        return Stamp(
            self._log.chat_stamp, 0, max(os.path.getmtime(self.path), Document(self.files[1]).stamp().modified)
        )

    @contextmanager
    def _open(self) -> Iterator[Rows]:
        with _opened(self.path) as opened:
            every = (layout.rows(opened.database, self._log.session_id) for layout in opened.layouts)
            if not (holders := [tables for tables in every if tables.session()]):
                raise FileNotFoundError(errno.ENOENT, "The session has been deleted", self.path)
            yield holders[0] if len(holders) == 1 else Upgraded(*holders)
