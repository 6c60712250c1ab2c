"""A monitor's main loop: claim the pill, follow the agent until it ends, and clear the pill."""

import os
import signal
import socket
import time
from contextlib import ExitStack, suppress
from heapq import nlargest

from seance.configuration import MISTAKE_TITLE, claim_report, settings_in_force
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.pidfds import pidfd_open
from seance.linux.waiting import Signals, wait
from seance.live.agent import LiveAgent
from seance.live.headlines import turn_name
from seance.live.table import LiveTable
from seance.live.wrapped import WrappedLaunch
from seance.monitor.claim import claim, cleared_if_killed, nudge_holder
from seance.monitor.diagnostics import log
from seance.monitor.pill_sender import PillSender, Update
from seance.paths import Home, modified_time
from seance.sessions.discovery import Discovery
from seance.sessions.followed import StatusChange
from seance.settings import Settings
from seance.tail.folders import FolderWatch
from seance.tail.layout import Level
from seance.tail.lines import open_regular
from seance.terminals import SeancePane
from seance.terminals.pill import Pill
from seance.turns.headline import headline

_LAST_HOOKS_TIME = 40.0

# Of thousands of old chats, only the folders of this many get a watch. A resume of any other is announced in the log.
_RECENT_LOGS = 100
_POLL_INTERVAL = 0.25


def run(launch: WrappedLaunch, pane: SeancePane) -> None:
    try:
        agent_exit = pidfd_open(launch.pid)
    except ProcessLookupError:
        return
    cwd, (settings, mistake) = os.path.realpath("/proc/self/cwd"), settings_in_force()
    if mistake:
        log(mistake)
        if claim_report(mistake, "monitor", unless_reported=True):
            pane.notify(MISTAKE_TITLE, mistake)
    os.chdir("/")  # Staying in the project would keep its file system busy.
    if not (client := launch.client(settings)):
        log(f"{launch.agent} has no [agents.{launch.agent}] table with a log_dir, so it gets no pill.")
        return
    stop = Signals(signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    if not (claimed := claim(Pill(pane, launch.agent, client.name), launch)):
        return
    pill, listener = claimed
    with listener, cleared_if_killed(pill.key, listener.fileno()):
        use_hooks, home = client.has_sessions and not pill.suffix, Home.current()
        sender = PillSender(pill, f"{launch.agent}-{launch.pid}", cwd, use_hooks, lambda: client.announces_itself(home))
        try:
            monitor = _Monitor(launch, Discovery(home, settings.roots, only=client), settings, sender)
            monitor.follow({agent_exit, stop.descriptor}, listener)
        finally:
            sender.clear(lambda: nudge_holder(pill))
    sender.join(_LAST_HOOKS_TIME)


class _Monitor:
    def __init__(self, launch: WrappedLaunch, discovery: Discovery, settings: Settings, sender: PillSender) -> None:
        launched = launch.time or time.time() - 1
        self._sender = sender
        self._watch = watch_logs(discovery, launched, settings.poll)
        self._table = LiveTable(discovery, settings, launched - 0.001, only=launch)
        self._followed: set[str] = set()
        self._current, self._current_file = "", ExitStack()

    def follow(self, endings: set[int], listener: socket.socket) -> None:
        table, watch = self._table, self._watch
        while True:
            timeout = None if table.deadline is None else table.deadline - time.time()
            ready = wait(
                [*endings, *table.descriptors, *watch.descriptors, listener.fileno()], watch.timeout(), timeout
            )
            self._advance(watch.changes())
            if ready & endings:
                return
            if listener.fileno() in ready:
                with suppress(OSError), listener.accept()[0]:
                    self._sender.send_again()
            table.look_at_panes(time.time())
            self._advance([])

    def _tell(self, changes: list[tuple[LiveAgent, StatusChange]]) -> None:
        updates = [
            Update(status, turn_name(agent, receipt), headline(receipt)) if receipt else Update(status)
            for agent, (status, _, _, receipt) in changes
        ]
        self._sender.send(updates, changes[-1][0].cwd)

    def _advance(self, changed: list[str]) -> None:
        self._table.files_changed(changed)
        if changes := self._table.advance(time.time()):
            self._tell(changes)
        for path in filter(self._table.is_anothers, changed):
            self._watch.forget(os.path.dirname(path))  # Another pane's writes need not wake us.
        for agent in self._table.agents:
            for path in agent.sessions.keys() - self._followed:
                self._followed.add(path)
                self._watch.add(os.path.dirname(path))
                self._table.files_changed([path])
            if not agent.client.has_sessions and agent.session.log.path != self._current:
                self._hold(agent.session.log.path)

    def _hold(self, path: str) -> None:
        """Holding the file tells `status` and the service which one it is, and spares them a walk of the project."""
        self._current = path
        self._current_file.close()
        with suppress(OSError):
            self._current_file.enter_context(open_regular(path))


def watch_logs(discovery: Discovery, launched: float, force_polling: bool) -> FolderWatch:
    """Watch the folders in which our agent's log could be written."""
    paths = (path for root in discovery.roots for path in root.layout.walk() if root.client.own_log_at(path))
    recent = nlargest(_RECENT_LOGS, paths, key=modified_time)
    recent_folders = set(map(os.path.dirname, recent))

    def is_stale(folder: str, level: Level) -> bool:
        is_old = len(recent) == _RECENT_LOGS and level.is_leaf and folder not in recent_folders
        return is_old and 0 < modified_time(folder) < launched - FILE_CLOCK_LAG

    layouts = [root.layout for root in discovery.roots]
    watch = FolderWatch(layouts, log, _POLL_INTERVAL, is_stale, force_polling=force_polling)
    watch.scan()
    return watch
