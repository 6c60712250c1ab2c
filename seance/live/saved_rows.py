"""Rows as text: for the store, where a dead agent's stays until it is dismissed or resumed, and for the socket."""

import json
from collections.abc import Iterable

from seance.events import Ending, Limit, State
from seance.live.rows import AgentRow
from seance.store import Store

_DEAD = "dead agent "
_DEAD_KEPT = 50


def rows_to_text(rows: Iterable[AgentRow]) -> str:
    return json.dumps([row._asdict() for row in rows])


def rows_from_text(text: str) -> list[AgentRow]:
    """Another version may have written the text, so a field that is unknown here is left out."""
    rows = (AgentRow(**{name: row[name] for name in AgentRow._fields if name in row}) for row in json.loads(text))
    return [
        row._replace(
            state=State(row.state),
            ending=row.ending and Ending(row.ending),
            receipt=tuple(row.receipt),
            limits=tuple(Limit(*limit) for limit in row.limits),
            session_ids=tuple(row.session_ids),
            pane_variables=tuple((name, value) for name, value in row.pane_variables),
        )
        for row in rows
    ]


def dead_rows(store: Store) -> list[AgentRow]:
    return [row for text in store.bookmarks(_DEAD) for row in rows_from_text(text)]


def keep_dead(store: Store, row: AgentRow) -> None:
    store.set_bookmark(_bookmark(row), rows_to_text([row]))
    forget_dead(store, sorted(dead_rows(store), key=lambda dead: dead.since or 0)[:-_DEAD_KEPT])


def forget_dead(store: Store, rows: Iterable[AgentRow]) -> None:
    for row in rows:
        store.remove_bookmark(_bookmark(row))


def _bookmark(row: AgentRow) -> str:
    return f"{_DEAD}{row.agent} {row.session_id or row.pid}"
