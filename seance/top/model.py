"""What `top` shows. Every method may block, so the screen calls them from a thread."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rich.console import Group

from seance.alerts import Alert, Attention, Severity
from seance.editing.muting import Mute, Scope, mute
from seance.indexer.live_loop import LiveLoop
from seance.indexer.loop import News
from seance.live.rows import AgentRow
from seance.reasons import LISTED
from seance.reports.markdown import alert_report
from seance.reports.report_file import write_report
from seance.settings import Settings
from seance.store import Store
from seance.store.browsing import AlertQuery, Span, alert_page, client_totals, count_alerts, open_alert_ids
from seance.store.fallback import FallbackStore
from seance.store.schema import READERS_TIMEOUT
from seance.store.search import Hit, SessionQuery, heading_of, search
from seance.store.turns import key_of_log, logs_with_keys
from seance.top.turn import turn_at

_SHOWN, _HITS_SHOWN = 1000, 100
_REFRESH = 2.0


class AlertSearch(NamedTuple):
    """What the user has narrowed the alerts to."""

    text: str = ""
    critical_only: bool = False

    @property
    def query(self) -> AlertQuery:
        severity = Severity.CRITICAL if self.critical_only else ""
        return AlertQuery(self.text, severity=severity, attentions=tuple(Attention) if self.text else LISTED)


class Alerts(NamedTuple):
    view: AlertSearch
    shown: list[Alert]  # interruptions first, then newest first
    matching: int
    critical: int
    warnings: int
    sessions: Counter[str]  # by client
    hits: list[tuple[Hit, str]]  # the sessions that the text finds, each with its heading
    sessions_found: int
    percent_read: int | None  # of the history, until it has all been read
    as_of: int  # the number of the latest news


class Model:
    def __init__(self) -> None:
        self.warnings: deque[str] = deque(maxlen=1)
        self.closing = threading.Event()
        self._stop = os.eventfd(0)
        self._lock = threading.Lock()
        self._loaded: tuple[object, Alerts] | None = None
        warn = self.warnings.append
        self._loop = LiveLoop(warn, partial(FallbackStore, timeout=READERS_TIMEOUT, warn=warn), refresh=_REFRESH)
        self._percent_read: int | None = 0

    @property
    def _store(self) -> FallbackStore:
        return self._loop.store

    def settings(self) -> Settings:
        return self._loop.settings

    def stop(self) -> None:
        """Ends `follow_agents`. This method alone never blocks."""
        self.closing.set()
        os.eventfd_write(self._stop, 1)

    def close(self) -> None:
        with self._lock:
            self._loop.close()
        os.close(self._stop)

    def follow_agents(self) -> Iterator[list[AgentRow]]:
        """Go round the loop, which also keeps the alerts current."""
        loop = self._loop
        while not self.closing.is_set():
            with self._lock:
                loop.renew()
                loop.read_last_of_dead(loop.advance())
                if News.HISTORY in loop.read() or loop.history:
                    self._percent_read = loop.history.percent if loop.history else None
                rows = loop.overview.rows()
            yield rows
            loop.wait([self._stop])

    def alerts(self, view: AlertSearch) -> Alerts:
        with self._lock:
            key = (view, self._store.generation(), self._percent_read)
            if self._loaded is None or self._loaded[0] != key:
                self._loaded = (key, self._load(view))
            return self._loaded[1]

    def _load(self, view: AlertSearch) -> Alerts:
        wanted, as_of = view.query, self._store.latest_sequence()
        page = alert_page(self._store, wanted, Span(0, _SHOWN))
        counts, totals = count_alerts(self._store, wanted), client_totals(self._store)
        sought = SessionQuery(view.text, is_filter=True)
        hits, found = search(self._store, sought, Span(0, _HITS_SHOWN)) if view.text.strip() else ([], 0)
        return Alerts(
            view,
            shown=[listed.alert for listed in page],
            matching=sum(counts[attention] for attention in wanted.attentions),
            critical=sum(total.critical for total in totals),
            warnings=sum(total.warnings for total in totals),
            sessions=Counter({total.agent: total.sessions for total in totals}),
            hits=[(hit, heading_of(self._store, hit.session)) for hit in hits],
            sessions_found=found,
            percent_read=self._percent_read,
            as_of=as_of,
        )

    def turn_of_hit(self, hit: Hit) -> Group:
        session, passage = hit
        with self._lock:
            log, line = (key_of_log(self._store, passage.log), passage.line) if passage else ("", 0)
            return turn_at(self._store, session.agent, session.session_id, log, line)

    def turn_of_alert(self, alert: Alert) -> Group:
        with self._lock:
            # The copy of a call that is shown may be in a fork's log.
            owner = next((log.session for log in logs_with_keys(self._store, [alert.log])), alert)
            return turn_at(self._store, owner.agent, owner.session_id, alert.log, alert.line)

    def ids_of_all(self, alerts: Alerts) -> list[str]:
        """The table shows only the first of them."""
        with self._lock:
            return open_alert_ids(self._store, alerts.view.query, alerts.as_of)

    def acknowledge(self, ids: list[str]) -> None:
        """This and the other changes go to the file or fail, while the loop's store may be a copy in memory."""
        with Store.open() as store:
            store.acknowledge(ids)

    def reopen(self, ids: list[str]) -> None:
        with Store.open() as store:
            store.reopen(ids)

    def mute(self, alert: Alert, scope: Scope) -> Mute:
        with Store.open() as store:
            return mute(alert, store, scope)

    def save_report(self, listed: list[Alert]) -> str:
        path = os.path.abspath(time.strftime("seance-report-%Y%m%d-%H%M%S.md"))
        with self._lock:
            write_report(path, alert_report(self._store.sessions(), listed, is_filtered=True))
        return path
