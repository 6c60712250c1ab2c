"""Snapshots of checkouts, and what they showed of each turn. Their content is in the state folder."""

import sqlite3
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from seance.checkouts.snapshots import Snapshot
from seance.store import Store, limits
from seance.store.erasing import IS_NAMED, Name
from seance.store.scrubbing import request_scrub
from seance.turns.files import FileFacts


class Moment(StrEnum):
    START = "start"  # of a turn
    CHECK = "check"  # the end of a test run or another check
    END = "end"
    GUARD = "guard"  # before a call that may destroy files
    UNDO = "undo"  # only the files that `undo` is about to write
    UNDONE = "undone"  # what it is about to make of them, which nobody has observed


class Kept(NamedTuple):
    id: int
    agent: str
    session_id: str
    moment: str
    due: float  # the logged time of what called for it, such as `RunResult.ended`; or else 0
    last_write: float  # when the newest of its files was last changed
    snapshot: Snapshot


class TurnKey(NamedTuple):
    agent: str
    session_id: str
    started: float


class SettledTurn(NamedTuple):
    """Its facts outlive its snapshots, whose ids are None where it had no valid one."""

    key: TurnKey
    facts: FileFacts
    before: int | None = None
    after: int | None = None
    ended: float = 0.0  # when its last call that could write was logged, which changes if the turn goes on after all


_KEPT = f"SELECT {', '.join(Kept._fields)} FROM snapshots"
_decode_facts = msgspec.json.Decoder(FileFacts).decode


def admits(store: Store, name: Name, cwd: str) -> bool:
    """Whether `[history]` and `forget` let a session have snapshots."""
    with store.connection() as database:
        return store.is_shared and not store.problem and limits.admits_session(database, name, cwd)


def keep(store: Store, name: Name, moment: Moment, snapshot: Snapshot, due: float = 0.0) -> int:
    """Returns its id. Call it straight after taking the snapshot, since it notes the files' times."""
    row = (*name, moment, due, snapshot.last_write(), snapshot.began, snapshot.to_text())
    query = "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
    return store.change(lambda database: database.execute(query, row).lastrowid or 0)


def set_due(store: Store, snapshot_id: int, due: float) -> None:
    """With 0 it stands for nothing any more. Its row stays, so that `forget` finds its content."""
    store.change(lambda database: database.execute("UPDATE snapshots SET due = ? WHERE id = ?", (due, snapshot_id)))


def numbered(store: Store, snapshot_id: int | None) -> Kept | None:
    return next(iter(_kept(store, "id = ?", snapshot_id)), None)


def taken_for(store: Store, name: Name, moment: Moment, due: float) -> Kept | None:
    return next(iter(_kept(store, f"{IS_NAMED} AND moment = ? AND due = ? ORDER BY id", *name, moment, due)), None)


def taken_since(store: Store, name: Name, since: float) -> list[Kept]:
    """A session's own, oldest first."""
    return _kept(store, f"{IS_NAMED} AND began >= ? ORDER BY began", *name, since)


def is_watched(store: Store, key: TurnKey) -> bool:
    """Whether some process takes this turn's snapshots."""
    return bool(list(store.rows(f"SELECT 1 FROM snapshots WHERE {IS_NAMED} AND max(began, due) >= ? LIMIT 1", *key)))


def all_kept(store: Store) -> list[Kept]:
    return _kept(store, "1")


def drop(store: Store, ids: Collection[int], scrubs: bool = False) -> None:
    def delete(database: sqlite3.Connection) -> None:
        database.executemany("DELETE FROM snapshots WHERE id = ?", zip(ids))
        if scrubs:
            request_scrub(database)

    if ids:
        store.change(delete)


def settle(store: Store, turn: SettledTurn, cwd: str) -> None:
    def save(database: sqlite3.Connection) -> None:
        if limits.admits_session(database, turn.key[:2], cwd):
            row = (*turn.key, turn.ended, turn.before, turn.after, msgspec.json.encode(turn.facts).decode())
            database.execute("INSERT OR REPLACE INTO settled_turns VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    store.change(save)


def settled_turn(store: Store, key: TurnKey, due: float = 0.0) -> SettledTurn | None:
    """With `due`, what was settled at an earlier end of the turn does not count."""
    return next(iter(_settled(store, "started = ? AND due >= ?", *key, due)), None)


def settled_turns(store: Store, name: Name) -> dict[float, SettledTurn]:
    """A session's, by their start and in that order."""
    return {turn.key.started: turn for turn in _settled(store, "1 ORDER BY started", *name)}


def _settled(store: Store, condition: str, *parameters: object) -> Iterable[SettledTurn]:
    query = f"SELECT agent, session_id, started, facts, before, after, due FROM settled_turns WHERE {IS_NAMED}"
    rows = list(store.rows(f"{query} AND {condition}", *parameters))
    return (SettledTurn(TurnKey._make(row[:3]), _decode_facts(row[3]), *row[4:]) for row in rows)


def _kept(store: Store, condition: str, *parameters: object) -> list[Kept]:
    rows = store.rows(f"{_KEPT} WHERE {condition}", *parameters)
    return [Kept._make((*fields, Snapshot.from_text(text))) for *fields, text in rows]
