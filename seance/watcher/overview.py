"""The live agents with their alert counts, for `status` and `top`."""

import os
from typing import NamedTuple

from seance.alerts import Severity
from seance.sessions.discovery import Discovery, Warn
from seance.sessions.live import AgentRow as LiveAgent
from seance.sessions.live import live_agents
from seance.settings import Settings
from seance.watcher.instance import service_pid


class Row(NamedTuple):
    agent: LiveAgent
    critical: int = 0
    warnings: int = 0


def overview(discovery: Discovery, settings: Settings, warn: Warn) -> list[Row]:
    """Without the service, the live sessions are read here first, so that the counts are not stale."""
    agents = live_agents(discovery, settings)
    if not any(agent.session_id for agent in agents):
        return [Row(agent) for agent in agents]
    # Loaded late: with no session there is nothing to count, and a status bar asks every few seconds.
    from seance.store import Store
    from seance.store.schema import StoreError

    def rows(store: Store) -> list[Row]:
        with store:
            if service_pid() is None or not store.is_shared:
                from seance.store.catch_up import catch_up

                catch_up(
                    store,
                    discovery.logs_at(path for agent in agents for path in _logs_of(agent, discovery)),
                    settings,
                    warn,
                )
            counts = [store.open_counts(agent.session_id) for agent in agents]
        return [
            Row(agent, n.get(Severity.CRITICAL, 0), n.get(Severity.WARNING, 0))
            for agent, n in zip(agents, counts, strict=True)
        ]

    try:
        return rows(Store.open())
    except StoreError as error:
        warn(str(error))
        return rows(Store.in_memory())


def _logs_of(agent: LiveAgent, discovery: Discovery) -> list[str]:
    """Its log, and any that its sub-agents keep in a folder of the same name."""
    below = os.path.splitext(agent.log)[0]
    return [agent.log, *(path for root in discovery.roots for path in root.layout.walk(below))] if agent.log else []
