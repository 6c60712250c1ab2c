"""Telling whether a file of no known format holds a conversation, and when that last grew."""

import re
import sqlite3
from contextlib import suppress
from functools import lru_cache

from seance.agents.sources import Stamp
from seance.agents.sources.document import Document
from seance.agents.sources.sqlite import read_only
from seance.linux.birth import birth_time
from seance.paths import modified_time
from seance.text.times import parse_time

_TAIL_BYTES = 256 * 1024
_DATABASE = re.compile(r"\.(?:db|sqlite3?)$")
_RECORDS = re.compile(r"\.(?:jsonl|ndjson)(?:\.\w+)?$")
_SESSION_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|(?:^|/)ses(?:sion)?[-_]\w*\d")
_A_REPLY = re.compile(rb':\s*"assistant')
_CONVERSATION_TABLE = re.compile(r"(?i)(?:^|_)(?:message|chat|conversation|transcript|turn|part|entr(?:y|ie))s?(?:_|$)")
_TIME_COLUMN = re.compile(r"(?i)time|created|updated|^ts$")


def last_message_time(path: str, name: str, since: float) -> float:
    """When a file last gained some conversation. 0 if it holds none, or has not been written since a time.

    `name` is its path below the client's folder.
    """
    if _DATABASE.search(name):
        with suppress(OSError):
            return _last_row(path) if any(modified_time(file) >= since for file in (path, f"{path}-wal")) else 0.0
        return 0.0
    # Two of three signs make a conversation, so a file of settings or credentials is never opened.
    signs = bool(_RECORDS.search(name)) + bool(_SESSION_ID.search(name))
    if not signs or (stamp := Document(path).stamp()).modified < since:
        return 0.0
    return stamp.modified if _holds_messages(path, signs, stamp) else 0.0


@lru_cache(2000)
def _holds_messages(path: str, signs: int, _version: Stamp) -> bool:
    is_past_its_header = Document(path).read_end(_TAIL_BYTES).count(b"\n") > 1 or path.endswith((".gz", ".zst"))
    return (signs == 2 and is_past_its_header) or holds_a_reply(path)


def holds_a_reply(path: str) -> bool:
    return bool(_A_REPLY.search(Document(path).read_end(_TAIL_BYTES)))


def _last_row(path: str) -> float:
    """The newest time in a database's tables of messages. No other table, and no text of a message, is read."""
    with read_only(path, ()) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    tables = [name for name in names if name.isidentifier() and _CONVERSATION_TABLE.search(name)]
    times = [0.0]
    with read_only(path, tables) as database:
        for table in tables:
            with suppress(sqlite3.Error):  # A virtual table, or one with no rowid, cannot be read in this way.
                columns = [column[1] for column in database.execute(f'PRAGMA table_info("{table}")')]
                wanted = [f'"{name}"' for name in columns if name.isidentifier() and _TIME_COLUMN.search(name)]
                query = f'SELECT {", ".join(["0", *wanted])} FROM "{table}" ORDER BY rowid DESC LIMIT 1'
                if row := database.execute(query).fetchone():  # A row is no older than its file.
                    times.append(max(map(_seconds, row)) or birth_time(path) or 0.0)
    return max(times)


def _seconds(value: object) -> float:
    """A time as text, or as a count of seconds or of any finer unit."""
    if isinstance(value, str):
        return parse_time(value) or 0.0
    seconds = float(value) if isinstance(value, int | float) and 1e9 < value < 1e19 else 0.0
    while seconds > 1e10:
        seconds /= 1000
    return seconds
