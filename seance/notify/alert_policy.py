"""The service's alerts: each goes to the journal once, and to the user unless it is history."""

import time
from collections.abc import Callable

from seance.agents import CLIENT_IDS
from seance.alerts import ANY_PROJECT, Alert
from seance.indexer.alert_stream import AlertStream, Update
from seance.indexer.fingerprints import fingerprint
from seance.linux.clock import ClockSteps
from seance.notify import systemd
from seance.notify.alert_sender import AlertSender
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.fallback import FallbackStore

_CURSOR, _SERVED_RULES = "news heard by the service", "rules last served"


class AlertPolicy:
    def __init__(
        self,
        store: FallbackStore,
        discovery: Discovery,
        settings: Settings,
        sender: AlertSender,
        seek_agents_of: Callable[[set[str]], None],
    ) -> None:
        self._store, self._sender, self._seek_agents_of = store, sender, seek_agents_of
        self._rules = fingerprint(settings.rules, CLIENT_IDS, [ANY_PROJECT])
        self._saved_cursor: int = store.bookmark(_CURSOR) or 0
        self._stream, self._clock = AlertStream(store, self._saved_cursor, discovery), ClockSteps()
        self._history_until: float | None = None
        self._critical_in_history = self._all_in_history = 0

    def timeout(self) -> float | None:
        return self._stream.timeout()

    def begin_history(self, is_rebuilding: bool) -> None:
        """With the same rules and store as last time, alerts missed in between are announced as new."""
        if is_rebuilding or self._store.bookmark(_SERVED_RULES) != self._rules:
            self._history_until = time.time()

    def is_news(self, alert: Alert) -> bool:
        return not self._history_until or alert.time >= self._history_until

    def end_history(self) -> None:
        self.announce(is_all_history=True)
        self._sender.summarise(self._critical_in_history, self._all_in_history)
        self._store.set_bookmark(_SERVED_RULES, self._rules)
        self._history_until = None

    def announce(self, is_all_history: bool = False) -> None:
        if (step := self._clock.take()) and self._history_until:
            self._history_until += step
        while updates := self._stream.take():
            news = []
            for update in updates:
                _write_to_journal(update)
                if (self._history_until and is_all_history) or not self.is_news(update.alert):
                    self._critical_in_history += update.alert.critical and update.alert.interrupts
                    self._all_in_history += not update.alert.is_quiet
                else:
                    news.append(update)
            self._save_cursor()
            self._seek_agents_of(self._sender.sessions_to_reach(news))
            self._sender.tell(news)
        self._save_cursor()

    def _save_cursor(self) -> None:
        if self._stream.cursor != self._saved_cursor:
            self._saved_cursor = self._stream.cursor
            self._store.set_bookmark(_CURSOR, self._saved_cursor)


def _write_to_journal(update: Update) -> None:
    alert = update.alert
    where = f"{alert.agent} session {alert.session_id} in {alert.cwd or 'an unknown folder'}"
    systemd.journal(
        systemd.CRITICAL if alert.critical else systemd.WARNING,
        f"{alert.title} - {where}: {alert.detail} [{alert.rule} {alert.id}]",
    )
