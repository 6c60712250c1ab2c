"""One notice about an agent: its text, its delivery and its withdrawal."""

import os
from collections.abc import Sequence
from enum import StrEnum
from functools import partial

from seance.alerts import Alert
from seance.live.agent import LiveAgent
from seance.live.jump import focus
from seance.live.rows import AgentRow, row_of
from seance.notify import desktop
from seance.notify.channels import Channels
from seance.notify.sidebar_pills import has_seances_hooks, seance_pane
from seance.reports.row_formats import row_as_json
from seance.terminals import Pane, SeancePane


class Kind(StrEnum):
    NEEDS_INPUT = "needs_input"
    FAILED = "failed"
    DIED = "died"
    FINISHED = "finished"


class Notice:
    def __init__(self, agent: LiveAgent, kind: Kind, channels: Channels, reviews: Sequence[Alert] = ()) -> None:
        """A notice with `reviews` is always sent, since neither the pane nor Séance's own notice shows them."""
        self.kind, self._channels, self._reviews = kind, channels, [alert.id for alert in reviews]
        self._row, self._panes, self._seance_pane = row_of(agent), agent.panes, seance_pane(agent)
        self._title, self._body = _words(self._row, agent.client.name, kind)
        self._body = "\n".join(filter(None, [*(f"Review: {alert.review_line}" for alert in reviews), self._body]))
        self._is_told_in_seance = not reviews and _is_told_in_seance(agent, kind)
        self._is_withdrawn = False
        self._desktop_id = 0

    @property
    def session_id(self) -> str:
        return self._row.session_id

    def send(self) -> None:
        if self._panes and not self._reviews:
            self._channels.to_pane(self._panes[0], self._has_focus, otherwise=self._deliver)
        else:
            self._deliver()

    def withdraw(self) -> None:
        self._is_withdrawn = True
        for pane in self._panes:
            self._channels.to_pane(pane, pane.withdraw)
        self._channels.to_desktop(self._withdraw_from_desktop)

    def _has_focus(self) -> bool:
        return all(pane.is_focused() for pane in self._panes)

    def _deliver(self) -> None:
        words = {"kind": self.kind, "summary": self._title, "body": self._body, "reviews": self._reviews}
        self._channels.to_command(row_as_json(self._row) | words)
        to_desktop = partial(self._channels.to_desktop, self._show_on_desktop)
        for pane in self._panes:
            if not isinstance(pane, SeancePane):
                self._channels.flag(pane, partial(self._show_in, pane))
        if not self._seance_pane:
            to_desktop()
        elif not self._is_told_in_seance:
            self._channels.to_pane(self._seance_pane, partial(self._show_in, self._seance_pane), otherwise=to_desktop)

    def _is_needless(self) -> bool:
        """Its alerts for review count as announced, so even the next turn's start must not cost them their notice."""
        return self._is_withdrawn and not self._reviews

    def _show_in(self, pane: Pane) -> bool:
        return self._is_needless() or pane.notify(self._title, self._body)

    def _show_on_desktop(self) -> None:
        def on_click() -> None:
            focus(self._panes)

        if not self._is_needless():
            self._desktop_id = desktop.show(
                self._title, self._body, False, see="status --all", on_click=on_click if self._panes else None
            )

    def _withdraw_from_desktop(self) -> None:
        if self._desktop_id:
            desktop.withdraw(self._desktop_id)


def done_title(cwd: str, work: str) -> str:
    return ": ".join(filter(None, (f"Done in {os.path.basename(cwd) or '/'}", work)))


def _words(row: AgentRow, name: str, kind: Kind) -> tuple[str, str]:
    if kind is Kind.FINISHED:
        return done_title(row.cwd, row.work), f"{name}: {row.message}" if row.message else name
    body = "Its process ended in mid-turn." if kind is Kind.DIED else row.message
    return f"{name} {kind.replace('_', ' ')} in {os.path.basename(row.cwd) or '/'}", body


def _is_told_in_seance(agent: LiveAgent, kind: Kind) -> bool:
    """A monitor says nothing of a death, and Séance's own hooks say nothing of a failure either."""
    if agent.has_monitor:
        return kind is not Kind.DIED
    return has_seances_hooks(agent) and kind in (Kind.NEEDS_INPUT, Kind.FINISHED)
