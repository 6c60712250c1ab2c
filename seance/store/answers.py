"""The answers that the user has given from here. Storing one is also what lets it be typed, once."""

import sqlite3
import time
from typing import NamedTuple

from seance.alerts import Alert
from seance.store import ALERT_COLUMNS, UNACKNOWLEDGED, Store
from seance.store.limits import admits_session, limits_of

ASKED_BYTES = 300
_CLAIM_LASTS = 60.0  # Whoever has not settled an answer by then was killed.
_IS_UNDER_WAY = "(failure IS NULL AND abs(seen - :now) < :lasts)"


class StoredAnswer(NamedTuple):
    """All text here is clean. `asked` and `words` are left out where `[history]` forbids them."""

    request: str
    agent: str
    session_id: str
    cwd: str
    pid: int
    seen: float  # when it was given
    call: str  # the call's id, or that of the alert for a call that the guard refused
    asked: str
    verb: str
    words: str
    source: str
    failure: str | None = None  # empty if the agent took it, and None until that is known

    @property
    def summary(self) -> str:
        return f'you {self.verb} "{self.words}".' if self.words else f"you {self.verb}."

    @property
    def sentence(self) -> str:
        failure = "It is not known to have been taken." if self.failure is None else self.failure
        return f"From {self.source}, {self.summary}" + (f" That failed. {failure}" if failure else "")

    @property
    def account(self) -> str:
        """For a place that does not show the request itself."""
        return f"Asked: {self.asked} · {self.sentence}" if self.asked else self.sentence


_COLUMNS = ", ".join(StoredAnswer._fields)


def claim(store: Store, answer: StoredAnswer) -> bool:
    """Returns False if this request has had an answer, or another is being typed for the same process."""

    def insert(database: sqlite3.Connection) -> bool:
        has_words = limits_of(database).messages and admits_session(database, answer[1:3], answer.cwd)
        fields = (answer if has_words else answer._replace(asked="", words=""))._asdict()
        query = f"""
            INSERT OR IGNORE INTO answers ({_COLUMNS}) SELECT :{", :".join(fields)}
            WHERE NOT EXISTS (SELECT 1 FROM answers WHERE pid = :pid AND {_IS_UNDER_WAY})"""
        return database.execute(query, fields | {"now": time.time(), "lasts": _CLAIM_LASTS}).rowcount > 0

    return store.change(insert)


def settle(store: Store, request: str, failure: str) -> None:
    store.write(("answers", request), "UPDATE answers SET failure = ? WHERE request = ?", failure, request)


def answers_settled(store: Store, pid: int) -> int:
    query = f"SELECT count(*) FROM answers WHERE pid = :pid AND NOT {_IS_UNDER_WAY}"
    with store.connection() as database:
        (count,) = database.execute(query, {"pid": pid, "now": time.time(), "lasts": _CLAIM_LASTS}).fetchone()
    return int(count)


def answers_in(store: Store, agent: str, session_id: str) -> list[StoredAnswer]:
    """The oldest first."""
    query = f"SELECT {_COLUMNS} FROM answers WHERE agent = ? AND session_id = ? ORDER BY seen"
    return list(map(StoredAnswer._make, store.rows(query, agent, session_id)))


def standing_refusal(store: Store, agent: str, session_id: str, since: float) -> Alert | None:
    """The latest call of a session, or of its sub-agents, that the guard denied and the user has not dealt with."""
    query = f"""
        SELECT {ALERT_COLUMNS} FROM rulings r CROSS JOIN alerts a USING (id) JOIN logs ON logs.id = a.log_id
        WHERE r.action = 'deny' AND r.allowed IS NULL AND {UNACKNOWLEDGED} AND a.outcome NOT IN ('done', 'failed')
            AND a.agent = ? AND ? IN (a.session_id, nullif(logs.parent, '')) AND a.time >= ?
        ORDER BY a.time DESC LIMIT 1"""
    return next(map(Alert._make, list(store.rows(query, agent, session_id, since))), None)
