"""`watch`: the history, then what happens next, for one person at one terminal."""

import math
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple, Protocol

from seance.agents import all_clients
from seance.alerts import Alert, AlertFilter, SessionSummary
from seance.configuration import SETTLING_TIME, settings_in_force
from seance.errors import UserError
from seance.indexer.alert_stream import AlertStream, Update
from seance.indexer.backlog import Backlog
from seance.indexer.catch_up import catch_up
from seance.indexer.settings_changes import settings_layout
from seance.indexer.warnings import Warnings
from seance.linux.waiting import Signals
from seance.paths import abbreviate, config_file
from seance.service.instance import service_pid
from seance.sessions.discovery import Discovery, written_since
from seance.settings import Settings
from seance.store.fallback import FallbackStore
from seance.store.schema import StoreError

if TYPE_CHECKING:  # These are slow to load, and `--once` needs none of them.
    from seance.indexer.follower import Follower
    from seance.live.agent import LiveAgent
    from seance.notify.alert_sender import AlertSender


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
    def reloaded(self) -> None: ...
    def update(self, update: Update) -> None: ...


class _Shift(NamedTuple):
    """The parts that are made anew when the settings change."""

    follower: "Follower"
    backlog: Backlog | None
    notifier: "AlertSender | None"


class _InterruptedError(Exception):
    pass


