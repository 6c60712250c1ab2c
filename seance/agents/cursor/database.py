"""Cursor's state.vscdb: live, up to many gigabytes, and holding the login token. Read by named key only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, iglob
from urllib.parse import unquote
from zlib import crc32

from seance.agents.fields import Record, embedded, first_text, mapping, mappings, parse_json, text
from seance.agents.sources import LineFilter, Numbered, Source, Stamp
from seance.agents.sources.document import Document
from seance.agents.sources.sqlite import read_only
from seance.tail.lines import Position

_TABLES = ("ItemTable", "cursorDiskKV", "composerHeaders")
# A rewritten row gets a new rowid. These newest rows are looked at again in case one was updated in place.
_RECENT_ROWS = 16


class Chat(Source):
    """One chat in the database. Cursor rewrites its rows in place, so it is always read whole."""

    resumes = False

    def __init__(self, database: "Database", chat: str, mark: str) -> None:
        super().__init__(database.path)
        self._database, self._chat, self._mark = database, chat, mark

    @property
    def files(self) -> tuple[str, ...]:
        return self.path, f"{self.path}-wal"

    def stamp(self) -> Stamp:
        return Stamp(self._mark, 0, os.path.getmtime(self.path))

    def realign(self) -> bool:
        self.position = Position()
        return True

    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        for number, record in enumerate(self._database.records(self._chat), 1):
            self.position = Position(line=number)
            yield number, record


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self._last_row = 0
        self._folders: dict[str, str] = {}
        self._folders_read_at = -1

    def chat_stamps(self, only_changed: bool) -> dict[str, str]:
        """For each chat, a value that changes whenever its bubbles do. Of the big table, only keys are read."""
        if not os.path.exists(self.path):
            return {}
        with read_only(self.path, _TABLES) as database:
            inline = _inline_chat_stamps(database)
            if not _has_table(database, "cursorDiskKV"):
                if not _has_table(database, "ItemTable"):
                    raise sqlite3.DatabaseError("no table that Cursor is known to use")
                return inline
            newest = database.execute("SELECT coalesce(max(rowid), 0) FROM cursorDiskKV").fetchone()[0]
            recent = _chats_after(database, newest - _RECENT_ROWS)
            if only_changed and self._last_row:
                prefixes = [f"bubbleId:{chat}" for chat in recent | _chats_after(database, self._last_row)]
            else:
                prefixes = ["bubbleId"]
            rows = [
                row
                for prefix in prefixes
                for row in database.execute(
                    "SELECT substr(key, 10, instr(substr(key, 10), ':') - 1) AS chat, count(*), max(rowid)"
                    " FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';' GROUP BY chat",
                    (prefix,),
                )
            ]
        self._last_row = newest
        written = _last_written(self.path)
        return inline | {chat: f"{count}:{row}:{written if chat in recent else 0}" for chat, count, row in rows}

    def records(self, chat: str) -> Iterator[Record]:
        """The chat's header, then its bubbles in order, each with the file contents that it points to."""
        with read_only(self.path, _TABLES) as database:
            if conversation := _inline_conversation(_value(database, "ItemTable", f"composerData:{chat}")):
                yield {"composerFolder": _workspace_folder(os.path.dirname(self.path))}
                yield from conversation
                return
            header = _object(database, "cursorDiskKV", f"composerData:{chat}")
            yield header | {"composerFolder": _folder_of(header) or self._indexed_folder(database, chat)}
            prefix = f"bubbleId:{chat}"
            keys = database.execute(
                "SELECT key FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';' ORDER BY rowid", (prefix,)
            )
            listed = mappings(header.get("fullConversationHeadersOnly"))
            order = {f"{prefix}:{text(bubble.get('bubbleId'))}": index for index, bubble in enumerate(listed)}
            for key in sorted((key for (key,) in keys), key=lambda key: order.get(key, len(order))):
                if (value := _value(database, "cursorDiskKV", key)) is not None:
                    bubble = embedded(value)
                    yield bubble | {"contents": _contents(database, bubble)}

    def _indexed_folder(self, database: sqlite3.Connection, chat: str) -> str:
        """Each generation of Cursor has kept its list of chats somewhere else."""
        if chat not in self._folders and self._folders_read_at != self._last_row:
            self._folders_read_at = self._last_row
            headers = mappings(_object(database, "ItemTable", "composer.composerHeaders").get("allComposers"))
            with suppress(sqlite3.OperationalError):
                rows = database.execute("SELECT composerId, CAST(value AS TEXT) FROM composerHeaders")
                headers += [embedded(value) | {"composerId": chat} for chat, value in rows]
            self._folders |= {
                text(entry.get("composerId")): folder for entry in headers if (folder := _folder_of(entry))
            }
            if chat not in self._folders:
                self._folders |= _workspace_folders(self.path.rpartition("/User/")[0])
        return self._folders.get(chat, "")


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def _inline_chat_stamps(database: sqlite3.Connection) -> dict[str, str]:
    """In the layout that AgentBench reads, one row of a workspace's ItemTable holds a whole chat."""
    if not _has_table(database, "ItemTable"):
        return {}
    rows = database.execute(
        "SELECT substr(key, 14), CAST(value AS TEXT) FROM ItemTable"
        " WHERE key > 'composerData:' AND key < 'composerData;'"
    )
    return {chat: f"{crc32(value.encode()):08x}" for chat, value in rows if _inline_conversation(value)}


