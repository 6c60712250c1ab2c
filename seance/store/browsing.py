"""The alerts as a screen reads them: totals, searches and pages. SQLite does the work, however long the history is."""

from typing import Generic, NamedTuple, TypeVar

from seance.alerts import Alert, Attention
from seance.store import ALERT_COLUMNS, BEST_FIRST, UNACKNOWLEDGED, Store

_Item = TypeVar("_Item")

# A call that is in several logs counts once. The first test suits a few alerts, and the second a pass over them all.
_BEST_COPY = f"(SELECT b.rowid FROM alerts b WHERE b.id = a.id ORDER BY {BEST_FIRST} LIMIT 1)"
_IS_BEST_COPY = f"a.rowid = {_BEST_COPY}"
_IS_ONLY_OR_BEST_COPY = f"(a.id NOT IN (SELECT id FROM alerts GROUP BY id HAVING count(*) > 1) OR {_IS_BEST_COPY})"
_ALERT_WORDS = (
    "printf('%s %s %s %s %s %s %s %s', a.title, a.detail, a.rule, a.agent, a.cwd, a.session_id, a.path, a.command)"
)


class Span(NamedTuple):
    offset: int
    limit: int


class Page(NamedTuple, Generic[_Item]):
    items: list[_Item]
    total: int  # on every page together


class AlertQuery(NamedTuple):
    """An empty field admits every alert."""

    text: str = ""
    agent: str = ""
    session_id: str = ""
    severity: str = ""
    attentions: tuple[str, ...] = ()
    since: float = 0.0
    is_acknowledged: bool | None = False  # None admits both
    reason: str = ""


class ListedAlert(NamedTuple):
    alert: Alert
    is_acknowledged: bool


class Totals(NamedTuple):
    """One client's sessions, and its alerts that are neither acknowledged nor quiet."""

    agent: str
    sessions: int
    critical: int
    warnings: int


def client_totals(store: Store) -> list[Totals]:
    """The client with the most sessions comes first. A sub-agent is no session of its own."""
    query = f"""
        SELECT agent, sum(sessions), sum(critical), sum(alerts - critical) FROM (
            SELECT agent, count(*) AS sessions, 0 AS critical, 0 AS alerts FROM sessions s
            WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE agent = s.agent AND session_id = s.parent) GROUP BY agent
            UNION ALL
            SELECT agent, 0, sum(severity = 'critical'), count(*)
            FROM alerts a WHERE attention != 'quiet' AND {UNACKNOWLEDGED} AND {_IS_ONLY_OR_BEST_COPY} GROUP BY agent
        ) GROUP BY agent ORDER BY 2 DESC, agent"""
    return list(map(Totals._make, store.rows(query)))


def alert_page(store: Store, wanted: AlertQuery, span: Span) -> list[ListedAlert]:
    """Those that interrupt come first, then those for review, then the newest. One query would sort every alert."""
    attentions = wanted.attentions or tuple(Attention)
    groups = ((Attention.INTERRUPT,), (Attention.REVIEW,), (Attention.SUMMARY, Attention.QUIET))
    end, found = span.offset + span.limit, list[ListedAlert]()
    for group in filter(None, (tuple(one for one in group if one in attentions) for group in groups)):
        found += _latest_alerts(store, wanted._replace(attentions=group), end - len(found))
    return found[span.offset :]


def _latest_alerts(store: Store, wanted: AlertQuery, limit: int) -> list[ListedAlert]:
    condition, values = _condition(store, wanted)
    query = f"""
        SELECT {ALERT_COLUMNS}, NOT {UNACKNOWLEDGED} FROM alerts a JOIN logs ON logs.id = a.log_id
        WHERE {condition} AND {_IS_BEST_COPY} ORDER BY a.time DESC, a.line DESC, a.rowid DESC LIMIT ?"""
    rows = store.rows(query, *values, limit)
    return [ListedAlert(Alert._make(fields), bool(is_acknowledged)) for *fields, is_acknowledged in rows]


def open_alert_ids(store: Store, wanted: AlertQuery, as_of: int) -> list[str]:
    """Every page of them, but none that came after `as_of`, the `latest_sequence` of the list that the user saw."""
    condition, values = _condition(store, wanted)
    query = f"""
        SELECT a.id FROM alerts a WHERE {condition} AND {UNACKNOWLEDGED} AND {_IS_ONLY_OR_BEST_COPY}
        AND a.id NOT IN (SELECT id FROM news GROUP BY id HAVING min(number) > ?)"""
    return [alert_id for (alert_id,) in store.rows(query, *values, as_of)]


def count_alerts(store: Store, wanted: AlertQuery) -> dict[str, int]:
    """How many there are of each attention, whichever attentions are wanted."""
    condition, values = _condition(store, wanted._replace(attentions=()))
    sums = ", ".join(f"total(a.attention = '{attention}')" for attention in Attention)
    is_counted = _IS_BEST_COPY if wanted.session_id else _IS_ONLY_OR_BEST_COPY
    (counts,) = store.rows(f"SELECT {sums} FROM alerts a WHERE {condition} AND {is_counted}", *values)
    return dict(zip(Attention, map(int, counts), strict=True))


def alerts_mark(store: Store) -> tuple[int, ...]:
    """Changes when alerts, acknowledgements, mutes or sessions come or go, but not when a log merely grows."""
    (mark,) = store.rows("""
        SELECT (SELECT count(*) FROM alerts), (SELECT coalesce(max(rowid), 0) FROM alerts),
            (SELECT count(*) FROM alerts WHERE attention = 'quiet'),
            (SELECT count(*) FROM acknowledged), (SELECT coalesce(max(id), 0) FROM logs)""")
    return (*mark, store.latest_sequence())


def _condition(store: Store, wanted: AlertQuery) -> tuple[str, list[object]]:
    # The plus keeps SQLite from choosing the index by client, after which it would have to sort every alert.
    tests: dict[str, object] = {
        "+a.agent = ?": wanted.agent,
        "a.session_id = ?": wanted.session_id,
        "a.severity = ?": wanted.severity,
        "instr(?, a.attention)": " ".join(wanted.attentions),
        "a.reason = ?": wanted.reason,
        "a.time >= ?": wanted.since,
        _holds(store, _ALERT_WORDS, wanted.text): wanted.text.lower(),
    }
    used = {test: value for test, value in tests.items() if value}
    seen = {False: UNACKNOWLEDGED, True: f"NOT {UNACKNOWLEDGED}", None: "1"}[wanted.is_acknowledged]
    return " AND ".join([*used, seen]), list(used.values())


def _holds(store: Store, words: str, text: str) -> str:
    """A test whose parameter is `text` in lower case. SQLite's own `lower` is the faster, but knows only ASCII."""
    if text.isascii():
        return f"instr(lower({words}), ?)"
    with store.connection() as database:
        database.create_function("lower_any", 1, str.lower, deterministic=True)
    return f"instr(lower_any({words}), ?)"
