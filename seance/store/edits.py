"""What several agents' logs say of the same files. A sub-agent's edits count for its parent."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seance.reasons import Reason
from seance.store.erasing import Name
from seance.store.rows import EditRow
from seance.turns.files import Edit, Sign

_LONGEST_CALL = 600  # A call that began longer than this before a command is not looked at.
_OVERWRITTEN_WITHIN = 3600  # After this long, a rewrite is more likely new work than an accident.
_PIN = "{0}.agent || ':' || iif({0}.parent = '', {0}.session_id, {0}.parent)"
_BY_ANOTHER = f"""
    SELECT {_PIN.format("other")} FROM edits theirs INDEXED BY {{}} JOIN logs other ON other.id = theirs.log
    WHERE {_PIN.format("other")} != {_PIN.format("own")}"""
# Who named the file in a call of their own, while the command ran that `mine` was seen after.
_MADE_BY = f"""{_BY_ANOTHER.format("edits_by_time")}
    AND theirs.began BETWEEN mine.began - {_LONGEST_CALL} AND mine.ended AND theirs.ended >= mine.began
    AND theirs.sign != '{Sign.SEEN}' AND instr(mine.path || '/', theirs.path || '/') = 1"""
_OVERWRITTEN_BY = f"""{_BY_ANOTHER.format("overwrites")}
    AND theirs.sign = '{Sign.REPLACED}' AND theirs.path = mine.path
    AND theirs.began > mine.ended AND theirs.began < mine.ended + {_OVERWRITTEN_WITHIN}"""
# The plus keeps SQLite from going through every log of the client.
_OF_SESSION = """
    FROM logs own CROSS JOIN edits mine ON mine.log = own.id
    WHERE +own.agent = ?1 AND (own.session_id = ?2 OR own.parent = ?2) AND mine.began >= ?3"""


class OwnEdit(NamedTuple):
    path: str
    began: float
    made_by: str | None  # the pin of another agent whose log explains it
    overwritten_by: str | None


def pin_of(agent: str, session_id: str) -> str:
    return f"{agent}:{session_id}"


def own_edits(database: sqlite3.Connection, name: Name, since: float = 0.0) -> list[OwnEdit]:
    """Oldest first."""
    columns = f"mine.path, mine.began, CASE mine.sign WHEN '{Sign.SEEN}' THEN ({_MADE_BY}) END, ({_OVERWRITTEN_BY})"
    rows = database.execute(f"SELECT {columns} {_OF_SESSION} ORDER BY mine.began", (*name, since))
    return list(map(OwnEdit._make, rows))


def last_named(database: sqlite3.Connection, name: Name, since: float = 0.0) -> dict[str, float]:
    """By path, when a session's last call that names it ended."""
    query = f"SELECT path, max(ended) {_OF_SESSION} AND sign != '{Sign.SEEN}' GROUP BY path"
    return dict(database.execute(query, (*name, since)))


def named_by_others(database: sqlite3.Connection, name: Name, since: float, until: float) -> dict[str, list[Edit]]:
    """By pin, the edits that other sessions' calls named in that time."""
    query = f"""
        SELECT {_PIN.format("logs")} AS pin, path, began, ended, sign FROM edits JOIN logs ON logs.id = log
        WHERE began BETWEEN ?1 - {_LONGEST_CALL} AND ?2 AND ended >= ?1 AND sign != '{Sign.SEEN}' AND pin != ?3"""
    edits = defaultdict(list)
    for pin, *edit in database.execute(query, (since, until, pin_of(*name))):
        edits[pin].append(Edit._make(edit))
    return edits


def misplaced_alerts(database: sqlite3.Connection, stored: Sequence[EditRow]) -> list[tuple[str, str]]:
    """The id and reason of each alert about a change that another log explains. Either log's edits may be `stored`."""
    if not stored:
        return []
    query = f"""
        SELECT DISTINCT a.id, a.reason FROM alerts a CROSS JOIN logs own ON own.id = a.log_id
        CROSS JOIN edits mine ON mine.began BETWEEN a.time - {_LONGEST_CALL} AND a.time + 0.001
        WHERE a.time BETWEEN ?1 - {_LONGEST_CALL} AND ?2 + {_LONGEST_CALL} AND a.path NOTNULL AND a.command NOTNULL
        AND a.reason != '{Reason.OTHER_AGENT}' AND +mine.log = own.id AND mine.path = a.path
        AND mine.ended >= a.time - 0.001 AND mine.sign = '{Sign.SEEN}' AND EXISTS ({_MADE_BY})"""
    return database.execute(query, (min(e.began for e in stored), max(e.ended for e in stored))).fetchall()


def first_stood_for(database: sqlite3.Connection, alert_id: str, but: Iterable[str]) -> str | None:
    """The first alert that is quiet because this one stands for it."""
    query = (
        "SELECT id FROM alerts WHERE log_id IN (SELECT log_id FROM alerts WHERE id = ?) AND because = ? ORDER BY line"
    )
    stood_for = database.execute(query, (alert_id, Reason.SAME_REVIEW.sentence.format(alert_id)))
    return next((str(other) for (other,) in stood_for.fetchall() if other not in but), None)
