"""Remembering when agents waited for the user. Many logs do not show a wait, so it is noted as it happens."""

import json
from contextlib import suppress
from typing import NamedTuple

from seance.events import State
from seance.live.agent import LiveAgent
from seance.store import Store
from seance.store.schema import StoreError
from seance.text import clean_name

KEPT_FOR = 24 * 3600
_SHORTEST, _MOST_KEPT = 1.0, 2000
_WAIT = "wait "


class Wait(NamedTuple):
    agent: str
    session_id: str
    start: float
    end: float


def past_waits(store: Store) -> list[Wait]:
    """Every process that follows the agents notes their waits, so two of these may overlap."""
    return [Wait(*json.loads(text)) for text in store.bookmarks(_WAIT)]


class WaitRecorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: set[tuple[str, str, float]] = set()

    def note(self, agents: list[LiveAgent], now: float) -> None:
        """Store each wait that has ended since the last call."""
        waiting = {
            (agent.client.id, clean_name(session.session_id), session.since)
            for agent in agents
            if (session := agent.session).status.state is State.NEEDS_INPUT and session.since and session.session_id
        }
        ended, self._open = [Wait(*wait, now) for wait in self._open - waiting], waiting
        for wait in (wait for wait in ended if wait.end - wait.start >= _SHORTEST):
            with suppress(StoreError):  # A lost wait spoils only the timeline, and must not stop the service.
                self._keep(wait)

    def _keep(self, wait: Wait) -> None:
        self._store.set_bookmark(_bookmark(wait), json.dumps(wait))
        for rank, old in enumerate(sorted(past_waits(self._store), key=lambda old: -old.end)):
            if rank >= _MOST_KEPT or old.end < wait.end - KEPT_FOR:
                self._store.remove_bookmark(_bookmark(old))


def _bookmark(wait: Wait) -> str:
    return f"{_WAIT}{wait.agent} {wait.session_id} {wait.start:.0f}"
