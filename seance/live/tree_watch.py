"""Looking at idle agents' checkouts again, since anyone may change the code after a turn has ended.

Only a screen or a question calls for a look, so an idle service never wakes for one.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from threading import Event

from seance.events import TurnEnded
from seance.linux.serial_queues import SerialQueues
from seance.live.trees import look_at, tree_of
from seance.sessions.followed import FollowedSession
from seance.settings import SnapshotSettings
from seance.store import Store
from seance.store.schema import StoreError
from seance.text import clean_name
from seance.turns.checks import RunResult

_SHORTEST_PAUSE, _PAUSE_FOR_EACH_SECOND = 4.0, 100  # Looking takes at most a hundredth of a core.
_Asked = tuple[FollowedSession, TurnEnded, Sequence[RunResult]]


class TreeWatch:
    def __init__(self, limits: SnapshotSettings) -> None:
        self._limits, self._queues = limits, SerialQueues()
        self._due: dict[str, float] = {}
        self._finished: dict[str, Event] = {}

    def close(self) -> None:
        self._queues.close()

    def refresh(self, sessions: Iterable[FollowedSession], patience: float = 0.0) -> None:
        """With `patience`, every look is made now and is awaited for that long. Otherwise only those that are due."""
        wanted: dict[str, list[_Asked]] = {}
        for session in sessions:
            turn, facts = session.turn, session.facts
            if not (turn and turn.ending and facts and facts.tree.git):
                continue
            if patience or time.monotonic() >= self._due.get(turn.project, 0):
                runs = [run for work in session.team() for run in work.runs]
                if runs or facts.files:
                    wanted.setdefault(turn.project, []).append((session, turn.ending, runs))
        self._finished = {project: finished for project, finished in self._finished.items() if not finished.is_set()}
        for project in wanted.keys() - self._finished.keys():
            self._finished[project] = finished = Event()
            self._queues.submit(project, partial(self._look, project, wanted[project], finished))
        give_up = time.monotonic() + patience
        for finished in self._finished.values():
            finished.wait(give_up - time.monotonic())

    def _look(self, project: str, asked: Sequence[_Asked], finished: Event) -> None:
        began = time.monotonic()
        try:
            with suppress(StoreError), Store.existing() as store:
                now = look_at(project, self._limits)
                for session, ending, runs in asked:
                    name = (session.client.id, clean_name(session.session_id))
                    session.tree_now = (ending, tree_of(store, name, runs, now)) if now else None
        finally:
            self._due[project] = began + max(_SHORTEST_PAUSE, _PAUSE_FOR_EACH_SECOND * (time.monotonic() - began))
            finished.set()
