"""`serve`: the watcher as a service."""

import signal
from contextlib import closing

from seance.agents import CLIENT_IDS
from seance.errors import UserError
from seance.linux.locks import try_lock
from seance.linux.waiting import Signals
from seance.outputs import systemd
from seance.outputs.systemd import journal, tell_manager
from seance.paths import Home, make_state_folder
from seance.sessions.discovery import Discovery
from seance.settings import Settings, SettingsError
from seance.store import Store
from seance.store.jobs import fingerprint
from seance.store.schema import explained, store_path
from seance.watcher.alert_stream import AlertStream, Update
from seance.watcher.configuration import checked_settings
from seance.watcher.follower import Follower
from seance.watcher.instance import lock_path, service_pid
from seance.watcher.notifier import AlertNotifier
from seance.watcher.warnings import Warnings

_CURSOR, _SERVED_RULES = "news heard by the service", "rules last served"


class AlreadyRunningError(UserError):
    pass


class _StoppedError(Exception):
    pass


def serve(interval: float) -> None:
    signals = Signals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    with explained(store_path()):
        make_state_folder()
        lock = try_lock(lock_path())
    if lock is None:
        raise AlreadyRunningError(f"The service is already running: process {service_pid()} holds {lock_path()}.")
    with lock, Store.open() as store:
        service = _Service(store, signals, interval)
        try:
            while True:
                service.run_until_reload()
        except _StoppedError:
            tell_manager("STOPPING=1")


class _Service:
    def __init__(self, store: Store, signals: Signals, interval: float) -> None:
        self._store, self._signals, self._interval = store, signals, interval
        self._settings = self._load(Settings(), "the defaults")
        self._stream = AlertStream(store, store.bookmark(_CURSOR) or 0)
        self._warn = Warnings(lambda message: journal(systemd.NOTICE, message))
        self._reload_asked = False

    def run_until_reload(self) -> None:
        settings, store = self._settings, self._store
        discovery = Discovery(Home.current(), settings.roots, self._warn)
        with closing(Follower(store, discovery, settings, self._warn, self._interval)) as follower:
            follower.read_history(self._keep_starting)
            self._warn.not_understood(store)
            # Only now: a scan uses every core only while there is no other thread.
            with closing(AlertNotifier(discovery, settings.notify_warnings)) as notifier:
                self._announce(notifier, as_history=store.bookmark(_SERVED_RULES) != fingerprint(settings, *CLIENT_IDS))
                store.set_bookmark(_SERVED_RULES, fingerprint(settings, *CLIENT_IDS))
                found = ", ".join(client.name for client in discovery.installed()) or "no agent yet"
                journal(systemd.INFO, f"Watching. Found: {found}.")
                tell_manager("READY=1", f"STATUS=Watching {found}")
                while not self._reloaded():
                    follower.read(follower.wait([self._signals.descriptor], self._stream.timeout()))
                    self._announce(notifier, as_history=False)

    def _keep_starting(self, done: int, total: int) -> None:
        self._heed_signals()
        tell_manager("EXTEND_TIMEOUT_USEC=300000000", f"STATUS=Reading history: {100 * done // max(total, 1)}%")

    def _heed_signals(self) -> None:
        received = self._signals.take()
        if received - {signal.SIGHUP}:
            raise _StoppedError
        self._reload_asked = self._reload_asked or bool(received)

    def _reloaded(self) -> bool:
        self._heed_signals()
        if not self._reload_asked:
            return False
        self._reload_asked, before = False, self._settings
        self._settings = self._load(before, "the old settings")
        if self._settings is not before:
            journal(systemd.INFO, "Reloaded the settings.")
        return self._settings != before

    def _load(self, fallback: Settings, name: str) -> Settings:
        try:
            return checked_settings()
        except SettingsError as error:
            journal(systemd.ERROR, f"{error}. Keeping {name}.")
            return fallback

    def _announce(self, notifier: AlertNotifier, as_history: bool) -> None:
        critical = total = 0
        cursor = self._stream.cursor
        while updates := self._stream.take():
            for update in updates:
                _write_to_journal(update)
            if self._stream.cursor != cursor:
                self._store.set_bookmark(_CURSOR, cursor := self._stream.cursor)
            critical, total = critical + sum(update.alert.critical for update in updates), total + len(updates)
            if not as_history:
                notifier.tell(updates)
        if as_history:
            notifier.summarise(critical, total)


def _write_to_journal(update: Update) -> None:
    alert = update.alert
    where = f"{alert.agent} session {alert.session_id} in {alert.cwd or 'an unknown folder'}"
    journal(
        systemd.CRITICAL if alert.critical else systemd.WARNING,
        f"{alert.title} - {where}: {alert.detail} [{alert.rule} {alert.id}]",
    )