def _inline_conversation(value: str | None) -> list[Record]:
    return mappings(embedded(value).get("conversation"))


def _chats_after(database: sqlite3.Connection, row: int) -> set[str]:
    keys = database.execute("SELECT key FROM cursorDiskKV WHERE rowid > ?", (row,))
    return {key.split(":")[1] for (key,) in keys if text(key).startswith(("bubbleId:", "composerData:"))}


def _value(database: sqlite3.Connection, table: str, key: str) -> str | None:
    if table == "ItemTable" and not _has_table(database, table):
        return None
    row = database.execute(f"SELECT CAST(value AS TEXT) FROM {table} WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def _object(database: sqlite3.Connection, table: str, key: str) -> Record:
    return embedded(_value(database, table, key))


def _contents(database: sqlite3.Connection, bubble: Record) -> dict[str, str]:
    result = embedded(mapping(bubble.get("toolFormerData")).get("result"))
    contents = {}
    for side in ("before", "after"):
        name = text(result.get(f"{side}ContentId")).removeprefix("composer.content.")
        if name and (content := _value(database, "cursorDiskKV", f"composer.content.{name}")) is not None:
            contents[side] = content
    return contents


def _folder_of(header: Record) -> str:
    return first_text(mapping(mapping(header.get("workspaceIdentifier")).get("uri")), "fsPath", "path")


def _workspace_folders(root: str) -> dict[str, str]:
    folders: dict[str, str] = {}
    for workspace in iglob(os.path.join(escape(root), "User/workspaceStorage/*")):
        if folder := _workspace_folder(workspace):
            with suppress(OSError), read_only(os.path.join(workspace, "state.vscdb"), _TABLES) as database:
                index = _object(database, "ItemTable", "composer.composerData")
                folders |= {text(chat.get("composerId")): folder for chat in mappings(index.get("allComposers"))}
    return folders


def _workspace_folder(workspace: str) -> str:
    """The project that a folder of `workspaceStorage` stands for, or "" if it does not say."""
    uri = text(mapping(parse_json(Document(os.path.join(workspace, "workspace.json")).read())).get("folder"))
    return uri and "/" + unquote(uri.partition("://")[2].partition("/")[2])


def _last_written(path: str) -> int:
    return max(os.stat(name).st_mtime_ns for name in (path, f"{path}-wal") if os.path.exists(name))
