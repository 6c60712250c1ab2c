"""The loop together with the live agents, whose table shares its files, its store and its settings."""

import time
from collections.abc import Iterable
from typing import Any

from seance.indexer.loop import Loop, News
from seance.indexer.planning import plan_all
from seance.live.agent import LiveAgent
from seance.live.overview import LiveOverview
from seance.sessions.followed import StatusChange
from seance.sessions.past import helper_logs

Changes = list[tuple[LiveAgent, StatusChange]]


class LiveLoop(Loop):
    """Call `advance` after `renew`, which can also make a new `overview`."""

    def __init__(self, *arguments: Any, refresh: float | None = None, **options: Any) -> None:
        """A new process writes no log, so a screen has it sought every `refresh` seconds."""
        super().__init__(*arguments, **options)
        self._refresh, self._refresh_due = refresh, 0.0
        self.has_refreshed = False  # whether the last `advance` sought new agents
        self.overview = LiveOverview(self.discovery, self.settings, self.store, time.time())

    def close(self) -> None:
        self.overview.close()
        super().close()

    def wait(self, descriptors: Iterable[int], *timeouts: float | None) -> None:
        deadline = self.overview.deadline
        refresh = self._refresh and self._refresh_due - time.monotonic()
        super().wait(
            [*descriptors, *self.overview.descriptors], *timeouts, refresh, deadline and deadline - time.time()
        )

    def advance(self) -> Changes:
        self.has_refreshed = self._refresh is not None and time.monotonic() >= self._refresh_due
        if self._refresh and self.has_refreshed:
            self._refresh_due = time.monotonic() + self._refresh
            self.overview.seek_new_agents()
        paths, self.changed_paths = self.changed_paths, []
        return self.overview.advance(paths)

    def read_last_of_dead(self, changes: Changes) -> None:
        """An agent that died in mid-turn will log no result for its open calls."""
        for dead in {agent for agent, _ in changes if agent.has_died}:
            session = dead.session
            helpers = list(helper_logs(dead.client, session.log, session.session_id, dead.launch.top.started))
            # The prompt that was open may have been a sub-agent's, while the session's own call ran.
            unapproved = "" if helpers else dead.unapproved_call
            jobs = plan_all([session.log, *helpers])
            with self._storing():
                self._run([job._replace(writer_died=True, unapproved_call=unapproved) for job in jobs])

    def _list_logs(self) -> None:
        super()._list_logs()
        self.overview.table.survey_soon()  # Until now, nothing was listening for what the agents wrote.
        self.changed_paths = [path for agent in self.overview.table.agents for path in agent.sessions]

    def _replace_parts(self, news: News, has_moved: bool) -> None:
        self.overview.close()
        super()._replace_parts(news, has_moved)
        self.overview = LiveOverview(self.discovery, self.settings, self.store, time.time())
        self._refresh_due = 0.0
