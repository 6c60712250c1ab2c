"""`serve`: the service's main loop. It holds the lock and the sockets, and goes round the loop until it is stopped."""

import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress

from seance.configuration import MISTAKE_TITLE, claim_report
from seance.errors import UserError
from seance.guard.server import GuardServer
from seance.indexer.live_loop import LiveLoop
from seance.indexer.loop import News
from seance.indexer.warnings import Warnings
from seance.linux.locks import try_lock
from seance.linux.sockets import listen_in_state_folder
from seance.linux.waiting import Signals
from seance.live.ask_service import SOCKET_NAME
from seance.notify import systemd
from seance.notify.channels import Channels
from seance.notify.systemd import journal, tell_manager
from seance.paths import make_state_folder, service_lock
from seance.service.duties import Duties
from seance.service.instance import service_pid, stop_service
from seance.service.own_code import OwnCode
from seance.store.fallback import FallbackStore
from seance.store.salvage import UNTOLD_DAMAGE
from seance.store.schema import MIGRATIONS, ReplacedStoreError, older_service

_CALLER_TIMEOUT = 0.1  # A caller that stalls may hold the service up for this long.


class _QueryServer:
    """The service's end of `ask_service`."""

    def __init__(self) -> None:
        self._listener = listen_in_state_folder(SOCKET_NAME)
        self._listener.setblocking(False)
        self.descriptor = self._listener.fileno()

    def close(self) -> None:
        self._listener.close()

    def answer_next(self, replies: Mapping[str, Callable[[], str]]) -> None:
        """Answer one caller, if any waits. An unknown question gets no answer, so its caller works it out alone."""
        with suppress(OSError), self._listener.accept()[0] as caller:
            caller.settimeout(_CALLER_TIMEOUT)
            if reply := replies.get(caller.recv(64).decode(errors="replace").strip()):
                caller.sendall(f"{reply()}\n".encode())


class AlreadyRunningError(UserError):
    pass


def serve(interval: float) -> None:
    if pid := older_service():
        stop_service(pid)
        journal(systemd.INFO, f"Stopped the earlier release's service, process {pid}.")
    with closing(OwnCode()) as code, closing(_Endpoints()) as endpoints:
        (service := _Service(endpoints, code)).run(interval)
    if service.is_upgraded:
        journal(systemd.INFO, "seance-monitor has been upgraded. Restarting.")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])  # It keeps its pid, its terminal and its unit.
    tell_manager("STOPPING=1")


class _Endpoints:
    """The lock and the sockets. While the state folder refuses them, commands and hooks work alone."""

    def __init__(self) -> None:
        self._stack, self._is_locked = ExitStack(), False
        self.answers: _QueryServer | None = None
        self.open()

    def open(self) -> None:
        with suppress(OSError), ExitStack() as sockets:
            if not self._is_locked:
                make_state_folder()
                if (lock := try_lock(service_lock(), version=len(MIGRATIONS))) is None:
                    raise AlreadyRunningError(
                        f"The service is already running: process {service_pid()} holds {service_lock()}."
                    )
                self._stack.enter_context(lock)
                self._is_locked = True
            if not self.answers:
                answers = sockets.enter_context(closing(_QueryServer()))
                sockets.enter_context(closing(GuardServer()))
                self._stack.enter_context(sockets.pop_all())
                self.answers = answers

    def close(self) -> None:
        self._stack.close()
        self.answers, self._is_locked = None, False


class _Service:
    def __init__(self, endpoints: _Endpoints, code: OwnCode) -> None:
        self._code, self.is_upgraded, self._is_bad_upgrade_reported = code, False, False
        self._endpoints, self._signals = endpoints, Signals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._warn = Warnings(lambda message: journal(systemd.NOTICE, message))
        self._watchdog = systemd.Watchdog()
        self._mistake, self._has_started, self._is_outage_reported = "", False, False

    def run(self, interval: float) -> None:
        loop = LiveLoop(self._warn, FallbackStore, interval=interval, needs_store=True, on_settings=self._note_settings)
        self._has_started, news = True, News.SETTINGS
        with closing(loop):
            while news:
                try:
                    with closing(Duties(loop, self._warn, is_rebuilding=News.STORE in news)) as duties:
                        _report_damage(duties.channels, loop.store)
                        news = self._work(loop, duties)
                except ReplacedStoreError:
                    news = loop.renew()
                if News.STORE in news:
                    journal(systemd.ERROR, f"{loop.store.path} was removed or replaced. Reading the logs again.")
                    self._endpoints.close()  # Their folder may have gone too.

    def _work(self, loop: LiveLoop, duties: Duties) -> News:
        """Returns what the loop has renewed, or no news when it is time to stop."""
        endpoints, is_ready = self._endpoints, False
        while True:
            descriptors = [self._signals.descriptor, *([endpoints.answers.descriptor] if endpoints.answers else [])]
            watchdog = self._watchdog.due
            timeouts = watchdog and watchdog - time.monotonic(), *duties.timeouts(), *self._code.timeouts()
            loop.wait([*descriptors, *self._code.descriptors], *timeouts)
            self._watchdog.ping()
            if (received := self._signals.take()) - {signal.SIGHUP}:
                return News.NONE
            if self._code.is_upgraded():
                self.is_upgraded = True
                return News.NONE
            if news := loop.renew(rereads_settings=bool(received)):
                return news
            endpoints.open()
            duties.work()
            if not is_ready:
                is_ready = True
                found = ", ".join(client.name for client in loop.discovery.installed()) or "no agent yet"
                journal(systemd.INFO, f"Watching. Found: {found}.")
                tell_manager("READY=1", f"STATUS=Watching {found}")
            if endpoints.answers:
                endpoints.answers.answer_next(duties.replies)
            self._report_problems(duties.channels, loop.store)

    def _note_settings(self, mistake: str) -> None:
        self._mistake = mistake
        if mistake:
            journal(systemd.ERROR, mistake)
        elif self._has_started:
            journal(systemd.INFO, "Reloaded the settings.")

    def _report_problems(self, channels: Channels, store: FallbackStore) -> None:
        mistake, self._mistake = self._mistake, ""
        if mistake and claim_report(mistake, "service"):
            channels.report_problem(MISTAKE_TITLE, mistake)
        if self._code.failure and not self._is_bad_upgrade_reported:
            self._is_bad_upgrade_reported = True
            message = f"The version on disk does not start ({self._code.failure}). Install it again."
            journal(systemd.ERROR, message)
            channels.report_problem("seance-monitor's service is out of date", message)
        if store.problem and not self._is_outage_reported:
            journal(systemd.ERROR, message := f"{store.problem} Notices and alerts go on, and will be stored later.")
            channels.report_problem("seance-monitor cannot store alerts", message)
        elif self._is_outage_reported and not store.problem:
            journal(systemd.INFO, "The alert store works again, and has caught up.")
        self._is_outage_reported = bool(store.problem)


def _report_damage(channels: Channels, store: FallbackStore) -> None:
    """The service reports it, because the process that set the store aside may have had no terminal."""
    if damage := store.bookmark(UNTOLD_DAMAGE):
        channels.report_problem("seance-monitor has replaced a damaged store", damage)
        store.set_bookmark(UNTOLD_DAMAGE, "")
