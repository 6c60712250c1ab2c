"""`serve`: the service's life. It holds the lock, and begins a new shift when the settings or the store change."""

import signal
import time
from contextlib import ExitStack, closing, suppress

from seance.configuration import MISTAKE_TITLE, SETTLING_TIME, claim_report, settings_in_force
from seance.errors import UserError
from seance.guard.server import GuardServer
from seance.indexer.warnings import Warnings
from seance.linux.locks import try_lock
from seance.linux.waiting import Signals
from seance.notify import systemd
from seance.notify.channels import Channels
from seance.notify.systemd import journal, tell_manager
from seance.paths import config_file, make_state_folder
from seance.service.instance import lock_path, service_pid
from seance.service.server import ServiceServer
from seance.service.shift import Shift
from seance.settings import Settings
from seance.store.fallback import FallbackStore


class AlreadyRunningError(UserError):
    pass


def serve(interval: float) -> None:
    service = _Service(interval)
    while not service.is_stopping:
        with closing(_Endpoints()) as endpoints, FallbackStore() as store:
            service.run(store, endpoints)
    tell_manager("STOPPING=1")


class _Endpoints:
    """The lock and the sockets. While the state folder refuses them, commands and hooks work alone."""

    def __init__(self) -> None:
        self._stack, self._is_locked = ExitStack(), False
        self.answers: ServiceServer | None = None
        self.open()

    def open(self) -> None:
        with suppress(OSError), ExitStack() as sockets:
            if not self._is_locked:
                make_state_folder()
                if (lock := try_lock(lock_path())) is None:
                    raise AlreadyRunningError(
                        f"The service is already running: process {service_pid()} holds {lock_path()}."
                    )
                self._stack.enter_context(lock)
                self._is_locked = True
            if not self.answers:
                answers = sockets.enter_context(closing(ServiceServer()))
                sockets.enter_context(closing(GuardServer()))
                self._stack.enter_context(sockets.pop_all())
                self.answers = answers

    def close(self) -> None:
        self._stack.close()


class _Service:
    def __init__(self, interval: float) -> None:
        self._signals, self._interval = Signals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP), interval
        self._settings, self._mistake = Settings(), ""
        self._warn = Warnings(lambda message: journal(systemd.NOTICE, message))
        self._watchdog = systemd.Watchdog()
        self._is_rebuilding = self._is_outage_reported = self.is_stopping = False
        self._load()

    def run(self, store: FallbackStore, endpoints: _Endpoints) -> None:
        """Work until asked to stop, or until the store is taken away."""
        while not self.is_stopping:
            with closing(Shift(store, self._settings, self._warn, self._interval)) as shift:
                shift.begin(self._is_rebuilding)
                self._work(shift, store, endpoints)
            if self._is_rebuilding and not self.is_stopping:
                journal(systemd.ERROR, f"{store.path} was removed or replaced. Reading the logs again.")
                time.sleep(SETTLING_TIME)
                return

    def _work(self, shift: Shift, store: FallbackStore, endpoints: _Endpoints) -> None:
        """This also ends when the settings change."""
        reload_due: float | None = None
        while True:
            self._report_problems(shift.routes, store)
            descriptors = [self._signals.descriptor, *([endpoints.answers.descriptor] if endpoints.answers else [])]
            changed = shift.wait(descriptors, self._watchdog.due, reload_due)
            self._watchdog.reassure()
            received = self._signals.take()
            self.is_stopping = bool(received - {signal.SIGHUP})
            self._is_rebuilding = store.is_replaced
            if self.is_stopping or self._is_rebuilding:
                return
            endpoints.open()
            if config_file() in changed:
                reload_due = time.monotonic() + SETTLING_TIME
            shift.work()
            if received or (reload_due and reload_due <= time.monotonic()):
                reload_due, before = None, self._settings
                if self._load():
                    journal(systemd.INFO, "Reloaded the settings.")
                if self._settings != before:
                    return
            if endpoints.answers:
                endpoints.answers.answer_next(shift.replies)

    def _load(self) -> bool:
        """Returns whether config.toml is free of mistakes."""
        self._settings, self._mistake = settings_in_force()
        if self._mistake:
            journal(systemd.ERROR, self._mistake)
        return not self._mistake

    def _report_problems(self, channels: Channels, store: FallbackStore) -> None:
        mistake, self._mistake = self._mistake, ""
        if mistake and claim_report(mistake, "service"):
            channels.report_problem(MISTAKE_TITLE, mistake)
        if store.problem and not self._is_outage_reported:
            journal(systemd.ERROR, message := f"{store.problem} Notices and alerts go on, and will be stored later.")
            channels.report_problem("seance-monitor cannot store alerts", message)
        elif self._is_outage_reported and not store.problem:
            journal(systemd.INFO, "The alert store works again, and has caught up.")
        self._is_outage_reported = bool(store.problem)
