"""Writing a log's history. The caller holds open the transaction that moves the log's position."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import count

from seance.store.rows import (
    IS_A_RECORD,
    LOG_SHIFT,
    WEIGHT_MASK,
    WEIGHTS,
    LogHistory,
    SessionRow,
    StepKind,
    StepRow,
    TurnRow,
)

HISTORY_TABLES = ("turns", "steps", "phases", "edits")
_STEP_COLUMNS = ", ".join(StepRow._fields)
_INSERT_STEP = f"INSERT INTO steps (id, log, {_STEP_COLUMNS}) VALUES (?, ?{', ?' * len(StepRow._fields)})"
_INSERT_TURN = f"INSERT INTO turns (log, {', '.join(TurnRow._fields)}) VALUES (?{', ?' * len(TurnRow._fields)})"
_NOTE_RESULT = """
    UPDATE steps SET outcome = iif(?3 = '', outcome, ?3), approval = iif(?4 = '', approval, ?4),
        tests = iif(?5 = '', tests, ?5)
    WHERE log = ?1 AND call = ?2
        AND line = (SELECT line FROM steps WHERE log = ?1 AND call = ?2 ORDER BY line DESC LIMIT 1)"""
# Of a session's logs, the one that was written last describes it. A sub-agent's log only fills what is empty.
_DESCRIBE = ", ".join(
    f"{name} = iif({name} = '' OR (:{name} != '' AND NOT :is_helper AND :last_active >= last_active), :{name}, {name})"
    for name in ("parent", "cwd", "title", "branch", "model", "worktree", "repository")
)
_SAVE_SESSION = f"""
    INSERT INTO sessions ({", ".join(SessionRow._fields)}) VALUES (:{", :".join(SessionRow._fields)})
    ON CONFLICT (agent, session_id) DO UPDATE
    SET {_DESCRIBE}, last_active = max(last_active, :last_active),
        started = iif(started AND :started, min(started, :started), max(started, :started))
    RETURNING id"""


def save_history(database: sqlite3.Connection, log: int, history: LogHistory) -> None:
    session, start = history.session, history.turns_from
    ((session_row,),) = database.execute(_SAVE_SESSION, session._asdict() | {"is_helper": history.is_helper}).fetchall()
    database.execute("UPDATE logs SET session = ? WHERE id = ?", (session_row, log))
    if _is_borrowed(database):
        return
    database.execute("DELETE FROM turns WHERE log = ? AND first_line >= ?", (log, start))
    database.executemany(_INSERT_TURN, [(log, *turn) for turn in history.turns])
    database.execute("DELETE FROM phases WHERE log = ? AND line >= ?", (log, start))
    database.executemany("INSERT INTO phases VALUES (?, ?, ?, ?)", [(log, *phase) for phase in history.phases])
    database.execute("DELETE FROM edits WHERE log = ? AND line >= ?", (log, start))
    database.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", [(log, *edit) for edit in history.edits])
    database.executemany(_NOTE_RESULT, [(log, *result) for result in history.results])
    added = history.steps
    if history.steps_from is not None:
        added = _unstored(database, log, IS_A_RECORD, history.steps_from, added)
    added = [*added, *_unstored(database, log, f"kind = '{StepKind.CHANGE}'", start, history.changes)]
    if session.title:
        added += _unstored(database, log, "line = 0 AND kind = 'title'", 0, [StepRow(0, 0, "title", session.title)])
    _add_steps(database, log, added)


def delete_history(database: sqlite3.Connection, log: int) -> None:
    """A session goes with the last of its logs."""
    if _is_borrowed(database):
        return
    delete_steps(database, (step for (step,) in database.execute("SELECT id FROM steps WHERE log = ?", (log,))))
    for table in ("turns", "phases", "edits"):
        database.execute(f"DELETE FROM {table} WHERE log = ?", (log,))
    ((session,),) = database.execute("SELECT session FROM logs WHERE id = ?", (log,))
    database.execute("UPDATE logs SET session = NULL WHERE id = ?", (log,))
    database.execute(
        "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM logs WHERE session = ?1)", (session,)
    )


def borrow_history(copy: sqlite3.Connection, address: str) -> None:
    """Have a copy in memory read the history from the store's file, which is too large to copy. It then adds none."""
    copy.execute("ATTACH ? AS file", (address,))
    copy.execute("SELECT 1 FROM file.steps LIMIT 0")
    for table in ("VIEW searchable", *(f"TABLE {name}" for name in ("search", *HISTORY_TABLES))):
        copy.execute(f"DROP {table}")


def _is_borrowed(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM main.sqlite_master WHERE name = 'steps'").fetchone() is None


def _unstored(
    database: sqlite3.Connection, log: int, condition: str, first_line: int, steps: Sequence[StepRow]
) -> list[StepRow]:
    """The steps that must be added for these to replace the stored ones. Equal rows at the start stay as they are.

    A log that is read again mostly gives what it gave before, and writing the search index is what takes time.
    """
    query = f"SELECT id, {_STEP_COLUMNS} FROM steps WHERE log = ? AND line >= ? AND {condition} ORDER BY id"
    stored = database.execute(query, (log, first_line)).fetchall()
    pairs = enumerate(zip(stored, steps, strict=False))
    kept = next((index for index, (old, new) in pairs if old[1:] != new), min(len(stored), len(steps)))
    delete_steps(database, (row[0] for row in stored[kept:]))
    return list(steps[kept:])


def _add_steps(database: sqlite3.Connection, log: int, steps: Sequence[StepRow]) -> None:
    """One statement indexes them all. A trigger would have FTS5 write a segment for each row."""
    if steps:
        start, end = log << LOG_SHIFT, (log + 1) << LOG_SHIFT
        ((last,),) = database.execute("SELECT coalesce(max(id), ?1) FROM steps WHERE id > ?1 AND id < ?2", (start, end))
        ids = count((last | WEIGHT_MASK) + 1, WEIGHT_MASK + 1)
        database.executemany(_INSERT_STEP, [(next(ids) | WEIGHTS.get(step.kind, 0), log, *step) for step in steps])
        index = "INSERT INTO search (rowid, text) SELECT id, text FROM searchable WHERE id > ? AND id < ?"
        database.execute(index, (last, end))


def delete_steps(database: sqlite3.Connection, ids: Iterable[int]) -> None:
    if rows := [(step,) for step in ids]:
        forget = "INSERT INTO search (search, rowid, text) SELECT 'delete', id, text FROM searchable WHERE id = ?"
        database.executemany(forget, rows)
        database.executemany("DELETE FROM steps WHERE id = ?", rows)
