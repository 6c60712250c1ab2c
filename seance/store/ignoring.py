"""Applying new ignores to the stored alerts, with the result that reading their logs again would give."""

import json
import sqlite3
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from seance.ignores import Subject, is_ignored
from seance.reasons import Reason
from seance.settings import RuleSettings

_LISTED = "(SELECT value FROM json_each(?))"
_SUBJECTS = f"""
    SELECT rowid, log_id, {", ".join(Subject._fields)} FROM alerts
    WHERE log_id IN {_LISTED} AND in_log AND (? OR rule IN {_LISTED})"""
_RELATIONS = f"SELECT rowid, log_id, target, reason FROM alerts WHERE log_id IN {_LISTED} AND in_log"
_VERDICTS_BEFORE_THE_MUTE = """
    SELECT a.rowid, o.reason, o.other_alert FROM alerts a JOIN overruled o USING (id)
    WHERE a.reason = 'was_muted' AND a.is_from_checkout"""
_FORGET_TARGETS = "UPDATE logs SET state = json_patch(state, ?) WHERE id = ? AND json_valid(state)"


class IgnoreUpdate(NamedTuple):
    keys: list[str]  # of logs
    old_fingerprint: str
    new_fingerprint: str
    ignores: list[RuleSettings]


def apply_ignores(database: sqlite3.Connection, updates: list[IgnoreUpdate]) -> None:
    """A log whose stored alerts do not tell the result keeps its old fingerprint, and so is read again."""
    for keys, old, new, ignores in updates:
        unchanged = f"SELECT id FROM logs WHERE key IN {_LISTED} AND fingerprint = ?"
        logs = {log for (log,) in database.execute(unchanged, (json.dumps(keys), old))}
        dropped, in_doubt = _judge(database, logs, ignores)
        targets, entangled = _targets_led_by(database, dropped)
        logs -= in_doubt | entangled
        unraised, _ = _judge(database, logs, [ignore for ignore in ignores if not ignore.rule])
        database.executemany("DELETE FROM alerts WHERE rowid = ?", ((row,) for row in unraised))
        _set_reason(database, Reason.MUTED, list(dropped))  # A new reading would leave out the checkout's alerts.
        # The saved scan would otherwise take the next alert with such a target for a repeat.
        patches = {log: {"attention": {"repeats": dict.fromkeys(targets[log])}} for log in logs & targets.keys()}
        database.executemany(_FORGET_TARGETS, ((json.dumps(patch), log) for log, patch in patches.items()))
        done = f"UPDATE logs SET fingerprint = ?, revision = revision + 1 WHERE id IN {_LISTED}"
        database.execute(done, (new, json.dumps(list(logs))))


def _judge(
    database: sqlite3.Connection, logs: set[int], ignores: list[RuleSettings]
) -> tuple[dict[int, int], set[int]]:
    """The log of each row that is ignored, and the logs that have a row in doubt."""
    rules, dropped, in_doubt = [ignore.rule for ignore in ignores], {}, set()
    verdict_on = cache(lambda fields: is_ignored(Subject._make(fields), ignores))
    for row in database.execute(_SUBJECTS, (json.dumps(list(logs)), "" in rules, json.dumps(rules))):
        if verdict := verdict_on(row[2:]):
            dropped[row[0]] = row[1]
        elif verdict is None:
            in_doubt.add(row[1])
    return dropped, in_doubt


def _targets_led_by(database: sqlite3.Connection, dropped: dict[int, int]) -> tuple[dict[int, set[str]], set[int]]:
    """By log, the targets that a dropped alert came first in. Then the logs in which that bears on another alert."""
    rows = database.execute(_RELATIONS, (json.dumps(list(set(dropped.values()))),)).fetchall()
    targets = defaultdict[int, set[str]](set)
    for rowid, log, target, reason in rows:
        if rowid in dropped and target and reason != Reason.REPEAT:
            targets[log].add(target)
    staying = (row[1:] for row in rows if row[0] not in dropped)
    grouped = {log for _, log, _, reason in rows if reason in (Reason.SAME_EDIT, Reason.SAME_REVIEW)}
    return targets, grouped | {log for log, target, _ in staying if target in targets.get(log, ())}


def reveal(database: sqlite3.Connection, mutes: list[RuleSettings]) -> None:
    """List again the alerts that none of these covers. Those that a log holds get their attention when it is read."""
    rows = database.execute(f"SELECT rowid, {', '.join(Subject._fields)} FROM alerts WHERE reason = 'muted'").fetchall()
    _set_reason(database, Reason.WAS_MUTED, [row[0] for row in rows if is_ignored(Subject(*row[1:]), mutes) is False])
    for rowid, code, other_alert in database.execute(_VERDICTS_BEFORE_THE_MUTE).fetchall():
        _set_reason(database, Reason(code), [rowid], other_alert)


def _set_reason(database: sqlite3.Connection, reason: Reason, rows: list[int], other_alert: str = "") -> None:
    query = f"UPDATE alerts SET attention = ?, because = ?, reason = ?, target = '' WHERE rowid IN {_LISTED}"
    database.execute(query, (reason.attention, reason.sentence.format(other_alert), reason, json.dumps(rows)))
