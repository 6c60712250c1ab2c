"""`watch`: the history, then what happens next, for one person at one terminal."""

import signal
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple, Protocol

from seance.agents import all_clients
from seance.alerts import Alert, AlertFilter, SessionSummary
from seance.errors import UserError
from seance.linux.waiting import Signals
from seance.paths import abbreviate
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from seance.store.catch_up import catch_up
from seance.store.schema import StoreError
from seance.watcher.alert_stream import AlertStream, Update
from seance.watcher.instance import service_pid
from seance.watcher.warnings import Warnings


class WatchRequest(NamedTuple):
    wanted: AlertFilter
    once: bool
    live_only: bool
    interval: float
    notify: bool


class WatchDisplay(Protocol):
    def progress(self, done: int, total: int) -> None: ...
    def found(self, clients: list[str], sessions: int | None) -> None: ...
    def history(self, alerts: Iterator[Alert]) -> None: ...
    def watching(self) -> None: ...
    def update(self, update: Update) -> None: ...


class _InterruptedError(Exception):
    pass


class AlertWatch:
    def __init__(
        self, discovery: Discovery, settings: Settings, options: WatchRequest, view: WatchDisplay, warn: Warnings
    ) -> None:
        if not discovery.installed():
            places = "".join(f"\n  {root.client.name}: {abbreviate(root.path)}" for root in discovery.roots)
            raise UserError(
                f"No agent's logs were found. Looked in:{places}\nName other folders under [roots] in config.toml."
            )
        self._discovery, self._settings, self._options, self._view, self._warn = (
            discovery,
            settings,
            options,
            view,
            warn,
        )
        self._signals = Signals(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        self._store = Store.in_memory()
        self._told_live: set[str] = set()
        self._critical: set[str] = set()
        self._history_shown = options.live_only
        self.finished = False  # the history was read to its end

    @property
    def raised_critical(self) -> bool:
        return bool(self._critical)

    def run(self) -> None:
        """Returns when done, or on a signal."""
        try:
            try:
                if not self._options.live_only:  # skipping history must not move the shared positions
                    self._store = Store.open()
                self._run()
            except StoreError as error:
                self._warn(f"{error} Carrying on without it.")
                self._store = Store.in_memory()
                self._run()
        except _InterruptedError:
            pass

    def sessions(self) -> list[SessionSummary]:
        return [session for session in self._store.sessions(scoped=True) if self._options.wanted.covers(session.cwd)]

    def alerts(self) -> Iterator[Alert]:
        alerts = self._store.alerts(self._options.wanted, scoped=True)
        return (alert for alert in alerts if not self._options.live_only or alert.id in self._told_live)

    def _run(self) -> None:
        if self._options.once:
            catch_up(self._store, self._discovery.logs(), self._settings, self._warn, self._progress)
            self._show_history()
            if self._options.notify and service_pid() is None:
                self._summarise()
        else:
            self._follow()

    def _progress(self, done: int, total: int) -> None:
        if self._signals.take():
            raise _InterruptedError
        self._view.progress(done, total)

    def _show_history(self) -> None:
        self.finished = True
        if self._history_shown:
            return
        with_sessions = {session.agent for session in self._store.sessions(scoped=True)}
        present = self._discovery.installed()
        installed = [client for client in all_clients() if client.id in with_sessions or client in present]
        shared = {client.shares_logs_with for client in installed} - with_sessions
        names = [
            c.name if c.id in with_sessions else f"{c.name} (detected only)" for c in installed if c.id not in shared
        ]
        alerts = map(self._count, self.alerts())
        try:
            self._view.found(names, len(self.sessions()))
            self._view.history(alerts)
        finally:
            deque(alerts, maxlen=0)  # a closed pipe must not hide a critical alert from the exit code
        self._warn.not_understood(self._store)
        self._history_shown = True

    def _count(self, alert: Alert) -> Alert:
        (self._critical.add if alert.critical else self._critical.discard)(alert.id)
        return alert

    def _summarise(self) -> None:
        from seance.watcher.notifier import AlertNotifier

        with closing(AlertNotifier(self._discovery, self._settings.notify_warnings)) as notifier:
            notifier.summarise(len(self._critical), sum(1 for _ in self.alerts()))

    def _follow(self) -> None:
        from seance.watcher.backlog import Backlog
        from seance.watcher.follower import Follower
        from seance.watcher.notifier import AlertNotifier

        options, store = self._options, self._store
        with ExitStack() as stack:
            follower = stack.enter_context(
                closing(Follower(store, self._discovery, self._settings, self._warn, options.interval))
            )
            backlog = Backlog(store, follower.start(), self._settings) if options.live_only else None
            if backlog:
                self._view.found([client.name for client in self._discovery.installed()], None)
            else:
                follower.read_history(self._progress)
            with store.snapshot():  # so that what the service stores meanwhile is told exactly once
                stream = AlertStream(store, store.latest_sequence(), self._discovery)
                self._show_history()
            notifier = AlertNotifier(self._discovery, self._settings.notify_warnings) if options.notify else None
            if notifier:
                stack.callback(notifier.close)
            self._view.watching()
            while not self._signals.take():
                logs = follower.wait([self._signals.descriptor], stream.timeout())
                if backlog:
                    backlog.absorb(logs)
                    stream.skip_to(store.latest_sequence())
                follower.read(logs)
                while updates := stream.take():
                    shown = [update for update in updates if self._show(update)]
                    if notifier and service_pid() is None:
                        notifier.tell(shown)

    def _show(self, update: Update) -> bool:
        alert, wanted = update.alert, self._options.wanted
        if not (wanted.admits(alert) or (update.is_correction and alert.id in self._critical)):
            return False
        self._told_live.add(self._count(alert).id)
        self._view.update(update)
        return True