class AlertWatch:
    def __init__(
        self,
        discover: Callable[[Settings], Discovery],
        settings: Settings,
        options: WatchRequest,
        view: WatchDisplay,
        warn: Warnings,
    ) -> None:
        discovery = discover(settings)
        if not discovery.installed():
            places = "".join(f"\n  {root.client.name}: {abbreviate(root.name)}" for root in discovery.roots)
            raise UserError(
                f"No agent's logs were found. Looked in:{places}\nName other folders under [roots] in config.toml."
            )
        self._discover, self.discovery, self._settings = discover, discovery, settings
        self._options, self._view, self._warn = options, view, warn
        self._signals = Signals(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        self._store = FallbackStore.in_memory()
        self._told_live: set[str] = set()
        self._critical: set[str] = set()
        self._clients_passed_over: set[str] = set()
        self._history_shown = options.live_only
        self.finished = False  # This is set once the history has been read to its end.

    @property
    def raised_critical(self) -> bool:
        return bool(self._critical)

    def run(self) -> None:
        """Returns when done, or on a signal."""
        try:
            try:
                if not self._options.live_only:  # Skipping history must not move the shared positions.
                    self._store = FallbackStore(warn=self._warn)
                self._run()
            except StoreError as error:
                self._warn(f"{error} Carrying on without it.")
                self._store = FallbackStore.in_memory()
                self._run()
        except _InterruptedError:
            pass

    def sessions(self) -> list[SessionSummary]:
        return [session for session in self._store.sessions(scoped=True) if self._options.wanted.covers(session.cwd)]

    def alerts(self) -> Iterator[Alert]:
        alerts = self._store.alerts(self._options.wanted, scoped=True)
        return (alert for alert in alerts if not self._options.live_only or alert.id in self._told_live)

    def _run(self) -> None:
        if self._options.once and self._options.live_only:  # AgentBench accepts the two together.
            self._view.found([client.name for client in self.discovery.installed()], 0)
            self.finished = True
        elif self._options.once:
            logs = list(self.discovery.logs())
            recent = list(written_since(logs, self._options.wanted.since))
            self._clients_passed_over = {log.client for log in set(logs).difference(recent)}
            catch_up(self._store, recent, self._settings, self._warn, self._progress)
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
        with_sessions = {session.agent for session in self._store.sessions(scoped=True)} | self._clients_passed_over
        present = self.discovery.installed()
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
            deque(alerts, maxlen=0)  # A closed pipe must not hide a critical alert from the exit code.
        self._warn.not_understood(self._store)
        self.discovery.name_unread_logs()
        self._history_shown = True

    def _count(self, alert: Alert) -> Alert:
        (self._critical.add if alert.critical else self._critical.discard)(alert.id)
        return alert

    def _summarise(self) -> None:
        from seance.notify.alert_sender import AlertSender

        with closing(AlertSender(self._find_agents, self._settings.notify_warnings)) as notifier:
            shown = [alert.critical and alert.interrupts for alert in self.alerts() if not alert.is_quiet]
            notifier.summarise(sum(shown), len(shown))

    def _find_agents(self, sessions: set[str]) -> "list[LiveAgent]":
        from seance.live.rows import survey_once  # It is slow to load, and `--once` seldom needs it.

        return survey_once(self.discovery, Settings()) if sessions else []

    def _follow(self) -> None:
        store = self._store
        with ExitStack() as stack:
            shift = self._begin_shift(stack)
            if self._options.live_only:
                self._view.found([client.name for client in self.discovery.installed()], None)
            with store.snapshot():  # What the service stores meanwhile is then told exactly once.
                stream = AlertStream(store, 0, self.discovery)
                stream.skip_to_end()
                self._show_history()
            self._view.watching()
            while self._follow_until_reload(shift, stream):
                with stack.pop_all():
                    previous, began = shift, time.time()
                    shift = self._begin_shift(stack)
                    if shift.backlog:  # The new backlog would pass over what was written during the change.
                        stream.skip_to_end()
                        self._take_turn(previous, stream, timeout=0)
                self._view.reloaded()
                self._tell(shift, stream, history_until=began)

    def _begin_shift(self, stack: ExitStack) -> _Shift:
        from seance.indexer.follower import Follower
        from seance.notify.alert_sender import AlertSender

        options, store, settings = self._options, self._store, self._settings
        follower = stack.enter_context(closing(Follower(store, self.discovery, settings, self._warn, options.interval)))
        follower.include(settings_layout())
        backlog = Backlog(store, follower.start(), settings) if options.live_only else None
        if not backlog:
            follower.read_history(self._progress)
        notifier = AlertSender(self._find_agents, settings.notify_warnings) if options.notify else None
        if notifier:
            stack.callback(notifier.close)
        return _Shift(follower, backlog, notifier)

    def _follow_until_reload(self, shift: _Shift, stream: AlertStream) -> bool:
        """Returns True when new settings have been taken up, and False on a signal."""
        # The file may have changed before it was watched, and that save may still be under way.
        reload_due: float | None = time.monotonic() + SETTLING_TIME
        while not self._signals.take():
            if reload_due is not None and reload_due <= time.monotonic():
                reload_due = None
                if self._reload():
                    return True
            timeouts = (stream.timeout(), reload_due and reload_due - time.monotonic())
            self._take_turn(shift, stream, min((seconds for seconds in timeouts if seconds is not None), default=None))
            if config_file() in shift.follower.changed_paths:
                reload_due = time.monotonic() + SETTLING_TIME
        return False

    def _reload(self) -> bool:
        """Returns whether the settings have changed. With other rules than the service's, each would undo the other."""
        settings, mistake = settings_in_force()
        if mistake:
            self._warn(mistake)
        if settings == self._settings:
            return False
        self._settings, self.discovery = settings, self._discover(settings)
        return True

    def _take_turn(self, shift: _Shift, stream: AlertStream, timeout: float | None) -> None:
        logs = shift.follower.wait([self._signals.descriptor], timeout)
        if shift.backlog:
            shift.backlog.absorb(logs)
            stream.skip_to_end()
        shift.follower.read(logs)
        self._tell(shift, stream)

    def _tell(self, shift: _Shift, stream: AlertStream, history_until: float = -math.inf) -> None:
        """What new rules find in the history is printed, but raises no notification."""
        while updates := stream.take():
            shown = [update for update in updates if self._show(update)]
            if shift.notifier and service_pid() is None:
                shift.notifier.tell([update for update in shown if update.alert.time >= history_until])

    def _show(self, update: Update) -> bool:
        alert, wanted = update.alert, self._options.wanted
        if not (wanted.admits(alert) or (update.is_correction and alert.id in self._critical)):
            return False
        self._told_live.add(self._count(alert).id)
        self._view.update(update)
        return True
