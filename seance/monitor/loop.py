"""A monitor's life: claim the pill, follow the agent until it ends, clear the pill."""

import os
import signal
import socket
import time
from collections.abc import Iterable

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Client
from seance.events import Event
from seance.linux.pidfds import pidfd_open
from seance.linux.procfs import start_time
from seance.linux.waiting import Signals, wait
from seance.monitor.binding import Binding
from seance.monitor.candidates import Candidates
from seance.monitor.courier import Courier
from seance.monitor.diagnostics import note
from seance.monitor.launch import Launch
from seance.monitor.pill_cleanup import cleared_if_killed
from seance.monitor.sidebar import Pill, Sidebar
from seance.paths import Home
from seance.sessions.claims import answer, ask_monitors, claim
from seance.sessions.discovery import client_roots
from seance.sessions.tracker import Status, Tracker, describe
from seance.settings import AgentSettings, Settings, SettingsError, load_settings
from seance.tail.layout import Layout
from seance.terminals.seance import Pane
from seance.text import clean

_PREDECESSOR_PATIENCE = 6.0


def run(launch: Launch, pane: Pane) -> None:
    try:
        agent_exit = pidfd_open(launch.pid)
    except ProcessLookupError:
        return
    cwd = os.path.realpath("/proc/self/cwd")
    os.chdir("/")  # so that we never keep a file system busy
    settings = _settings()
    agent = settings.for_agent(launch.agent)._replace(**launch.overrides)
    client = get_client(launch.agent) if launch.agent in CLIENT_IDS and not agent.log_dir else None
    if client is None and not agent.log_dir:
        note(f"{launch.agent} has no [agents.{launch.agent}] table with a log_dir, so it gets no pill.")
        return
    pill = Pill(pane, launch.agent, client.name if client else launch.agent)
    stop = Signals(signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    pill, listener = _claim_pill(pill, launch.pid)
    if not listener:
        return
    with listener, cleared_if_killed(pill.key, listener.fileno()):
        sidebar = Sidebar(pill, f"{launch.agent}-{launch.pid}", try_hook=client is not None and not pill.suffix)
        courier = Courier(sidebar, cwd, lambda: bool(client and client.announces_itself(Home.current())))
        try:
            monitor = _Monitor(launch, client, agent, _layouts(client, agent, settings), courier)
            monitor.follow({agent_exit, stop.descriptor}, listener)
        finally:
            if not courier.close():
                pane.clear_pill(pill.key)


def _settings() -> Settings:
    try:
        return load_settings(CLIENT_IDS)
    except SettingsError as error:
        note(f"{error}. Carrying on with the defaults.")
        return Settings()


def _layouts(client: Client | None, agent: AgentSettings, settings: Settings) -> list[Layout]:
    if client is None:
        return [Layout(agent.log_dir, [f"**/{agent.pattern}"])]
    sidecars = [os.path.join(os.path.dirname(pattern), name) for pattern in client.patterns for name in client.sidecars]
    roots = client_roots(client, Home.current(), settings.roots)
    return [Layout(root.path, [*client.patterns, *sidecars]) for root in roots]


def _claim_pill(pill: Pill, agent_pid: int) -> tuple[Pill, socket.socket | None]:
    """The pane's last monitor may still be clearing this pill. If its agent lives on, suspended, we get another."""
    give_up = time.monotonic() + _PREDECESSOR_PATIENCE
    while not (listener := claim("pill", subject := f"{pill.pane.socket_path}:{pill.key}")):
        holder = next(ask_monitors(subject), {}).get("pid")
        if holder == agent_pid or pill.suffix:
            return pill, None
        if (holder and start_time(holder)) or time.monotonic() > give_up:
            pill = pill._replace(suffix=f"-{agent_pid}")
        time.sleep(0.02)
    listener.listen()
    return pill, listener


class _Monitor:
    def __init__(
        self, launch: Launch, client: Client | None, agent: AgentSettings, layouts: list[Layout], courier: Courier
    ) -> None:
        self._launch, self._courier = launch, courier
        self._tracker = Tracker(agent.idle_after, agent.quiet)
        self._candidates = Candidates(layouts, launch.time)
        self._binding = Binding(launch, client, self._candidates, self._tracker, agent.mode == "activity")
        self._state, self._since, self._decided_by = self._tracker.status.state, launch.time, "the launch"

    def follow(self, endings: set[int], listener: socket.socket) -> None:
        binding, watch = self._binding, self._candidates.watch
        self._apply(binding.start())
        while True:
            writer_exit = {binding.writer_exit} if binding.writer_exit is not None else set()
            deadlines = [moment - time.monotonic() for moment in (self._tracker.deadline, binding.deadline) if moment]
            ready = wait({*endings, *writer_exit, *watch.descriptors, listener.fileno()}, watch.timeout(), *deadlines)
            if ready & writer_exit:
                self._apply(binding.writer_ended())
            self._apply(binding.follow(watch.changes()))
            if ready & endings:
                return
            if listener.fileno() in ready:
                answer(listener, self._facts())

    def _apply(self, events: Iterable[Event]) -> None:
        statuses: list[Status] = []
        for event in events:
            if status := self._tracker.feed(event, time.monotonic()):
                log = self._binding.log
                self._decided_by = log.last_record if log and not log.by_activity else "a write to the log"
                statuses.append(status)
        if status := self._tracker.tick(time.monotonic()):
            self._decided_by = "silence" if status.ended else "an unanswered request for approval"
            statuses.append(status)
        if any(status.state is not self._state for status in statuses):
            self._state, self._since = self._tracker.status.state, time.time()
        if statuses:
            self._courier.cwd = (self._binding.log and self._binding.log.cwd) or self._courier.cwd
            self._courier.send(statuses)

    def _facts(self) -> dict[str, object]:
        status, log = self._tracker.status, self._binding.log
        return {
            "agent": self._launch.agent,
            "pid": self._launch.pid,
            "cwd": self._courier.cwd,
            "state": status.state,
            "since": self._since,
            "tool": clean(describe(status), 200),
            "log": log.path if log else "",
            "evidence": self._binding.evidence,
            "mode": "activity" if log and log.by_activity else "markers",
            "decided_by": self._decided_by,
        }
