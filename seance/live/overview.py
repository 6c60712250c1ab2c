"""The live table together with what the store adds: alert counts, and the rows of agents that died."""

import os
import time
from functools import partial
from queue import SimpleQueue

from seance.alerts import Interruptions, Severity
from seance.events import Seen
from seance.linux import processes
from seance.linux.serial_queues import SerialQueues
from seance.linux.waiting import earliest, wait
from seance.live.agent import LiveAgent
from seance.live.presence import PresenceRecorder
from seance.live.rows import AgentRow, in_order, row_of, rows_of
from seance.live.saved_rows import dead_rows, forget_dead, keep_dead
from seance.live.survey import is_at_home
from seance.live.table import LiveTable
from seance.live.tree_watch import TreeWatch
from seance.live.wrapped import WrappedLaunch
from seance.sessions.discovery import Discovery
from seance.sessions.followed import StatusChange
from seance.settings import Settings
from seance.store import Store
from seance.store.file_facts import with_other_logs
from seance.store.live import stays_of_launch
from seance.store.reviews import reviews_since
from seance.store.snapshots import TurnKey, is_watched, settled_turn
from seance.store.turns import work_since
from seance.store.usual_checks import UsualChecks
from seance.text import clean_name
from seance.turns.turn import Turn

_STILL_STARTING = 2.0  # A process this young may yet turn into an agent, as a shell does when it runs one.
_LOOK_AWAITED = 0.3


class LiveOverview:
    """Wait on `descriptors` until `deadline`, and call `advance`. A pane that hangs never holds it up."""

    def __init__(self, discovery: Discovery, settings: Settings, store: Store, news_since: float) -> None:
        self._discovery, self._store = discovery, store
        self.table = LiveTable(discovery, settings, news_since, stored_work=partial(work_since, store))
        self._queues, self._presence = SerialQueues(), PresenceRecorder(store)
        self._trees = TreeWatch(settings.snapshots)
        self._looking: set[LiveAgent] = set()
        self._seen: SimpleQueue[tuple[LiveAgent, Seen | None, float]] = SimpleQueue()
        self._has_seen = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._known_pids: set[int] = set()

    @property
    def descriptors(self) -> list[int]:
        return [*self.table.descriptors, self._has_seen]

    @property
    def deadline(self) -> float | None:
        return earliest(self.table.deadline, self._presence.deadline)

    def close(self) -> None:
        self._presence.close(time.time())
        self._queues.close()
        self._trees.close()
        self.table.close()
        if not self._looking:  # A screen read that still hangs will write to it.
            os.close(self._has_seen)

    def advance(self, changed_paths: list[str]) -> list[tuple[LiveAgent, StatusChange]]:
        now = time.time()
        self.table.files_changed(changed_paths)
        self._take_looks()
        changes = self.table.advance(now)
        for agent in {agent for agent, _ in changes if agent.has_died}:
            keep_dead(self._store, row_of(agent)._replace(is_gone=True, note="", limits=()))
        if changes:
            self.forget_resumed()
        self._presence.note(self.table.agents, now)
        for agent in self.table.looks_due(now):
            self._start_look(agent, now)
        return changes

    def forget_resumed(self) -> None:
        """Drop the row of each dead agent whose session another has taken up."""
        forget_dead(self._store, filter(self._is_resumed, dead_rows(self._store)))

    def seek_new_agents(self) -> None:
        """Have the next `advance` find any agent that has started but written nothing. This is cheap if none has."""
        pids = processes.own_pids()
        self._known_pids &= pids
        for process in filter(None, map(processes.read_process, pids - self._known_pids)):
            is_agent = any(client.runs(process.arguments) for client in self._discovery.clients)
            is_monitor = WrappedLaunch.watched_by(process) is not None
            is_wanted = (is_agent or is_monitor) and is_at_home(process.pid, self._discovery.home.path)
            if is_wanted:
                self.table.survey_soon()
            if is_wanted or time.time() - process.started > _STILL_STARTING:
                self._known_pids.add(process.pid)

    def await_looks(self, but: list[LiveAgent]) -> None:
        """Wait a moment for the screen reads that are under way."""
        give_up = time.monotonic() + _LOOK_AWAITED
        while self._looking.difference(but) and wait([self._has_seen], give_up - time.monotonic()):
            self._take_looks()

    def look_at_checkouts(self, timeout: float = 0.0) -> None:
        """Have the receipts of the turns that have ended say how their checks stand now."""
        self._trees.refresh((agent.session for agent in self.table.agents), timeout)

    def rows(self, looks_at_checkouts: bool = False) -> list[AgentRow]:
        self._presence.note_sessions(self.table.agents, time.time())
        return list(map(self._with_counts, self.uncounted_rows(looks_at_checkouts)))

    def awaits_snapshot(self, agent: LiveAgent) -> bool:
        """Whether its turn has ended, and some process has yet to store what the snapshots showed."""
        if not ((turn := agent.session.turn) and turn.ending):
            return False
        key = _key_of(agent, turn)
        return not settled_turn(self._store, key, agent.session.spans.last_logged) and is_watched(self._store, key)

    def load_facts(self, agent: LiveAgent) -> None:
        """Give its turn what the store knows."""
        session = agent.session
        if not (turn := session.turn):
            return
        if turn.ending and session.usual is None:
            session.usual = UsualChecks(self._store, turn.started).before(clean_name(turn.project), turn.started)
        key = _key_of(agent, turn)
        session.review = tuple(alert.review_line for alert in reviews_since(self._store, key.session_id, key.started))
        settled = settled_turn(self._store, key, session.spans.last_logged) if turn.ending else None
        (session.facts,) = with_other_logs(
            self._store, key[:2], {turn.started: settled.facts if settled else None}
        ).values()

    def uncounted_rows(self, looks_at_checkouts: bool = False) -> list[AgentRow]:
        for agent in self.table.agents:
            self.load_facts(agent)
        if looks_at_checkouts:
            self.look_at_checkouts(_LOOK_AWAITED)
        dead = [row for row in dead_rows(self._store) if not self._is_resumed(row)]
        return in_order([*rows_of(self.table.agents, self._discovery), *dead])

    def interruptions(self) -> Interruptions:
        return self._store.interruptions()

    def _is_resumed(self, dead: AgentRow) -> bool:
        return any(dead.session_id in agent.session_ids for agent in self.table.agents)

    def _with_counts(self, row: AgentRow) -> AgentRow:
        """The store knows the sessions that a launch had before this process followed it."""
        earlier = [stay.session_id for stay in stays_of_launch(self._store, row.pid, row.launched)] if row.pid else []
        counts = self._store.open_counts({*row.session_ids, *earlier})
        return row._replace(critical=counts.get(Severity.CRITICAL, 0), warnings=counts.get(Severity.WARNING, 0))

    def _start_look(self, agent: LiveAgent, now: float) -> None:
        agent.session.begin_look(now)
        if agent not in self._looking:
            self._looking.add(agent)
            self._queues.submit(agent.panes[0].server if agent.panes else "", partial(self._look, agent, now))

    def _look(self, agent: LiveAgent, began: float) -> None:
        self._seen.put((agent, agent.look(), began))
        os.eventfd_write(self._has_seen, 1)

    def _take_looks(self) -> None:
        try:
            finished = os.eventfd_read(self._has_seen)
        except BlockingIOError:
            return
        for agent, seen, began in (self._seen.get() for _ in range(finished)):
            self._looking.discard(agent)
            agent.session.see(seen, began)


def _key_of(agent: LiveAgent, turn: Turn) -> TurnKey:
    return TurnKey(agent.client.id, clean_name(agent.session.session_id), turn.started)
