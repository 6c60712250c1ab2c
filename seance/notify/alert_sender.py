"""Getting alerts to the user: on the agent's own pane, else on the desktop. A thread does the waiting."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from seance.alerts import Alert, Attention, headline
from seance.errors import UserError
from seance.indexer.alert_stream import Update
from seance.live.agent import LiveAgent
from seance.notify import desktop
from seance.notify.channels import Channels
from seance.notify.desktop.notification import Buttons
from seance.notify.sidebar_lines import SidebarLines
from seance.store import Store
from seance.terminals import Pane, SeancePane
from seance.text import count

_PAUSE = 0.25  # between deliveries, so that a burst is gathered
_BURST_GAP = 10.0  # after this much quiet, a new notification instead of an updated one
_BURST_KEPT = 1000
_LINES = 3
_TOLD_AT_ONCE = (Attention.INTERRUPT, Attention.SUMMARY)

FindAgents = Callable[[set[str]], list[LiveAgent]]  # The sender's thread gives it the sessions that need a pane.

_SEE_MUTES = "alerts mutes"


class AlertSender:
    def __init__(self, find_agents: FindAgents, warnings: bool, channels: Channels | None = None) -> None:
        self.warnings, self._channels, self._find_agents = warnings, channels or Channels(), find_agents
        self.sidebar = SidebarLines(self._channels)
        self._queue: SimpleQueue[list[Update] | tuple[str, str, bool] | None] = SimpleQueue()
        self._closing = threading.Event()
        self._burst: dict[str, Alert] = {}
        self._burst_ends = 0.0
        self._notification = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def tell(self, updates: list[Update]) -> None:
        """An alert for review is left for `tell_reviews`."""
        if worth_telling := [one for one in updates if one.is_correction or one.alert.attention in _TOLD_AT_ONCE]:
            self._queue.put(worth_telling)

    def tell_reviews(self, alerts: list[Alert]) -> None:
        if alerts:
            self._queue.put([Update(alert, False) for alert in alerts])

    def sessions_to_reach(self, updates: list[Update]) -> set[str]:
        return {update.alert.session_id for update in updates if self._pops_up(update) or update.is_correction}

    def summarise(self, critical: int, total: int) -> None:
        """The one notification for a scan of history."""
        if critical or (total and self.warnings):
            summary = f"{count(total, 'issue')} in your agents' history ({critical} critical)"
            self._queue.put((summary, "Run seance-monitor alerts to see them.", bool(critical)))

    def close(self) -> None:
        self._closing.set()
        self._queue.put(None)
        self._thread.join(2)
        self._channels.close()

    def _run(self) -> None:
        desktop.load_pydbus()
        while True:
            items = [self._queue.get()]
            with suppress(Empty):
                while True:
                    items.append(self._queue.get_nowait())
            for summary in (item for item in items if isinstance(item, tuple)):
                self._channels.to_desktop(partial(desktop.show, *summary, see="alerts"))
            if updates := [update for item in items if isinstance(item, list) for update in item]:
                self._deliver(updates)
                self._closing.wait(_PAUSE)
            if None in items:
                return

    def _deliver(self, updates: list[Update]) -> None:
        panes_by_session = _panes_by_session(self._find_agents(self.sessions_to_reach(updates)))
        batches: dict[tuple[Pane, ...], list[Update]] = {}
        for update in updates:
            batches.setdefault(panes_by_session.get(update.alert.session_id, ()), []).append(update)
        for panes, batch in batches.items():
            self._deliver_to(panes, batch)

    def _deliver_to(self, panes: tuple[Pane, ...], updates: list[Update]) -> None:
        to_desktop = partial(self._channels.to_desktop, partial(self._to_desktop, updates))
        alerts = [update.alert for update in updates if self._pops_up(update)]
        if alerts:
            worst = _worst(alerts)
            about = {"agent": worst.agent, "session_id": worst.session_id, "cwd": worst.cwd, "id": worst.id}
            words = {"kind": "review" if worst.is_for_review else "alert", "summary": headline(alerts)}
            self._channels.to_command({**words, "body": _body(alerts), **about})
        for pane in panes:
            if isinstance(pane, SeancePane):
                has_news = alerts or any(update.is_correction for update in updates)
                if has_news:
                    self._channels.to_pane(pane, partial(self._to_pane, pane, updates), otherwise=to_desktop)
            elif alerts:
                self._channels.flag(pane, partial(pane.notify, headline(alerts), _body(alerts)), worst.id)
        if not any(isinstance(pane, SeancePane) for pane in panes):
            to_desktop()

    def _pops_up(self, update: Update) -> bool:
        alert = update.alert
        return not update.is_correction and (
            alert.interrupts or alert.is_for_review or (self.warnings and not alert.is_quiet)
        )

    def _to_pane(self, pane: SeancePane, updates: list[Update]) -> bool:
        """A sidebar line is always sent, because Séance drops a notification for the focused pane."""
        alerts = [update.alert for update in updates]
        worst = _worst(alerts)
        if not self.sidebar.show_alert(pane, worst):
            return False
        return not any(map(self._pops_up, updates)) or pane.notify(headline(alerts), _body(alerts))

    def _to_desktop(self, updates: list[Update]) -> None:
        if time.monotonic() > self._burst_ends or len(self._burst) > _BURST_KEPT:
            self._burst, self._notification = {}, 0
        news = [update for update in updates if not update.is_correction or update.alert.id in self._burst]
        self._burst |= {update.alert.id: update.alert._replace(command=None, evidence="") for update in news}
        self._burst_ends = time.monotonic() + _BURST_GAP
        if news and (self._notification or any(map(self._pops_up, news))):
            alerts = sorted(self._burst.values(), key=lambda alert: (alert.urgency, alert.time), reverse=True)
            body = "\n".join(
                alert.detail if len(alerts) == 1 else f"{alert.title}: {alert.detail}" for alert in alerts[:_LINES]
            )
            is_urgent = alerts[0].critical and not alerts[0].is_for_review
            buttons = mute_buttons(news[0].alert) if len(alerts) == 1 else None
            self._notification = desktop.show(
                headline(alerts), body, is_urgent, self._notification, see="alerts", buttons=buttons
            )


def _panes_by_session(agents: list[LiveAgent]) -> dict[str, tuple[Pane, ...]]:
    return {session_id: agent.panes for agent in agents for session_id in agent.session_ids}


def _body(alerts: list[Alert]) -> str:
    """Each alert for review is listed in full, since it is announced only once."""
    worst = _worst(alerts)
    return "\n".join([worst.detail, *(alert.detail for alert in alerts if alert.is_for_review and alert is not worst)])


def _worst(alerts: list[Alert]) -> Alert:
    return max(reversed(alerts), key=lambda alert: alert.urgency)


def mute_buttons(alert: Alert) -> Buttons:
    """The buttons that mute an alert. None mutes a rule everywhere, which is too much for one stray click."""
    from seance.editing.muting import Scope, mute_for  # It is slow to load, and most runs show no alert.

    buttons: dict[str, Callable[[], None]] = {}
    for scope, label in {Scope.TARGET: "Mute this", Scope.PROJECT: "Mute rule in project"}.items():
        with suppress(UserError):
            mute_for(alert, scope)
            buttons[label] = partial(_mute, alert, scope)
    return buttons


def _mute(alert: Alert, scope: str) -> None:
    from seance.editing.muting import Scope, mute

    try:
        with Store.open() as store:
            added = mute(alert, store, Scope(scope))
    except UserError as error:
        desktop.show("Not muted", str(error), False, see=_SEE_MUTES)
    else:
        desktop.show("Muted", added.as_toml(), False, see=_SEE_MUTES, buttons={"Undo": partial(_unmute, added.id)})


def _unmute(mute_id: str) -> None:
    from seance.editing.muting import unmute

    try:
        with Store.open() as store:
            unmute(mute_id, store)
    except UserError as error:
        desktop.show("Still muted", str(error), False, see=_SEE_MUTES)
