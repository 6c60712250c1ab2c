"""Reading a session's stored logs: their turns, steps and alerts."""

import json
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from seance.agents.base import Log, path_in_key
from seance.alerts import Alert
from seance.sessions.reader import stamp_of
from seance.store import ALERT_COLUMNS, Store
from seance.store.file_facts import with_other_logs
from seance.store.jobs import RULES_VERSION
from seance.store.rows import IS_A_RECORD, SessionRow, StepKind, StepRow
from seance.store.sessions import SESSION_COLUMNS
from seance.store.snapshots import TurnKey, is_watched, settled_turn, settled_turns
from seance.text import cut
from seance.turns.files import FileFacts
from seance.turns.receipt import MESSAGE_BYTES, Work

_SETTLING = 5.0  # A turn's last snapshot may come this long after its log has ended.
_LOGS = f"SELECT l.id, l.key, l.is_helper, l.written, {SESSION_COLUMNS} FROM logs l JOIN sessions s ON s.id = l.session"
# These are the logs of some sessions and of their sub-agents. With ?1, the sessions that those work for count too.
_FAMILY = f"""
    WITH RECURSIVE family (id, agent, session_id, parent) AS (
        SELECT id, agent, session_id, parent FROM sessions WHERE {{}}
        UNION SELECT s.id, s.agent, s.session_id, s.parent
        FROM family f JOIN sessions s ON s.parent = f.session_id AND +s.agent = f.agent WHERE f.session_id != ''
        UNION SELECT s.id, s.agent, s.session_id, s.parent
        FROM family f JOIN sessions s ON s.session_id = f.parent AND s.agent = f.agent WHERE ?1 AND f.parent != ''
    ) {_LOGS} WHERE l.session IN (SELECT id FROM family) ORDER BY l.key"""
_TURNS = f"""
    SELECT first_line, last_line, started, latest, work, (
        SELECT text FROM steps WHERE log = ?1 AND line = said_line AND kind = '{StepKind.REPLY}'
        ORDER BY id DESC LIMIT 1
    ) FROM turns WHERE log = ?1 ORDER BY first_line, id"""
_STEPS = f"SELECT {', '.join(StepRow._fields)} FROM steps WHERE log = ?"
_decode_work = msgspec.json.Decoder(Work).decode


class StoredLog(NamedTuple):
    id: int
    key: str
    is_helper: bool
    written: float
    session: SessionRow

    def as_log(self) -> Log:
        """Enough to compare it with other logs, whether or not it is still there. It cannot be read."""
        path = path_in_key(self.key, self.session.session_id)
        return Log(self.session.agent, path, self.session.session_id, bool(self.is_helper), self.key[len(path) :])


class StoredTurn(NamedTuple):
    """Its times are 0 if its log has none."""

    log: StoredLog
    lines: range
    started: float
    latest: float
    work: Work
    alerts: list[Alert]
    facts: FileFacts | None = None
    start_seen: float = 0.0  # `started`, or else when the loop that took its snapshots saw it begin

    @property
    def key(self) -> TurnKey:
        return TurnKey(self.log.session.agent, self.log.session.session_id, self.start_seen)


def active_logs(store: Store, since: float) -> list[StoredLog]:
    """Every log of each session that has been written to since a time."""
    active = (
        "id IN (SELECT session FROM logs WHERE written >= ?2 UNION SELECT id FROM sessions WHERE last_active >= ?2)"
    )
    return _logs(store, _FAMILY.format(active), True, since)


def session_logs(store: Store, agent: str, session_id: str) -> list[StoredLog]:
    """Its sub-agents' are among them."""
    return _logs(store, _FAMILY.format("agent = ?2 AND session_id = ?3"), False, agent, session_id)


