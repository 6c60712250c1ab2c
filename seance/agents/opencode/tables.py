"""One session's rows in the database. Each query is fetched whole, so that a reader who pauses holds no lock."""

import sqlite3
from heapq import merge

from seance.agents.fields import Record, amount, decode_record, mapping, text
from seance.agents.opencode.transcript import Rows
from seance.agents.opencode.version2 import in_first_shape

# Where session `s` was at a `seq`. Its row has only the latest folder, and each move names the one before.
FOLDER_AT = """coalesce((
    SELECT json_extract(moved.data, '$.previous.location.directory') FROM session_message moved
    WHERE moved.session_id = s.id AND moved.type = 'location-switched' AND moved.seq > {} AND json_valid(moved.data)
    ORDER BY moved.seq LIMIT 1
), s.directory)"""


def header(parent: object, directory: object, version: object, created: object, title: object = "") -> Record:
    """A session's row, in the shape of the files that the oldest versions keep."""
    names = {"parentID": text(parent), "directory": text(directory), "version": text(version), "title": text(title)}
    return names | {"time": {"created": amount(created)}}


class Tables(Rows):
    """`session` is empty if these tables do not hold it."""

    _SESSION: str
    _MESSAGES: str  # the time and id of each, in order
    _ONWARDS: str

    def __init__(self, database: sqlite3.Connection, session_id: str) -> None:
        self._database, self._session_id = database, session_id

    def session(self) -> Record:
        rows = self._database.execute(self._SESSION, (self._session_id,)).fetchall()
        return header(*rows[0]) if rows else {}

    def message_ids(self, first: str = "") -> list[str]:
        return [name for _, name in self.dated_ids(first)]

    def dated_ids(self, first: str = "") -> list[tuple[int, str]]:
        query = self._MESSAGES.format(self._ONWARDS if first else "?2 = ''")
        return [(amount(at), text(name)) for at, name in self._database.execute(query, (self._session_id, first))]


class Version1(Tables):
    _SESSION = "SELECT parent_id, directory, version, time_created, title FROM session WHERE id = ?"
    _MESSAGES = "SELECT time_created, id FROM message WHERE session_id = ?1 AND {} ORDER BY time_created, id"
    _ONWARDS = "(time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2)"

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


class Version2(Tables):
    _SESSION = f"SELECT parent_id, {FOLDER_AT.format(-1)}, version, time_created, title FROM session_v2 s WHERE id = ?"
    _MESSAGES = "SELECT time_created, id FROM session_message WHERE session_id = ?1 AND {} ORDER BY seq"
    _ONWARDS = "seq >= (SELECT seq FROM session_message WHERE id = ?2)"

    def message(self, message_id: str) -> tuple[Record, list[Record]]:
        query = (
            f"SELECT m.type, CAST(m.data AS BLOB), {FOLDER_AT.format('m.seq')}"
            " FROM session_message m JOIN session_v2 s ON s.id = m.session_id WHERE m.id = ?"
        )
        for kind, data, folder in self._database.execute(query, (message_id,)).fetchall():
            if row := mapping(decode_record(data or b"")):
                return in_first_shape(text(kind), row, text(folder))
        return {}, []


class Upgraded(Rows):
    """A session that version 2 has copied from the tables of version 1. Either version can go on with it.

    The originals are read in place of the copies, which leave things out, so that each record keeps its number.
    """

    def __init__(self, old: Tables, new: Tables) -> None:
        self._old, self._new = old, new

    def session(self) -> Record:
        return self._old.session() | {"title": self._new.session().get("title")}

    def message_ids(self, first: str = "") -> list[str]:
        """A copy has its original's id. A message that the upgrade made up has only an original's time."""
        originals = self._old.dated_ids()
        times, names = {at for at, _ in originals}, {name for _, name in originals}
        later = [(at, name) for at, name in self._new.dated_ids() if at not in times and name not in names]
        ids = [name for _, name in merge(originals, later)]
        return ids if not first else ids[ids.index(first) :] if first in ids else []

    def message(self, message_id: str) -> tuple[Record, list[Record]]:
        original = self._old.message(message_id)
        return original if any(original) else self._new.message(message_id)
