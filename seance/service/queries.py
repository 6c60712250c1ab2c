"""What every screen asks: the service's answer if it gives one, else the same answer worked out here."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from seance.agents.base import Log
from seance.alerts import Interruptions
from seance.indexer.catch_up import catch_up
from seance.indexer.follower import Follower
from seance.indexer.settings_changes import with_current_rules
from seance.linux.waiting import wait
from seance.live.agent import LiveAgent
from seance.live.overview import LiveOverview
from seance.live.rows import AgentRow
from seance.live.saved_rows import forget_dead, rows_from_text
from seance.service.client import ask_service
from seance.sessions.discovery import Discovery, Warn
from seance.sessions.followed import Change
from seance.settings import Settings
from seance.store import Store
from seance.store.fallback import FallbackStore
from seance.store.schema import READERS_TIMEOUT, StoreError

_REFRESH = 2.0  # A new process and an acknowledgement write no log, so a follower looks for them this often.


class Overview(NamedTuple):
    rows: list[AgentRow]  # those that need the user first
    interruptions: Interruptions


class Moment(NamedTuple):
    overview: Overview
    changes: list[tuple[LiveAgent, Change]]  # since the last moment


class Following:
    """The live agents, kept true without the service. Every screen that stays open calls `advance` and `wait` in turn.

    A new process writes no log, so it is sought every `refresh` seconds.
    """

    def __init__(
        self, store: Store, discovery: Discovery, settings: Settings, warn: Warn, refresh: float = _REFRESH
    ) -> None:
        self._refresh, self._refresh_due = refresh, 0.0
        self.has_refreshed = False  # whether the last `advance` sought new agents
        with ExitStack() as stack:
            self.follower = stack.enter_context(closing(Follower(store, discovery, settings, warn, _REFRESH)))
            self.board = stack.enter_context(closing(LiveOverview(discovery, settings, store, time.time())))
            self._parts = stack.pop_all()

    def close(self) -> None:
        self._parts.close()

    def advance(self, changed_paths: list[str]) -> list[tuple[LiveAgent, Change]]:
        self.has_refreshed = time.monotonic() >= self._refresh_due
        if self.has_refreshed:
            self._refresh_due = time.monotonic() + self._refresh
            self.board.seek_new_agents()
        return self.board.advance(changed_paths)

    def wait(self, descriptors: Iterable[int], *deadlines: float | None) -> list[Log]:
        """Sleep until `advance` or the caller has work. The deadlines are monotonic. Returns the changed logs."""
        timeout = min(due for due in (self._refresh_due, *deadlines) if due is not None) - time.monotonic()
        if (due := self.board.deadline) is not None:
            timeout = min(timeout, due - time.time())
        return self.follower.wait([*descriptors, *self.board.descriptors], timeout)


def agent_rows(discovery: Discovery, settings: Settings, warn: Warn) -> list[AgentRow]:
    answer = ask_service("rows")
    return work_out(discovery, settings, warn).rows if answer is None else rows_from_text(answer)


def work_out(discovery: Discovery, settings: Settings, warn: Warn) -> Overview:
    """The live sessions are read first, so that the counts are not stale."""

    def overview(store: Store) -> Overview:
        with store, closing(LiveOverview(discovery, settings, store, time.time())) as board:
            board.table.advance(time.time())
            board.table.look_at_panes(time.time())
            board.forget_resumed()
            catch_up(store, _logs_of(board.table.agents, discovery), settings, warn)
            return Overview(board.rows(), board.interruptions())

    try:
        return overview(Store.open(READERS_TIMEOUT))
    except StoreError as error:
        warn(str(error))
        return overview(Store.in_memory())


def follow(discovery: Discovery, settings: Settings, warn: Warn, stop: int | None = None) -> Iterator[Moment]:
    """Yield at once, at every change, and at least every two seconds, until the descriptor `stop` is readable."""
    stops = [] if stop is None else [stop]
    while True:
        yield from _follow_one_store(discovery, settings, warn, stops)
        if wait(stops, 0):
            return


def _follow_one_store(discovery: Discovery, settings: Settings, warn: Warn, stops: list[int]) -> Iterator[Moment]:
    with _open_store(warn) as store, closing(Following(store, discovery, settings, warn)) as following:
        board, follower = following.board, following.follower
        follower.start()
        while True:
            changes = following.advance(follower.changed_paths)
            if following.has_refreshed and ask_service("ping") is None:
                settings = with_current_rules(settings, warn)
                try:
                    catch_up(store, _logs_of(board.table.agents, discovery), settings, warn)
                except StoreError as error:  # It is corrupt.
                    warn(str(error))
            if following.has_refreshed or changes:
                yield Moment(Overview(board.rows(), board.interruptions()), changes)
            following.wait(stops)
            if wait(stops, 0) or store.is_replaced:
                return


def follow_rows(
    discovery: Discovery, settings: Settings, warn: Warn, stop: int | None = None
) -> Iterator[list[AgentRow]]:
    return (moment.overview.rows for moment in follow(discovery, settings, warn, stop))


def dismiss(rows: Iterable[AgentRow]) -> None:
    with Store.existing() as store:
        forget_dead(store, rows)


def _open_store(warn: Warn) -> Store:
    try:
        return FallbackStore(timeout=READERS_TIMEOUT, warn=warn)
    except StoreError as error:
        warn(str(error))
        return Store.in_memory()


def _logs_of(agents: list[LiveAgent], discovery: Discovery) -> Iterator[Log]:
    """The agents' own logs, and those of their sub-agents."""
    for agent in agents:
        for session in agent.sessions.values():
            below = os.path.splitext(session.log.path)[0]
            paths = [path for root in discovery.roots for path in root.layout.walk(below)]
            own = (log for log in discovery.logs_at([session.log.path]) if log.key == session.log.key)
            yield from (logs := [*own, *discovery.logs_at(paths)])
            yield from (log for log in agent.client.nearby_logs(session.log) if log not in logs)
