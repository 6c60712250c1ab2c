"""Removing the traces of deleted text from the store's files: the search index, the pages and the WAL."""

import sqlite3

_REQUESTED = "scrub owed"
_WAIT_MILLISECONDS = 250  # A long wait for another process would hold up every command until that one has done.


def request_scrub(database: sqlite3.Connection) -> None:
    """Call this in the transaction that deletes the text. The request then survives a kill."""
    # Each request has a value of its own, so that a scrub which began earlier cannot clear it.
    database.execute("INSERT OR REPLACE INTO marks VALUES (?, random())", (_REQUESTED,))


def pending_scrub(database: sqlite3.Connection) -> tuple[str, int | str] | None:
    return next(database.execute("SELECT name, value FROM marks WHERE name = ?", (_REQUESTED,)), None)


def scrub_if_requested(database: sqlite3.Connection) -> bool:
    """Returns False if traces may remain, as while another process reads. Whoever opens the store next tries again."""
    if not (request := pending_scrub(database)):
        return True
    (timeout,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
    try:
        if isinstance(request[1], int):
            database.execute("INSERT INTO search (search) VALUES ('optimize')")  # Deleted words stay until a merge.
            database.execute("VACUUM")
            # The value becomes text, so that a later try repeats only the checkpoint.
            database.execute("UPDATE marks SET value = CAST(value AS TEXT) WHERE name = ? AND value = ?", request)
        is_blocked, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        clear = "DELETE FROM marks WHERE name = ? AND value = CAST(? AS TEXT)"
        return not is_blocked and database.execute(clear, request).rowcount > 0
    except sqlite3.OperationalError:  # The store is locked, or its disk is full.
        return False
    finally:
        database.execute(f"PRAGMA busy_timeout = {timeout}")
