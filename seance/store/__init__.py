"""Alerts and read positions, committed together. Several processes may share one store."""

import json
import math
import os
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, TypeVar

from seance.agents.base import Log
from seance.alerts import Alert, AlertFilter, Interruptions, SessionSummary
from seance.settings import GuardAction, HistorySettings
from seance.store import forgotten, limits, recording, rulings, sightings
from seance.store.jobs import Job, Scan
from seance.store.reused_ids import with_own_id
from seance.store.schema import (
    READERS_TIMEOUT,
    WRITERS_TIMEOUT,
    DamagedStoreError,
    ReplacedStoreError,
    connect,
    explained,
    inode_of,
    other_homes_path,
    store_is_absent,
    store_path,
    transaction,
)
from seance.store.scrubbing import pending_scrub, scrub_if_requested

_Result = TypeVar("_Result")

IN_MEMORY = ":memory:"
ALERT_COLUMNS = ", ".join("logs.key" if field == "log" else f"a.{field}" for field in Alert._fields)
_ACKNOWLEDGE = """
    INSERT OR REPLACE INTO acknowledged (id, while_pending)
    SELECT ?1, coalesce(min(outcome = 'pending'), 0) FROM alerts WHERE id = ?1"""
_IN_SCOPE = "{0}.in_log AND {0}.log_id IN (SELECT id FROM scope)"
UNACKNOWLEDGED = "a.id NOT IN (SELECT id FROM acknowledged)"
# Of a call's copies, show one that knows how it ended, and of those the original.
BEST_FIRST = "b.outcome IN ('pending', 'unknown'), NOT b.in_log, b.time, (SELECT key FROM logs WHERE id = b.log_id)"


class AlertChange(NamedTuple):
    number: int
    id: str
    is_correction: bool


