"""`serve`: the service's life. It holds the lock, and begins a new shift when the settings or the store change."""

import signal
import time
from contextlib import ExitStack, closing

from seance.errors import UserError
from seance.guard.desk import Desk
from seance.linux.locks import try_lock
from seance.linux.waiting import Signals
from seance.outputs import systemd
from seance.outputs.systemd import journal, tell_manager
from seance.paths import config_file, make_state_folder
from seance.settings import Settings, SettingsError
from seance.store import Store
from seance.store.schema import explained, store_path
from seance.watcher.answers import Answers
from seance.watcher.configuration import SETTLING_TIME, checked_settings
from seance.watcher.instance import lock_path, service_pid
from seance.watcher.shift import Shift
from seance.watcher.warnings import Warnings


class AlreadyRunningError(UserError):
    pass


def serve(interval: float) -> None:
    service = _Service(interval)
    while not service.is_stopping:
        with ExitStack() as stack:
            with explained(store_path()):
                make_state_folder()
                if (lock := try_lock(lock_path())) is None:
                    raise AlreadyRunningError(
                        f"The service is already running: process {service_pid()} holds {lock_path()}."
                    )
                stack.enter_context(lock)
                answers = stack.enter_context(closing(Answers()))
                stack.enter_context(closing(Desk()))
            service.run(stack.enter_context(Store.open()), answers)
    tell_manager("STOPPING=1")


class _Service:
    def __init__(self, interval: float) -> None:
        self._signals, self._interval = Signals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP), interval
        self._settings = _load(Settings(), "the defaults")
        self._warn = Warnings(lambda message: journal(systemd.NOTICE, message))
        self._watchdog = systemd.Watchdog()
        self._is_rebuilding = self.is_stopping = False

    def run(self, store: Store, answers: Answers) -> None:
        """Work until asked to stop, until the settings change, or until the store is taken away."""
        reload_due: float | None = None
        with closing(Shift(store, self._settings, self._warn, self._interval)) as shift:
            shift.begin(self._is_rebuilding)
            self._is_rebuilding = False
            while True:
                changed = shift.wait([self._signals.descriptor, answers.descriptor], self._watchdog.due, reload_due)
                self._watchdog.reassure()
                received = self._signals.take()
                self.is_stopping = bool(received - {signal.SIGHUP})
                self._is_rebuilding = store.is_replaced
                if self.is_stopping or self._is_rebuilding:
                    break
                if config_file() in changed:
                    reload_due = time.time() + SETTLING_TIME
                if received or (reload_due and reload_due <= time.time()):
                    reload_due = None
                    if self._reload():
                        break
                shift.work()
                answers.answer_next(shift.replies)
        if self._is_rebuilding and not self.is_stopping:
            journal(systemd.ERROR, f"{store.path} was removed or replaced. Reading the logs again.")
            time.sleep(SETTLING_TIME)

    def _reload(self) -> bool:
        """Returns whether the settings have changed."""
        before = self._settings
        self._settings = _load(before, "the old settings")
        if self._settings is not before:
            journal(systemd.INFO, "Reloaded the settings.")
        return self._settings != before


def _load(fallback: Settings, name: str) -> Settings:
    try:
        return checked_settings()
    except SettingsError as error:
        journal(systemd.ERROR, f"{error}. Keeping {name}.")
        return fallback