def logs_with_keys(store: Store, keys: Iterable[str]) -> list[StoredLog]:
    return _logs(store, f"{_LOGS} WHERE l.key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))


def _logs(store: Store, query: str, *parameters: object) -> list[StoredLog]:
    return [StoredLog._make((*row[:4], SessionRow._make(row[4:]))) for row in store.rows(query, *parameters)]


def turns_in(store: Store, log: StoredLog) -> list[StoredTurn]:
    alerts, turns = alerts_in(store, log)[::-1], list[StoredTurn]()
    rows, facts, seen = list(store.rows(_TURNS, log.id)), dict[float, FileFacts | None](), {}
    if not log.is_helper:
        settled = {start: turn.facts for start, turn in settled_turns(store, log.session[:2]).items()}
        # Each loop sees an undated turn begin at a time of its own, and one that came late has no snapshots of it.
        seen = {
            settled[start].undated_turn: start for start in sorted(settled, key=lambda s: settled[s].basis != "log")
        }
        facts = {**settled, **with_other_logs(store, log.session[:2], {row[2]: settled.get(row[2]) for row in rows})}
    for first, last, started, latest, stored, said in rows:
        work = _decode_work(stored).with_message(cut(said, MESSAGE_BYTES)) if said else _decode_work(stored)
        start = started or seen.get(work.fingerprint(first), 0.0)
        turns.append(
            turn := StoredTurn(log, range(first, last + 1), started, latest, work, [], facts.get(start), start)
        )
        while alerts and alerts[-1].line <= last:
            if (alert := alerts.pop()).line >= first:
                turn.alerts.append(alert)
    return turns


def has_just_settled(store: Store, turn: StoredTurn) -> bool:
    """This waits for the snapshot of a turn that has only now ended."""
    give_up = min(turn.log.written, time.time()) + _SETTLING
    while not turn.facts and time.time() < give_up and is_watched(store, turn.key):
        if settled_turn(store, turn.key) or (not turn.started and turns_in(store, turn.log)[-1].facts):
            return True
        time.sleep(0.05)
    return False


def work_since(store: Store, log: Log, since: float) -> list[Work] | None:
    """The result is None unless the store holds the log as it stands. May raise OSError."""
    query = "SELECT id FROM logs WHERE key = ? AND stamp = ? AND CAST(fingerprint AS INTEGER) = ?"
    current = list(store.rows(query, log.key, stamp_of(log).mark, RULES_VERSION))
    if not (current and store.holds_history(log)):
        return None
    turns = store.rows("SELECT work FROM turns WHERE log = ? AND started >= ? ORDER BY first_line", *current[0], since)
    return [_decode_work(work) for (work,) in turns]


def alerts_in(store: Store, log: StoredLog) -> list[Alert]:
    """Those whose calls the log held when it was last read, in its order."""
    query = f"""
        SELECT {ALERT_COLUMNS} FROM alerts a JOIN logs ON logs.id = a.log_id
        WHERE a.log_id = ? AND a.in_log ORDER BY a.line, a.rule, a.id"""
    return list(map(Alert._make, store.rows(query, log.id)))


def alerts_about(store: Store, rule: str, target: str) -> list[Alert]:
    """Oldest first."""
    query = f"SELECT {ALERT_COLUMNS} FROM alerts a JOIN logs ON logs.id = a.log_id WHERE rule = ? AND target = ?"
    return list(map(Alert._make, store.rows(f"{query} ORDER BY a.time", rule, target)))


def last_line_of(store: Store, key: str) -> int:
    query = "SELECT coalesce(max(last_line), 0) FROM turns WHERE log = (SELECT id FROM logs WHERE key = ?)"
    ((line,),) = store.rows(query, key)
    return int(line)


def steps_in(store: Store, log: StoredLog, lines: range) -> list[StepRow]:
    """What was said and called on these lines, in order."""
    query = f"{_STEPS} AND line >= ? AND line < ? AND {IS_A_RECORD} ORDER BY line, id"
    return list(map(StepRow._make, store.rows(query, log.id, lines.start, lines.stop)))


def last_prompt_line(store: Store, log: StoredLog, before: int) -> int:
    query = (
        f"SELECT line FROM steps WHERE log = ? AND line < ? AND kind = '{StepKind.PROMPT}' ORDER BY line DESC LIMIT 1"
    )
    return next((int(line) for (line,) in list(store.rows(query, log.id, before))), 0)


def call_numbered(store: Store, log: StoredLog, number: int | None, last_line: int) -> StepRow | None:
    """It is sought backwards from a line, which is its own or its result's."""
    query = f"{_STEPS} AND line <= ? AND number = ? ORDER BY line DESC LIMIT 1"
    return next(map(StepRow._make, list(store.rows(query, log.id, last_line, number))), None)


def key_of_log(store: Store, log_id: int) -> str:
    return "".join(key for (key,) in store.rows("SELECT key FROM logs WHERE id = ?", log_id))


def lead_log_keys(store: Store) -> set[str]:
    """The logs that are known to be no sub-agent's."""
    return {key for (key,) in store.rows("SELECT key FROM logs WHERE cwd != '' AND session NOTNULL AND NOT is_helper")}


def excluded_log_keys(store: Store, since: float) -> set[str]:
    """The logs of each session in an excluded project that has been written to since a time."""
    query = """
        SELECT key FROM logs WHERE withheld LIKE '/%'
        AND session_id IN (SELECT iif(parent = '', session_id, parent) FROM logs WHERE written >= ?1
            UNION SELECT session_id FROM logs WHERE written >= ?1)"""
    return {key for (key,) in store.rows(query, since)}