class Store:
    """Every method may raise StoreError. The scope is the set of logs that this process was asked about."""

    problem = ""  # why the file cannot be written, where work goes on without it

    def __init__(self, path: str, timeout: float = WRITERS_TIMEOUT) -> None:
        self.path, self._inode = path, inode_of(path)
        self._has_time_to_repair = timeout >= READERS_TIMEOUT  # The guard does not: an agent waits for it.
        try:
            self._open_file(timeout)
        except ReplacedStoreError:
            self._inode = inode_of(path)
            self._open_file(timeout)

    def _open_file(self, timeout: float) -> None:
        with self._repaired_if_damaged():
            self._use(connect(self.path, timeout))
            self._inode = self._inode or inode_of(self.path)

    def _use(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.limits_set: HistorySettings | None = None  # by this process
        self.last_look = 0.0  # for logs that have gone
        database.execute("CREATE TEMP TABLE scope (id INTEGER PRIMARY KEY)")
        database.execute(forgotten.CREATE_OWN_POSITIONS)

    @contextmanager
    def _repaired_if_damaged(self) -> Iterator[None]:
        try:
            with explained(self.path):
                yield
        except DamagedStoreError as error:
            if self.problem or not (self._has_time_to_repair and os.access(self.path, os.W_OK)):
                raise
            from seance.store.salvage import set_aside  # It is seldom needed.

            with explained(self.path):
                set_aside(self.path, self._inode, error.symptom)
            raise ReplacedStoreError(
                f"The alert store {self.path} was replaced while in use.", is_transient=True
            ) from error

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """For this package's functions. A write goes through `change` or `write`."""
        with self._repaired_if_damaged():
            yield self._database

    def change(self, work: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Do some work in one transaction. If it deletes text, the traces of that go too."""
        with self.connection() as database:
            with transaction(database):
                request, result = pending_scrub(database), work(database)
                has_deleted = pending_scrub(database) != request
            if has_deleted and not self.problem:
                scrub_if_requested(database)
        return result

    def scrub(self) -> bool:
        """Returns False if traces of deleted text may remain."""
        with self.connection() as database:
            return scrub_if_requested(database)

    @classmethod
    def open(cls, timeout: float = WRITERS_TIMEOUT) -> Self:
        return cls(store_path(), timeout)

    @classmethod
    def in_memory(cls) -> Self:
        return cls(IN_MEMORY)

    @classmethod
    def existing(cls, timeout: float = READERS_TIMEOUT) -> Self:
        """For a reader. An absent file is not created: an empty store in memory stands in."""
        return cls.in_memory() if store_is_absent() else cls.open(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_shared(self) -> bool:
        return self.path != IN_MEMORY

    @property
    def is_for_other_homes(self) -> bool:
        return self.path == other_homes_path()

    def holds_history(self, log: Log) -> bool:
        """False if any of a log's history may be missing here, so that it must be read into a store in memory."""
        with self.connection() as database:
            has_messages = limits.limits_of(database).messages
        is_stored = "SELECT 1 FROM logs WHERE key = ? AND session NOTNULL AND withheld = ''"
        return has_messages and not self.problem and bool(list(self.rows(is_stored, log.key)))

    @property
    def is_replaced(self) -> bool:
        """A file that was removed or replaced stays usable through this connection, but nobody else sees it."""
        return self.is_shared and inode_of(self.path) != self._inode

    def generation(self) -> object:
        """Changes whenever anyone changes the store."""
        ((others,),) = self.rows("PRAGMA data_version")
        return self._database, others, self._database.total_changes

    def close(self) -> None:
        self._database.close()

    def commit(self, scans: Sequence[Scan]) -> list[Job]:
        """Returns the jobs to resume: those unfinished, and those that another process got to first."""
        return self.change(lambda db: [s.job for s in scans if not recording.save_scan(db, s) or not s.finished])

    def with_own_ids(self, alerts: Iterable[Alert]) -> list[Alert]:
        """The alerts as they will be stored, should another session have used their call's id."""
        with self.connection():
            return [with_own_id(self._database, alert) for alert in alerts]

    def rule_on(self, alerts: Sequence[Alert], call: rulings.GuardedCall, action: GuardAction) -> bool:
        """Keep one call's alerts ahead of its log. Returns False if the user has allowed the call."""
        with self.connection(), transaction(self._database) as database:
            stands = rulings.record(database, alerts, call, action)
            recording.save_ahead_of_log(database, alerts)
        return stands

    def note_sightings(self, held: Sequence[Alert], passed: Sequence[Alert], call: int, has_made_up_ids: bool) -> None:
        """Keep what the guard saw before a call. The alerts that it passes are stored too, ahead of their log."""
        with self.connection(), transaction(self._database) as database:
            sightings.record(database, [*held, *passed], call)
            if passed:
                rulings.record_pass(database, passed, has_made_up_ids)
                recording.save_ahead_of_log(database, passed)

    def allow(self, alert_id: str) -> list[str]:
        with self.connection():
            return rulings.allow(self._database, alert_id)

    def was_any_let_through(self, alert_ids: Iterable[str]) -> bool:
        with self.connection():
            return any(rulings.was_let_through(self._database, alert_id) for alert_id in alert_ids)

    def is_ruled_on(self, alert_id: str) -> bool:
        return any(self.rows("SELECT 1 FROM rulings WHERE id = ?", alert_id))

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Within this, reads see the store as it stood at the first of them."""
        with self.connection(), self._database:
            self._database.execute("BEGIN")
            yield

    def add_to_scope(self, keys: Iterable[str]) -> None:
        query = "INSERT OR IGNORE INTO scope SELECT id FROM logs WHERE key IN (SELECT value FROM json_each(?))"
        list(self.rows(query, json.dumps(list(keys))))

    def alerts(self, wanted: AlertFilter, scoped: bool = False, unacknowledged: bool = False) -> Iterator[Alert]:
        """Oldest first, each call once."""
        scope = _IN_SCOPE if scoped else "1"
        query = f"""
            SELECT {ALERT_COLUMNS} FROM alerts a JOIN logs ON logs.id = a.log_id
            WHERE {scope.format("a")} AND {UNACKNOWLEDGED if unacknowledged else 1}
            AND a.time >= ? AND instr(a.session_id, ?) AND (
                NOT EXISTS (SELECT 1 FROM alerts b WHERE b.id = a.id AND b.log_id != a.log_id)
                OR a.rowid = (
                    SELECT b.rowid FROM alerts b WHERE b.id = a.id AND {scope.format("b")}
                    ORDER BY {BEST_FIRST} LIMIT 1
                )
            )
            ORDER BY a.time, logs.key, a.line, a.rule, a.id"""
        return filter(wanted.admits, map(Alert._make, self.rows(query, wanted.since or -math.inf, wanted.session)))

    def copies(self, id_prefix: str, scoped: bool = False) -> list[Alert]:
        """The best first."""
        query = f"""
            SELECT {ALERT_COLUMNS.replace("a.", "b.")} FROM alerts b JOIN logs ON logs.id = b.log_id
            WHERE b.id >= ?1 AND b.id < ?1 || '~' AND (NOT ?2 OR b.log_id IN (SELECT id FROM scope))
            ORDER BY {BEST_FIRST}"""
        return list(map(Alert._make, self.rows(query, id_prefix, scoped)))

    def sessions(self, scoped: bool = False) -> Iterator[SessionSummary]:
        """A session's sub-agents and other copies count with it."""
        query = f"""
            SELECT agent, session_id, max(cwd), max(model), sum(steps) FROM logs
            WHERE {"id IN (SELECT id FROM scope)" if scoped else 1} GROUP BY agent, session_id"""
        return map(SessionSummary._make, self.rows(query))

    def open_counts(self, session_ids: Iterable[str]) -> dict[str, int]:
        """By severity, the unacknowledged alerts of these sessions and of their sub-agents."""
        query = f"""
            SELECT severity, count(DISTINCT id) FROM alerts a
            WHERE {UNACKNOWLEDGED} AND reason != 'muted' AND session_id IN (
                SELECT value FROM json_each(?1)
                UNION SELECT session_id FROM logs WHERE parent IN (SELECT value FROM json_each(?1))
            ) GROUP BY severity"""
        return dict(self.rows(query, json.dumps(list(session_ids))))

    def interruptions(self) -> Interruptions:
        query = f"""
            SELECT count(DISTINCT iif(severity = 'critical', id, NULL)), count(DISTINCT id) FROM alerts a
            WHERE attention = 'interrupt' AND {UNACKNOWLEDGED}"""
        ((critical, total),) = self.rows(query)
        return Interruptions(critical, total - critical)

    def acknowledge(self, ids: Sequence[str]) -> None:
        with self.connection(), transaction(self._database):
            self._database.executemany(_ACKNOWLEDGE, ((alert_id,) for alert_id in ids))

    def reopen(self, ids: Sequence[str]) -> None:
        """Undo `acknowledge`."""
        with self.connection(), transaction(self._database):
            self._database.executemany("DELETE FROM acknowledged WHERE id = ?", ((alert_id,) for alert_id in ids))

    def is_acknowledged(self, alert_id: str) -> bool:
        return bool(list(self.rows("SELECT 1 FROM acknowledged WHERE id = ?", alert_id)))

    def changes_after(self, after: int, limit: int) -> list[AlertChange]:
        query = """
            SELECT number, id, EXISTS (SELECT 1 FROM news old WHERE old.id = news.id AND old.number < news.number)
            FROM news WHERE number > ? ORDER BY number LIMIT ?"""
        return list(map(AlertChange._make, self.rows(query, after, limit)))

    def latest_sequence(self) -> int:
        ((number,),) = self.rows("SELECT coalesce(max(number), 0) FROM news")
        return int(number)

    def bookmark(self, name: str) -> Any:
        return dict(self.rows("SELECT name, value FROM marks")).get(name)

    def set_bookmark(self, name: str, value: str | int) -> None:
        self.write(("marks", name), "INSERT OR REPLACE INTO marks VALUES (?, ?)", name, value)

    def write(self, subject: Hashable, query: str, *parameters: object) -> None:
        """A later write with the same subject makes this one needless."""
        list(self.rows(query, *parameters))

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with self.connection():
            # `yield from` would close the cursor of a reader that stops early, which fails once the store is closed.
            for row in self._database.execute(query, parameters):  # noqa: UP028
                yield row
