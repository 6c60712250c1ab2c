"""Getting alerts to the user: on the agent's own pane, else on the desktop. A thread does the waiting."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue

from seance.agents.base import Log
from seance.alerts import Alert, headline
from seance.outputs import desktop
from seance.sessions.discovery import Discovery
from seance.sessions.live import survey_once
from seance.settings import Settings
from seance.terminals.seance import SeancePane
from seance.text import count
from seance.watcher.alert_stream import Update

_PAUSE = 0.25  # between deliveries, so that a burst is gathered
_BURST_GAP = 10.0  # after this much quiet, a new notification instead of an updated one
_BURST_KEPT = 1000
_LINES = 3


class AlertNotifier:
    def __init__(self, discovery: Discovery, warnings: bool) -> None:
        self.discovery, self.warnings = discovery, warnings
        self._queue: SimpleQueue[list[Update] | tuple[str, str, bool] | None] = SimpleQueue()
        self._closing = threading.Event()
        self._burst: dict[str, Alert] = {}
        self._burst_ends = 0.0
        self._notification = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def tell(self, updates: list[Update]) -> None:
        if updates:
            self._queue.put(updates)

    def summarise(self, critical: int, total: int) -> None:
        """The one notification for a scan of history."""
        if critical or (total and self.warnings):
            summary = f"{count(total, 'issue')} in your agents' history ({critical} critical)"
            self._queue.put((summary, "Run seance-monitor alerts to see them.", bool(critical)))

    def close(self) -> None:
        self._closing.set()
        self._queue.put(None)
        self._thread.join(2)

    def _run(self) -> None:
        desktop.load_pydbus()
        while True:
            items = [self._queue.get()]
            with suppress(Empty):
                while True:
                    items.append(self._queue.get_nowait())
            for summary in (item for item in items if isinstance(item, tuple)):
                desktop.notify(*summary)
            if updates := [update for item in items if isinstance(item, list) for update in item]:
                self._deliver(updates)
                self._closing.wait(_PAUSE)
            if None in items:
                return

    def _deliver(self, updates: list[Update]) -> None:
        sessions: dict[tuple[str, str, str, str], list[Update]] = {}
        for update in updates:
            alert = update.alert
            sessions.setdefault((alert.agent, alert.log, alert.session_id, alert.cwd), []).append(update)
        paneless = []
        for (agent, path, session_id, cwd), batch in sessions.items():
            matters = any(self._pops_up(update) or update.is_correction for update in batch)
            pane = self._pane_of(Log(agent, path, session_id), cwd) if matters else None
            if not (pane and self._to_pane(pane, batch)):
                paneless += batch
        if paneless:
            self._to_desktop(paneless)

    def _pops_up(self, update: Update) -> bool:
        return not update.is_correction and (update.alert.critical or self.warnings)

    def _pane_of(self, log: Log, cwd: str) -> SeancePane | None:
        agents = [agent for agent in survey_once(self.discovery, Settings()) if log.session_id in agent.session_ids]
        return next((pane for agent in agents[:1] for pane in agent.panes if isinstance(pane, SeancePane)), None)

    def _to_pane(self, pane: SeancePane, updates: list[Update]) -> bool:
        """The log line matters: Séance drops a notification for the pane that has the focus."""
        alerts = [update.alert for update in updates]
        worst = max(reversed(alerts), key=lambda alert: alert.critical)
        if not pane.log(f"{worst.title}: {worst.detail}", "error" if worst.critical else "warning"):
            return False
        return not any(map(self._pops_up, updates)) or pane.notify(headline(alerts), worst.detail)

    def _to_desktop(self, updates: list[Update]) -> None:
        if time.monotonic() > self._burst_ends or len(self._burst) > _BURST_KEPT:
            self._burst, self._notification = {}, 0
        news = [update for update in updates if not update.is_correction or update.alert.id in self._burst]
        self._burst |= {update.alert.id: update.alert._replace(command=None, evidence="") for update in news}
        self._burst_ends = time.monotonic() + _BURST_GAP
        if news and (self._notification or any(map(self._pops_up, news))):
            alerts = sorted(self._burst.values(), key=lambda alert: (alert.critical, alert.time), reverse=True)
            body = "\n".join(
                alert.detail if len(alerts) == 1 else f"{alert.title}: {alert.detail}" for alert in alerts[:_LINES]
            )
            self._notification = desktop.notify(headline(alerts), body, alerts[0].critical, self._notification)
