"""The service's work under one set of settings: follow the logs, keep the board, and tell the user."""

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from seance.agents.base import Log
from seance.indexer.background_scan import BackgroundScan
from seance.indexer.catch_up import unread_jobs
from seance.indexer.follower import Follower
from seance.indexer.settings_changes import settings_layout
from seance.indexer.warnings import Warnings
from seance.live.overview import LiveOverview
from seance.live.rows import AgentRow
from seance.live.saved_rows import dead_rows, rows_to_text
from seance.notify import systemd
from seance.notify.agent_policy import AgentPolicy
from seance.notify.alert_policy import AlertPolicy
from seance.notify.alert_sender import AlertSender
from seance.notify.channels import Channels
from seance.notify.limit_policy import LimitPolicy
from seance.notify.sidebar_pills import ServicePills
from seance.notify.systemd import journal, tell_manager
from seance.paths import Home
from seance.reports.row_formats import rows_as_line, rows_for_waybar
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.fallback import FallbackStore
from seance.tail.layout import Layout

_SHORT_HISTORY = 8 * 1024 * 1024  # This much is read sooner than another process could start on it.
_COMMIT_TIME = 0.1  # Another process's write to the store can be heard of before it can be read.


class Shift:
    def __init__(self, store: FallbackStore, settings: Settings, warn: Warnings, interval: float) -> None:
        self._store, self._settings, self._warn = store, settings, warn
        self._discovery = discovery = Discovery(Home.current(), settings.roots, warn)
        self._stack = stack = ExitStack()
        self.routes = channels = stack.enter_context(closing(Channels(settings.notifications.command, warn)))
        self._follower = stack.enter_context(closing(Follower(store, discovery, settings, warn, interval)))
        self._board = stack.enter_context(closing(LiveOverview(discovery, settings, store, time.time())))
        self._notifier = stack.enter_context(
            closing(AlertSender(lambda _: self._board.table.agents, settings.notify_warnings, channels))
        )
        self._announcer = AlertPolicy(store, discovery, settings, self._notifier, self._seek_agents_of)
        self._notices = AgentPolicy(channels, self._notifier.sidebar, settings.notifications, time.time())
        self._limit_notices = LimitPolicy(channels, store, settings.notifications)
        self._pills = ServicePills(channels)
        self._history: BackgroundScan | None = None
        self._changed_logs: list[Log] = []
        self._store_check_due: float | None = None
        self.replies: dict[str, Callable[[], str]] = {
            "ping": lambda: "reading history" if self._history else "watching",
            "rows": lambda: rows_to_text(self._fresh_rows()),
            "short": lambda: rows_as_line(self._fresh_rows(), self._board.interruptions()),
            "waybar": lambda: json.dumps(rows_for_waybar(self._fresh_rows(), self._board.interruptions())),
        }

    def close(self) -> None:
        self._pills.close()
        if self._history:
            self._history.close()
        self._stack.close()

    def begin(self, is_rebuilding: bool) -> None:
        self._announcer.begin_history(is_rebuilding)
        folder, name = os.path.split(self._store.path)
        self._follower.include(Layout(folder, [name, f"{name}-wal"]))
        self._follower.include(settings_layout())
        logs = self._follower.start()
        jobs = unread_jobs(self._store, logs, self._settings)
        self._advance([])
        if sum(job.unread_bytes for job in jobs) > _SHORT_HISTORY:
            self._history = BackgroundScan(jobs, self._settings)
        else:
            self._finish_history(logs)
        found = ", ".join(client.name for client in self._discovery.installed()) or "no agent yet"
        journal(systemd.INFO, f"Watching. Found: {found}.")
        tell_manager("READY=1", f"STATUS=Watching {found}")

    def wait(self, descriptors: list[int], *deadlines: float | None) -> list[str]:
        """Sleep until there is work. The deadlines are monotonic. Returns the files that changed."""
        descriptors = [*descriptors, *self._board.descriptors, *([self._history.descriptor] if self._history else [])]
        timeouts = [
            self._announcer.timeout(),
            *(due - time.monotonic() for due in (*deadlines, self._store_check_due) if due is not None),
            *(due - time.time() for due in (self._board.deadline, self._notices.deadline) if due is not None),
        ]
        timeout = min((timeout for timeout in timeouts if timeout is not None), default=None)
        self._changed_logs = self._follower.wait(descriptors, timeout)
        return self._follower.changed_paths

    def work(self) -> None:
        self._advance(self._follower.changed_paths)
        self._follower.read(self._changed_logs)
        self._announcer.announce()
        if self._history and self._history.has_ended:
            self._history.close()
            self._history = None
            self._finish_history(list(self._discovery.logs()))
        if self._store_check_due and self._store_check_due <= time.monotonic():
            self._store_check_due = None
            self._notifier.sidebar.clear_acknowledged(self._store.is_acknowledged)
            self.routes.withdraw_acknowledged(self._store.is_acknowledged)
            self._notices.withdraw_dismissed(dead_rows(self._store))
        if not self._store_check_due and any(p.startswith(self._store.path) for p in self._follower.changed_paths):
            self._store_check_due = time.monotonic() + _COMMIT_TIME

    def _advance(self, changed_paths: list[str]) -> None:
        changes, agents = self._board.advance(changed_paths), self._board.table.agents
        self._notices.advance(changes, agents, time.time())
        self._limit_notices.advance(agents, time.time())
        for agent in {agent for agent, _ in changes if agent.has_died}:
            self._follower.read_last_of(agent)
        self._pills.show(agents)

    def _seek_agents_of(self, sessions: set[str]) -> None:
        """A session's first records can raise an alert before it is matched to its process and pane."""
        if sessions.difference(*(agent.session_ids for agent in self._board.table.agents)):
            self._board.table.survey_soon()
            self._advance([])

    def _fresh_rows(self) -> list[AgentRow]:
        self._board.seek_new_agents()
        self._advance([])
        return self._board.rows()

    def _finish_history(self, logs: list[Log]) -> None:
        self._follower.read_history(logs=logs)
        self._warn.not_understood(self._store)
        self._discovery.name_unread_logs()
        self._announcer.end_history()
