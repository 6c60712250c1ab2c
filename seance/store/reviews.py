"""A turn's alerts, and which of those for review the user has yet to be told of."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from seance.alerts import Alert
from seance.store import ALERT_COLUMNS, UNACKNOWLEDGED, Store

_REVIEWS = "FROM alerts a JOIN logs ON logs.id = a.log_id WHERE a.attention = 'review'"
_LEAD = "iif(logs.parent = '', a.session_id, logs.parent)"
_MORE_FILES = "length(a.files) - length(replace(a.files, char(10), ''))"
# A sub-agent's alert waits for its parent's turn, which only their times can tell.
_UNTOLD = f"""
    SELECT {ALERT_COLUMNS}, {_LEAD}, EXISTS (
        SELECT 1 FROM logs own JOIN turns t ON t.log = own.id
        WHERE own.session_id = {_LEAD} AND NOT own.is_helper AND t.ending NOTNULL
        AND iif(logs.is_helper, t.latest >= a.time, own.id = a.log_id AND t.last_line >= a.line)
    ), EXISTS (SELECT 1 FROM stays WHERE session_id = {_LEAD})
    {_REVIEWS} AND {UNACKNOWLEDGED}
    AND NOT EXISTS (SELECT 1 FROM told_reviews told WHERE told.id = a.id AND told.files >= {_MORE_FILES})
    ORDER BY a.time, a.line"""


class Review(NamedTuple):
    alert: Alert
    session_id: str  # the session that the user talks to, where the alert is a sub-agent's
    has_ended: bool  # Its log shows that its turn has.
    was_followed: bool  # Its session has been seen in a running agent.


def untold_reviews(store: Store) -> list[Review]:
    """Oldest first. One that has come to list more files since it was told is untold again."""
    rows = store.rows(_UNTOLD)
    return [Review(Alert._make(fields), lead, bool(ended), bool(followed)) for *fields, lead, ended, followed in rows]


def mark_told(store: Store, alerts: Iterable[Alert]) -> None:
    if told := {alert.id: alert.files.count("\n") for alert in alerts}:
        query = "INSERT OR REPLACE INTO told_reviews SELECT key, value FROM json_each(?)"
        store.write(("told_reviews", *told), query, json.dumps(told))


def alerts_between(store: Store, session_id: str, since: float, until: float) -> list[Alert]:
    """Those that the logs of a session and of its sub-agents raised, whatever their attention."""
    query = f"""
        SELECT {ALERT_COLUMNS} FROM alerts a JOIN logs ON logs.id = a.log_id
        WHERE a.time BETWEEN ? AND ? AND {_LEAD} = ? AND NOT a.is_from_checkout GROUP BY a.id ORDER BY a.time, a.line"""
    return list(map(Alert._make, store.rows(query, since, until, session_id)))


def reviews_since(store: Store, session_id: str, since: float) -> list[Alert]:
    """Those of a session and of its sub-agents, oldest first."""
    query = f"SELECT {ALERT_COLUMNS} {_REVIEWS} AND a.time >= ? AND {_LEAD} = ? GROUP BY a.id ORDER BY a.time, a.line"
    return list(map(Alert._make, store.rows(query, since, session_id)))
