"""Copying what can be read of one store into a new one, and putting a damaged store aside."""

import os
import sqlite3
import sys
import time
from contextlib import closing, suppress
from glob import escape, glob

from seance.paths import abbreviate, remove_file
from seance.store.history import HISTORY_TABLES
from seance.store.schema import MIGRATIONS, connect, inode_of, reading_address, refuse_unless_ours, rename_lock

UNTOLD_DAMAGE = "untold damage"  # a bookmark, for the service to pass on
_SIDE_FILES = ("-wal", "-shm")
_MEND = (
    # An alert is listed with its log, whose own row may be among those lost.
    """INSERT INTO logs
        (id, key, agent, session_id, cwd, revision, stamp, fingerprint, model, steps, not_understood, state)
        SELECT log_id, '/lost/' || log_id, agent, session_id, cwd, 0, '', '', '', 0, '', '' FROM alerts
        WHERE log_id NOT IN (SELECT id FROM logs) GROUP BY log_id""",
    "UPDATE logs SET session = NULL WHERE session NOT IN (SELECT id FROM sessions)",
    *(f"DELETE FROM {t} WHERE log NOT IN (SELECT id FROM logs WHERE session NOTNULL)" for t in HISTORY_TABLES),
    "UPDATE logs SET fingerprint = '', not_understood = ''",  # Each log that is still there is read again.
    "INSERT INTO search (search) VALUES ('rebuild')",
)


def copy_rows(source: sqlite3.Connection, target: sqlite3.Connection, but: tuple[str, ...] = ()) -> None:
    """Fill the target's tables. A table with a damaged page is read up to that page, from both of its ends."""
    tables = (
        "SELECT name, sql LIKE '%WITHOUT ROWID' FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'search%'"
    )
    for table, has_no_rowid in target.execute(tables).fetchall():
        for direction in () if table in but else ("ASC", "DESC"):
            with suppress(sqlite3.DatabaseError):
                rows = source.execute(f"SELECT * FROM {table} ORDER BY {1 if has_no_rowid else 'rowid'} {direction}")
                names = [name for name, *_ in rows.description]
                insert = f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
                target.executemany(insert, rows)
                break


def set_aside(path: str, inode: int | None, symptom: str) -> None:
    """Replace the damaged file with a new store of what it still holds, and tell the user.

    Several processes may do this at once. Each builds a store of its own, and the first to finish wins.
    """
    path = os.path.realpath(path)
    aside = f"{path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    draft = f"{aside}.new"
    news = (
        f"The store was damaged ({symptom}), and has been set aside as {abbreviate(aside)}."
        " What could be read of it is kept, and the logs are read again."
    )
    try:
        with closing(connect(draft)) as fresh, fresh:
            fresh.execute("BEGIN")
            _salvage(path, fresh)
            fresh.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (UNTOLD_DAMAGE, news))
        with rename_lock(path, to_rename=True):
            if inode_of(path) != inode:
                return
            os.link(path, aside)  # The store's own name is never missing, so nobody makes an empty one.
            for suffix in _SIDE_FILES:
                with suppress(FileNotFoundError):
                    os.rename(path + suffix, aside + suffix)
            os.replace(draft, path)
    finally:
        for suffix in ("", *_SIDE_FILES):
            remove_file(draft + suffix)
    print(news, file=sys.stderr)


def set_aside_copies(path: str) -> list[str]:
    return sorted(name for name in glob(f"{escape(os.path.realpath(path))}.damaged-*") if not name.endswith("-shm"))


def _salvage(path: str, fresh: sqlite3.Connection) -> None:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(reading_address(path), uri=True)) as damaged:
        damaged.execute("PRAGMA writable_schema = ON")  # SQLite then reads a file that has been cut short.
        (version,) = damaged.execute("PRAGMA user_version").fetchone()
        refuse_unless_ours(path, version, *damaged.execute("PRAGMA application_id").fetchone())
        copy_rows(damaged, fresh)
        if version < len(MIGRATIONS):
            from seance.store.remasking import mask_stored_text  # It is slow to load, and seldom needed.

            mask_stored_text(fresh)
    for statement in _MEND:
        fresh.execute(statement)
