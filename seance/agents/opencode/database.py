"""opencode.db, which holds every project's sessions, and the user's logins too.

Its `event` table is passed over, since only later versions fill it, and then not for the sessions that they inherit.
"""

import errno
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from heapq import nlargest

from seance.agents.base import Log
from seance.agents.fields import Record, amount, decode_record, mapping, text
from seance.agents.opencode.transcript import Rows, Transcript
from seance.agents.sources import Stamp
from seance.agents.sources.document import Document
from seance.agents.sources.sqlite import read_only
from seance.bounded import remember

_TABLES = ("session", "message", "part")
# A row that is rewritten keeps its rowid, so this many recent sessions are checked at each write.
_SESSIONS_WATCHED = 32
_IDS_PER_QUERY = 500

# A session changes only at its end. These columns come before `data`, so no large value is read.
_LISTING = """
    SELECT s.id, s.parent_id, s.directory, s.version, s.time_created, s.time_updated,
        max(m.time_updated), max(p.time_updated),
        count(p.rowid) || ':' || total(m.time_updated) || ':' || total(p.time_updated)
    FROM session s
    LEFT JOIN message m
        ON m.rowid IN (SELECT rowid FROM message WHERE session_id = s.id ORDER BY time_created DESC LIMIT 3)
    LEFT JOIN part p ON p.message_id = m.id
    WHERE {} GROUP BY s.rowid"""


class Database:
    def __init__(self, client_id: str, path: str) -> None:
        self._client_id, self._path = client_id, path
        self._last_rows: dict[str, int] = {}  # the highest rowid in each table when `changed` last looked
        self._watched: dict[str, str] = {}  # session -> its stamp then
        self.headers: dict[str, Record] = {}  # session -> its row, as of its latest listing

    def sessions(self) -> list[Log]:
        if not os.path.lexists(self._path):
            self._last_rows, self.headers = {}, {}  # The next database of this name counts its rows afresh.
            return []
        with self._connect() as database:
            last_rows = _last_rows(database)
            logs = self._list(database, "1") if last_rows else []
        if not self._last_rows:
            self._note(last_rows, logs)
        return logs

    def changed(self) -> list[Log]:
        """The sessions that have been written since the last call, or since they were first listed."""
        if not (self._last_rows and os.path.lexists(self._path)):
            return self.sessions()
        with self._connect() as database:
            if not (last_rows := _last_rows(database)):
                return []
            # The newest row is always included, since SQLite reuses the rowid of one that was deleted.
            written = {
                session
                for table, column in (("session", "id"), ("message", "session_id"), ("part", "session_id"))
                for (session,) in database.execute(
                    f"SELECT {column} FROM {table} WHERE rowid >= ?",
                    (min(self._last_rows[table] + 1, last_rows[table]),),
                )
            }
            logs = self._named(database, written | self._watched.keys())
        changed = [log for log in logs if log.chat_stamp != self._watched.get(log.session_id)]
        self._note(last_rows, changed)
        return changed

    def active(self, since: float, named: Collection[str]) -> list[Log]:
        with self._connect() as database:
            if not _last_rows(database):
                return []
            recent = database.execute("SELECT id FROM session WHERE time_updated >= ?", (since * 1000,))
            return self._named(database, {*(name for name in named if name.isascii()), *(name for (name,) in recent)})

    def children_of(self, session_id: str) -> list[Log]:
        with self._connect() as database:
            return self._list(database, "s.parent_id = ?", session_id)

    def has(self, session_id: str) -> bool:
        with self._connect() as database:
            return bool(_last_rows(database) and self._named(database, {session_id}))

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return read_only(self._path, _TABLES)

    def _note(self, last_rows: dict[str, int], logs: list[Log]) -> None:
        self._last_rows = last_rows
        for log in reversed(nlargest(_SESSIONS_WATCHED, logs, key=Log.modified)):
            self._watched.pop(log.session_id, None)
            remember(self._watched, log.session_id, log.chat_stamp, _SESSIONS_WATCHED)

    def _named(self, database: sqlite3.Connection, ids: Collection[str]) -> list[Log]:
        names = list(ids)
        batches = (names[start : start + _IDS_PER_QUERY] for start in range(0, len(names), _IDS_PER_QUERY))
        return [log for ids in batches for log in self._list(database, f"s.id IN ({','.join('?' * len(ids))})", *ids)]

    def _list(self, database: sqlite3.Connection, condition: str, *values: str) -> list[Log]:
        logs = []
        for name, parent, folder, version, created, *times, mark in database.execute(
            _LISTING.format(condition), values
        ):
            self.headers[text(name)] = _header(parent, folder, version, created)
            written = max(map(amount, times)) / 1000
            logs.append(Log(self._client_id, self._path, text(name), bool(parent), f"{times[0]}:{mark}", written))
        return logs


def _header(parent: object, directory: object, version: object, created: object) -> Record:
    """A row of `session`, in the shape of the files that older versions keep."""
    names = {"parentID": text(parent), "directory": text(directory), "version": text(version)}
    return names | {"time": {"created": amount(created)}}


def _last_rows(database: sqlite3.Connection) -> dict[str, int]:
    """The result is empty for a database that OpenCode has only just created."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name NOT LIKE '%migration%'").fetchone():
        return {}
    return {table: database.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0] or 0 for table in _TABLES}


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
        with read_only(self.path, _TABLES) as database:
            yield _Tables(database, self._log)


class _Tables(Rows):
    """Each query is fetched whole, so that a reader who pauses holds no lock."""

    def __init__(self, database: sqlite3.Connection, log: Log) -> None:
        self._database, self._log = database, log

    def session(self) -> Record:
        cursor = self._database.execute("SELECT * FROM session WHERE id = ?", (self._log.session_id,))
        if not (rows := cursor.fetchall()):
            raise FileNotFoundError(errno.ENOENT, "The session has been deleted", self._log.path)
        row = {column[0]: value for column, value in zip(cursor.description, rows[0], strict=True)}
        header = _header(*map(row.get, ("parent_id", "directory", "version", "time_created")))
        return header | {"title": text(row.get("title"))}

    def message_ids(self, first: str = "") -> list[str]:
        onwards = "(time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2)" if first else "?2 = ''"
        query = f"SELECT id FROM message WHERE session_id = ?1 AND {onwards} ORDER BY time_created, id"
        return [text(name) for (name,) in self._database.execute(query, (self._log.session_id, first))]

    def message(self, message_id: str) -> tuple[Record, list[Record]]:
        """One query gives the message and its parts as they were at one moment. The message's row sorts first."""
        query = (
            "SELECT '' AS id, CAST(data AS BLOB), 0 FROM message WHERE id = ?1 UNION ALL"
            " SELECT id, CAST(data AS BLOB), time_created FROM part WHERE message_id = ?1 ORDER BY id"
        )
        message, parts = {}, []
        for part_id, data, saved in self._database.execute(query, (message_id,)).fetchall():
            row = mapping(decode_record(data or b""))
            if part_id:
                parts.append(row | {"saved": saved})
            else:
                message = row
        return message, parts
