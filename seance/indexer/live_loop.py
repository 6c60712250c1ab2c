"""The loop together with the live agents, whose table shares its files, its store and its settings."""

import time
from collections.abc import Iterable
from typing import Any

from seance.events import Ending, State
from seance.indexer.catch_up import Progress
from seance.indexer.loop import Loop, News
from seance.indexer.planning import plan_all
from seance.indexer.snapshotter import Snapshotter
from seance.live.agent import LiveAgent
from seance.live.overview import LiveOverview
from seance.sessions.followed import StatusChange
from seance.sessions.past import subagent_logs

Changes = list[tuple[LiveAgent, StatusChange]]

FACTS_AWAITED, _LOOK_AGAIN = 0.22, 0.02  # The news that a turn is done is never a quarter of a second late.


class LiveLoop(Loop):
    """Call `advance` after `renew`, which can also make a new `overview`."""

    def __init__(self, *arguments: Any, refresh: float | None = None, only_looks: bool = False, **options: Any) -> None:
        """A new process writes no log, so a screen has it sought every `refresh` seconds.

        A loop that `only_looks` takes no snapshots, since it may end at any moment.
        """
        super().__init__(*arguments, **options)
        self._refresh, self._refresh_due = refresh, 0.0
        self.has_refreshed = False  # whether the last `advance` sought new agents
        self._only_looks = only_looks
        self._held: dict[LiveAgent, tuple[float, list[StatusChange]]] = {}  # each with when it must go
        self._make_parts()

    @property
    def held_agents(self) -> list[LiveAgent]:
        """Those whose turn has ended, though `advance` has yet to tell of it."""
        return list(self._held)

    def close(self) -> None:
        self._close_parts()
        super().close()

    def wait(self, descriptors: Iterable[int], *timeouts: float | None) -> None:
        deadline = self.overview.deadline
        refresh = self._refresh and self._refresh_due - time.monotonic()
        timeouts += (_LOOK_AGAIN,) if self._held else ()
        super().wait(
            [*descriptors, *self.overview.descriptors], *timeouts, refresh, deadline and deadline - time.time()
        )

    def advance(self) -> Changes:
        self.has_refreshed = self._refresh is not None and time.monotonic() >= self._refresh_due
        if self._refresh and self.has_refreshed:
            self._refresh_due = time.monotonic() + self._refresh
            self.overview.seek_new_agents()
            self.overview.look_at_checkouts()
        paths, self.changed_paths = self.changed_paths, []
        changes = self.overview.advance(paths)
        if self._snapshotter:
            self._snapshotter.follow([*self.overview.table.agents, *(agent for agent, _ in changes)])
        return self._with_facts(changes)

    def read(self, progress: Progress | None = None) -> News:
        news = super().read(progress)
        if self._snapshotter:
            self._snapshotter.logs_are_stored()
        return news

    def read_last_of_dead(self, changes: Changes) -> None:
        """An agent that died in mid-turn will log no result for its open calls."""
        for dead in {agent for agent, _ in changes if agent.has_died}:
            session = dead.session
            subagents = list(subagent_logs(dead.client, session.log, session.session_id, dead.launch.top.started))
            # The prompt that was open may have been a sub-agent's, while the session's own call ran.
            unapproved = "" if subagents else dead.unapproved_call
            jobs = plan_all([session.log, *subagents])
            with self._storing():
                self._run([job._replace(writer_died=True, unapproved_call=unapproved) for job in jobs])

    def _with_facts(self, changes: Changes) -> Changes:
        """The news that a turn is done waits a moment for its last snapshot, and for its alerts. No other news does."""
        now = time.monotonic()
        for agent, change in changes:
            self._held.setdefault(agent, (now + FACTS_AWAITED, []))[1].append(change)
        released: Changes = []
        for agent, (due, held) in list(self._held.items()):
            endings = {change.status.ended.ending for change in held if change.status.ended}
            is_done = endings == {Ending.COMPLETED} and held[-1].status.state is State.IDLE
            if not (is_done and now < due and self._awaits_facts(agent)):
                with self._storing():
                    self.overview.load_facts(agent)
                del self._held[agent]
                released += ((agent, agent.session.with_latest_receipt(change)) for change in held)
        return released

    def _awaits_facts(self, agent: LiveAgent) -> bool:
        """The store is asked first, since judging begins before the facts are stored and ends after."""
        with self._storing():
            if self.overview.awaits_snapshot(agent):
                return True
        return bool(self._snapshotter and self._snapshotter.is_judging(agent.session))

    def _make_parts(self) -> None:
        self.overview = LiveOverview(self.discovery, self.settings, self.store, time.time())
        self._snapshotter = None if self._only_looks else Snapshotter(self.store, self.settings, self._warn)

    def _close_parts(self) -> None:
        self.overview.close()
        if self._snapshotter:
            self._snapshotter.close()

    def _list_logs(self) -> None:
        super()._list_logs()
        self.overview.table.survey_soon()  # Until now, nothing was listening for what the agents wrote.
        self.changed_paths = [path for agent in self.overview.table.agents for path in agent.sessions]

    def _replace_parts(self, news: News, has_moved: bool) -> None:
        self._close_parts()
        super()._replace_parts(news, has_moved)
        self._make_parts()
        self._refresh_due = 0.0
