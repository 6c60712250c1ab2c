"""What `top` shows. Every method may block, so the screen calls them from a thread."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from seance.alerts import Alert, AlertFilter, Attention, Severity
from seance.editing.muting import Ignore, mute
from seance.indexer.catch_up import catch_up
from seance.indexer.settings_changes import with_current_rules
from seance.live.rows import AgentRow
from seance.paths import Home
from seance.reports.markdown import alert_report
from seance.reports.report_file import write_report
from seance.service.instance import service_pid
from seance.service.queries import follow_rows
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store.browsing import AlertQuery, BrowsableStore, Span
from seance.store.schema import StoreError

_SHOWN = 1000
_RESCAN_AFTER = 10.0


class AlertSearch(NamedTuple):
    """What the user has narrowed the alerts to."""

    text: str = ""
    critical_only: bool = False


class Alerts(NamedTuple):
    view: AlertSearch
    shown: list[Alert]  # interruptions first, then newest first
    matching: int
    critical: int
    warnings: int
    sessions: Counter[str]  # by client


class Model:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.warnings: deque[str] = deque(maxlen=1)
        self.closing = threading.Event()
        self._stop = os.eventfd(0)
        self._settings = settings
        self._discovery = Discovery(home, settings.roots, self.warnings.append)
        self._lock = threading.Lock()
        self._scanned_at = -_RESCAN_AFTER
        self._loaded: tuple[object, Alerts] | None = None
        self._open_store()

    def _open_store(self) -> None:
        try:
            self._store = BrowsableStore.open()
        except StoreError as error:
            self.warnings.append(str(error))
            self._store = BrowsableStore.in_memory()

    def _follow_store_file(self) -> None:
        """A store that was removed stays readable through our connection, but would never get another alert."""
        with self._lock:
            if self._store.is_replaced:
                self._store.close()
                self._open_store()
                self._loaded, self._scanned_at = None, -_RESCAN_AFTER

    def stop(self) -> None:
        """Ends a scan and `follow_agents`. This method alone never blocks."""
        self.closing.set()
        os.eventfd_write(self._stop, 1)

    def close(self) -> None:
        os.close(self._stop)
        with self._lock:
            self._store.close()

    def follow_agents(self) -> Iterator[list[AgentRow]]:
        return follow_rows(self._discovery, self._settings, self.warnings.append, self._stop)

    def scan(self, progress: Callable[[int, int], None]) -> None:
        """Do the service's work now and then, if it is not running."""
        self._follow_store_file()
        if service_pid() is not None and self._store.is_shared:
            return
        earlier, self._settings = self._settings, with_current_rules(self._settings, self.warnings.append)
        if self._settings == earlier and time.monotonic() - self._scanned_at < _RESCAN_AFTER:
            return

        def report(done: int, total: int) -> None:
            if self.closing.is_set():
                raise InterruptedError
            progress(done, total)

        with self._lock, suppress(InterruptedError):
            catch_up(self._store, self._discovery.logs(), self._settings, self.warnings.append, report)
        self._scanned_at = time.monotonic()

    def alerts(self, view: AlertSearch) -> Alerts:
        with self._lock:
            key = (view, self._store.generation())
            if self._loaded is None or self._loaded[0] != key:
                self._loaded = (key, self._load(view))
            return self._loaded[1]

    def _load(self, view: AlertSearch) -> Alerts:
        wanted = AlertQuery(view.text, severity=Severity.CRITICAL if view.critical_only else "")
        attentions = tuple(Attention) if view.text else (Attention.INTERRUPT, Attention.SUMMARY)
        page = self._store.alert_page(wanted._replace(attentions=attentions), Span(0, _SHOWN))
        counts, totals = self._store.count_alerts(wanted), self._store.totals()
        return Alerts(
            view,
            shown=[listed.alert for listed in page],
            matching=sum(counts[attention] for attention in attentions),
            critical=sum(total.critical for total in totals),
            warnings=sum(total.warnings for total in totals),
            sessions=Counter({total.agent: total.sessions for total in totals}),
        )

    def acknowledge(self, ids: list[str]) -> None:
        with self._lock:
            self._store.acknowledge(ids)

    def reopen(self, ids: list[str]) -> None:
        with self._lock:
            self._store.reopen(ids)

    def mute(self, alert: Alert) -> Ignore:
        with self._lock:
            return mute(alert, self._store)

    def save_report(self) -> str:
        path = os.path.abspath(time.strftime("seance-report-%Y%m%d-%H%M%S.md"))
        with self._lock:
            write_report(path, alert_report(self._store.sessions(), self._store.alerts(AlertFilter())))
        return path
