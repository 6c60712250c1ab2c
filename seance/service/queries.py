"""What every screen asks: the service's answer if it gives one, else the same answer worked out here."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from seance.agents.base import Log
from seance.alerts import Interruptions
from seance.linux.waiting import wait
from seance.live.agent import LiveAgent
from seance.live.ask_service import ask_service
from seance.live.rows import AgentRow
from seance.live.saved_rows import forget_dead, rows_from_text
from seance.sessions.discovery import Discovery, Warn
from seance.sessions.followed import StatusChange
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
    changes: list[tuple[LiveAgent, StatusChange]]  # since the last moment


def agent_rows(discovery: Discovery, settings: Settings, warn: Warn) -> list[AgentRow]:
    answer = ask_service("rows")
    return work_out(discovery, settings, warn).rows if answer is None else rows_from_text(answer)


def work_out(discovery: Discovery, settings: Settings, warn: Warn) -> Overview:
    """The live sessions are read first, so that the counts are not stale."""
    from seance.indexer.catch_up import catch_up  # These load every rule, which the service's answer does not need.
    from seance.live.overview import LiveOverview

    def overview(store: Store) -> Overview:
        with store, closing(LiveOverview(discovery, settings, store, time.time())) as board:
            board.table.advance(time.time())
            board.table.look_at_panes(time.time())
            board.forget_resumed()
            catch_up(store, _logs_of(board.table.agents, discovery), settings, warn)
            return Overview(board.rows(looks_at_checkouts=True), board.interruptions())

    try:
        return overview(Store.open(READERS_TIMEOUT))
    except StoreError as error:
        warn(str(error))
        return overview(Store.in_memory())


def follow(warn: Warn, stop: int | None = None) -> Iterator[Moment]:
    """Yield at once, at every change, and at least every two seconds, until the descriptor `stop` is readable.

    It reads only the live agents' logs, and those only if no service does.
    """
    from seance.indexer.live_loop import LiveLoop

    stops = [] if stop is None else [stop]
    open_store = partial(FallbackStore, timeout=READERS_TIMEOUT, warn=warn)
    with closing(LiveLoop(warn, open_store, refresh=_REFRESH, only_looks=True)) as loop:
        loop.wait(stops)
        while True:
            loop.renew()
            changes, overview = loop.advance(), loop.overview
            if loop.has_refreshed and ask_service("ping") is None:
                loop.read_logs(list(_logs_of(overview.table.agents, loop.discovery)), trust_stamps=True)
            if changes or (loop.has_refreshed and not loop.held_agents):
                yield Moment(Overview(overview.rows(), overview.interruptions()), changes)
            loop.wait(stops)
            if wait(stops, 0):
                return


def dismiss(rows: Iterable[AgentRow]) -> None:
    with Store.existing() as store:
        forget_dead(store, rows)


def _logs_of(agents: list[LiveAgent], discovery: Discovery) -> Iterator[Log]:
    """The agents' own logs, and those of their sub-agents."""
    for agent in agents:
        for session in agent.sessions.values():
            below = os.path.splitext(session.log.path)[0]
            paths = [path for root in discovery.roots for path in root.layout.walk(below)]
            own = (log for log in discovery.logs_at([session.log.path]) if log.key == session.log.key)
            yield from (logs := [*own, *discovery.logs_at(paths)])
            yield from (log for log in agent.client.nearby_logs(session.log) if log not in logs)
