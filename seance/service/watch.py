"""`watch`: the history, then what happens next, for one person at one terminal."""

import math
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Protocol

from seance.agents import all_clients
from seance.alerts import Alert, AlertFilter, SessionSummary
from seance.errors import UserError
from seance.indexer.alert_stream import AlertStream, Update
from seance.indexer.backlog import Backlog
from seance.indexer.catch_up import catch_up
from seance.indexer.named import is_own_home
from seance.indexer.warnings import Warnings
from seance.linux.waiting import Signals
from seance.paths import abbreviate
from seance.service.instance import service_pid
from seance.sessions.discovery import Discovery, written_since
from seance.settings import Settings
from seance.store.fallback import FallbackStore
from seance.store.schema import StoreError, other_homes_path, store_path

if TYPE_CHECKING:  # These are slow to load, and `--once` needs none of them.
    from seance.indexer.loop import Loop, News
    from seance.live.agent import LiveAgent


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
        self._to_close = ExitStack()  # A report may be written from the store after `run`.
        self._shares_store = not options.live_only  # Skipping history must not move the shared positions.
        self._told: set[str] = set()
        self._news: set[str] = set()  # the alerts that came while it watched, with no service to announce them
        self._critical: set[str] = set()
        self._clients_passed_over: set[str] = set()
        self._history_shown = options.live_only
        self.finished = False  # This is set once the history has been read to its end.

    @property
    def raised_critical(self) -> bool:
        return bool(self._critical)

    def run(self) -> None:
        """Returns when done, or on a signal."""
        with suppress(_InterruptedError):
            try:
                self._run()
            except StoreError as error:
                self._warn(error.as_warning)
                self._shares_store = False
                self._run()

    def close(self) -> None:
        self._to_close.close()

    def sessions(self) -> list[SessionSummary]:
        return [session for session in self._store.sessions(scoped=True) if self._options.wanted.covers(session.cwd)]

    def alerts(self) -> Iterator[Alert]:
        alerts = self._store.alerts(self._options.wanted, scoped=True)
        return (alert for alert in alerts if not self._options.live_only or alert.id in self._told)

    def _open_store(self) -> FallbackStore:
        path = store_path() if is_own_home(self.discovery) else other_homes_path()
        return FallbackStore(path, warn=self._warn) if self._shares_store else FallbackStore.in_memory()

    def _run(self) -> None:
        if self._options.once and self._options.live_only:  # AgentBench accepts the two together.
            self._view.found([client.name for client in self.discovery.installed()], 0)
            self.finished = True
        elif self._options.once:
            self._store, logs = self._to_close.enter_context(self._open_store()), list(self.discovery.logs())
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
        self._told.add(alert.id)
        (self._critical.add if alert.critical else self._critical.discard)(alert.id)
        return alert

    def _summarise(self) -> None:
        from seance.notify.alert_sender import AlertSender

        with closing(AlertSender(self._find_agents, self._settings.notify_warnings)) as sender:
            shown = [alert.critical and alert.interrupts for alert in self.alerts() if not alert.is_quiet]
            sender.summarise(sum(shown), len(shown))

    def _find_agents(self, sessions: set[str]) -> "list[LiveAgent]":
        from seance.live.rows import survey_once  # It is slow to load, and `--once` seldom needs it.

        return survey_once(self.discovery, Settings()) if sessions else []

    def _follow(self) -> None:
        from seance.indexer.loop import Loop, News

        options = self._options
        loop = Loop(self._warn, self._open_store, interval=options.interval, needs_store=True, discover=self._discover)
        self._to_close.callback(loop.close)
        backlog = Backlog(loop.store) if options.live_only else None
        self._read_history(loop, backlog)
        if backlog:
            self._view.found([client.name for client in self.discovery.installed()], None)
        with loop.store.read_transaction():  # What the service stores meanwhile is then printed exactly once.
            stream = AlertStream(loop.store, 0, self.discovery)
            stream.skip_to_end()
            self._show_history()
        self._view.watching()
        history_until = -math.inf
        while news := self._follow_until_renewed(loop, backlog, stream, history_until):
            history_until = time.time()
            self._read_history(loop, backlog)
            if News.STORE in news:
                stream = AlertStream(loop.store, 0, self.discovery)
                for update in chain.from_iterable(iter(stream.take, [])):
                    if update.alert.id not in self._told:
                        self._show(update)
            if backlog:
                stream.skip_to_end()
            if News.SETTINGS in news:
                self._view.reloaded()

    def _read_history(self, loop: "Loop", backlog: Backlog | None) -> None:
        self._store, self.discovery = loop.store, loop.discovery
        loop.wait([])
        if backlog:
            backlog.pass_over(loop.listed_logs or [], loop.settings)
            loop.listed_logs = None
        else:
            loop.read(self._progress)

    def _follow_until_renewed(
        self, loop: "Loop", backlog: Backlog | None, stream: AlertStream, history_until: float
    ) -> "News | None":
        """The result is None on a signal. What new rules find in the history is printed, but does not pop up."""
        from seance.notify.alert_sender import AlertSender
        from seance.notify.review_policy import ReviewPolicy

        with ExitStack() as stack:
            sender, reviews = None, ReviewPolicy(loop.store, lambda alert: alert.id in self._news)
            if self._options.notify:
                sender = stack.enter_context(closing(AlertSender(self._find_agents, loop.settings.notify_warnings)))
            while not self._signals.take():
                while updates := stream.take():
                    shown = [update for update in updates if self._show(update)]
                    if sender and service_pid() is None:
                        sender.tell(fresh := [update for update in shown if update.alert.time >= history_until])
                        self._news.update(update.alert.id for update in fresh)
                history_until, review_due = -math.inf, None
                if sender and self._news and service_pid() is None:
                    sender.tell_reviews(reviews.take_due(time.time(), agents=None))
                    review_due = reviews.deadline
                loop.wait([self._signals.descriptor], stream.timeout(), review_due and review_due - time.time())
                if news := loop.renew():
                    return news
                if backlog:
                    backlog.absorb(loop.changed_logs)
                    stream.skip_to_end()
                loop.read()
        return None

    def _show(self, update: Update) -> bool:
        alert, wanted = update.alert, self._options.wanted
        if not (wanted.admits(alert) or (update.is_correction and alert.id in self._critical)):
            return False
        self._count(alert)
        self._view.update(update)
        return True
