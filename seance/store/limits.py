"""The limits under `[history]`: the filter before each write, and the purge when they change.

The store holds the limits that it is kept within, so every writer obeys the same ones. One in memory has none.
"""

import json
import sqlite3
from collections.abc import Iterable

from seance.alerts import Alert
from seance.settings import HistorySettings
from seance.store import erasing, forgotten
from seance.store.erasing import Name
from seance.store.history import delete_steps
from seance.store.rows import LogHistory, StepKind
from seance.store.scrubbing import request_scrub

_BOOKMARK = "history limits"
_PAUSED = "paused"  # `logs.withheld` is this, or the excluded folder, or empty.
_WORDS = (StepKind.PROMPT, StepKind.ANSWER, StepKind.REPLY, StepKind.TITLE)
_CLAIM_RULE, _UNQUOTED_CLAIM = "unsupported_claim", "It claimed success, but its last test run had failed."
_ROW_WORDS, _ROW_ACTIONS = ("message", "title", "note", "receipt"), ("tool", "tests_command", "work", "branch")
_READ_AGAIN = "UPDATE logs SET fingerprint = '', revision = revision + 1"


def limits_of(database: sqlite3.Connection) -> HistorySettings:
    if not (saved := database.execute("SELECT value FROM marks WHERE name = ?", (_BOOKMARK,)).fetchone()):
        return HistorySettings()
    limits = HistorySettings(**json.loads(saved[0]))
    return limits._replace(exclude=tuple(limits.exclude))


def admit_history(database: sqlite3.Connection, log: int, history: LogHistory) -> LogHistory | None:
    """What may be stored of a log's history. A session that has moved into an excluded project loses its past."""
    limits, session = limits_of(database), history.session
    name = session.agent, session.session_id
    if limits.exclude:
        projects = (json.loads(turn.work)["project"] for turn in history.turns)
        paths = {session.cwd, *projects, *(change.path for change in history.changes)}
        if folder := _excluding_folder(database, limits, name, session.parent, paths):
            _exclude(database, {name}, folder)
            return None
    if limits.is_paused:
        database.execute("UPDATE logs SET withheld = ? WHERE id = ?", (_PAUSED, log))
        return None
    if limits.messages:
        return history
    steps = (step for step in history.steps if step.kind not in _WORDS)
    return history._replace(
        session=session._replace(title=""),
        turns=[turn._replace(work=_wordless_work(turn.work)) for turn in history.turns],
        # Another tool's arguments may be a prompt for a sub-agent, a plan or a message.
        steps=[step._replace(text="") if step.kind == StepKind.CALL else step for step in steps],
    )


def admit_alerts(database: sqlite3.Connection, alerts: list[Alert]) -> list[Alert]:
    """Every alert is stored, but one rule quotes a reply."""
    limits = limits_of(database)
    if limits.messages and not limits.is_paused:
        return alerts
    return [
        alert._replace(detail=_UNQUOTED_CLAIM, evidence=alert.command or "") if alert.rule == _CLAIM_RULE else alert
        for alert in alerts
    ]


def admits_session(database: sqlite3.Connection, name: Name, cwd: str) -> bool:
    """Whether anything may be stored of what a running agent does."""
    limits = limits_of(database)
    is_excluded = limits.exclude and _excluding_folder(database, limits, name, "", [cwd])
    return not (limits.is_paused or is_excluded or forgotten.cutoff_of(database, *name))


def admit_dead_agent(database: sqlite3.Connection, name: Name, cwd: str, row: str) -> str:
    """That an agent died is always stored, since the user must be told. `row` is JSON."""
    if not admits_session(database, name, cwd):
        return _without(row, (*_ROW_WORDS, *_ROW_ACTIONS))
    return row if limits_of(database).messages else _without(row, _ROW_WORDS)


def set_limits(database: sqlite3.Connection, limits: HistorySettings) -> None:
    """Purge what the new limits forbid, and have the logs read again for what they allow."""
    before = limits_of(database)
    limits = before._replace(is_paused=True) if limits.is_paused else limits
    database.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (_BOOKMARK, json.dumps(limits._asdict())))
    if limits.is_paused:
        return
    is_lifted = "withheld != '' AND withheld NOT IN (SELECT value FROM json_each(?))"
    database.execute(f"{_READ_AGAIN}, withheld = '' WHERE {is_lifted}", (json.dumps(limits.exclude),))
    for folder in limits.exclude if limits.exclude != before.exclude else ():
        _exclude(database, erasing.working_in(database, folder), folder)
    if limits.messages and not before.messages:
        database.execute(_READ_AGAIN)
    elif before.messages and not limits.messages:
        _purge_words(database)
    dead = database.execute("SELECT agent, session_id, cwd, row, rowid FROM dead_agents").fetchall()
    for agent, session_id, cwd, row, rowid in dead:
        if (admitted := admit_dead_agent(database, (agent, session_id), cwd, row)) != row:
            database.execute("UPDATE dead_agents SET row = ? WHERE rowid = ?", (admitted, rowid))
            request_scrub(database)


def _excluding_folder(
    database: sqlite3.Connection, limits: HistorySettings, name: Name, parent: str, paths: Iterable[str]
) -> str:
    """A session stays excluded when it moves on, or when its worktree is removed. So do its sub-agents."""
    known = "SELECT withheld FROM logs WHERE agent = ? AND session_id IN (?, ?) AND withheld NOT IN ('', ?)"
    if found := database.execute(known, (*name, parent or name[1], _PAUSED)).fetchone():
        return str(found[0])
    return next((folder for folder in limits.exclude if any(map(erasing.in_folder(folder), paths))), "")


def _exclude(database: sqlite3.Connection, names: set[Name], folder: str) -> None:
    team = erasing.with_subagents(database, names)
    erasing.erase_history(database, team)
    mark = "UPDATE logs SET withheld = ?1 WHERE agent = ?2 AND session_id = ?3 AND withheld != ?1"
    database.executemany(mark, [(folder, *name) for name in team])


def _purge_words(database: sqlite3.Connection) -> None:
    spoken = database.execute(f"SELECT id FROM steps WHERE kind IN ({', '.join('?' * len(_WORDS))})", _WORDS)
    delete_steps(database, (step for (step,) in spoken))
    database.execute("UPDATE steps SET text = '' WHERE kind = ? AND text != ''", (StepKind.CALL,))
    database.execute("UPDATE sessions SET title = ''")
    database.execute("UPDATE answers SET asked = '', words = ''")
    database.create_function("wordless_work", 1, _wordless_work)
    database.execute("UPDATE turns SET work = wordless_work(work)")
    unquote = "UPDATE alerts SET detail = ?, evidence = coalesce(command, '') WHERE rule = ?"
    database.execute(unquote, (_UNQUOTED_CLAIM, _CLAIM_RULE))
    request_scrub(database)


def _wordless_work(work: str) -> str:
    fields = json.loads(work)
    fields["receipt"] |= {"prompt": "", "message": ""}
    return json.dumps(fields, separators=(",", ":"))


def _without(row: str, names: tuple[str, ...]) -> str:
    return json.dumps({name: value for name, value in json.loads(row).items() if name not in names})
