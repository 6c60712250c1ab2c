"""One notice for each window of a usage limit that is nearly spent, however many agents share the account."""

import json
from functools import partial

from seance.events import Limit
from seance.live.agent import LiveAgent
from seance.live.limits import NEARLY_SPENT, describe, is_same_window, limits_of
from seance.live.rows import row_of
from seance.notify import desktop
from seance.notify.channels import Channels
from seance.notify.sidebar_pills import seance_pane
from seance.reports.row_formats import row_as_json
from seance.settings import NotificationSettings
from seance.store import Store
from seance.terminals.tmux import TmuxPane

_KIND = "limit"
_BOOKMARK = "limits told"


class LimitPolicy:
    """The store remembers what was announced, so that a restart repeats nothing."""

    def __init__(self, channels: Channels, store: Store, settings: NotificationSettings) -> None:
        self._channels, self._store, self._is_silenced = channels, store, _KIND in settings.silenced
        self._told = [Limit(*limit) for limit in json.loads(store.bookmark(_BOOKMARK) or "[]")]

    def advance(self, agents: list[LiveAgent], now: float) -> None:
        for agent in () if self._is_silenced else agents:
            for limit in limits_of(agent.session, now):
                if limit.used >= NEARLY_SPENT and not any(is_same_window(limit, told) for told in self._told):
                    self._told = [limit, *(told for told in self._told if told.resets > now)]
                    self._send(agent, limit)
                    self._store.set_bookmark(_BOOKMARK, json.dumps(self._told))

    def _send(self, agent: LiveAgent, limit: Limit) -> None:
        title, body = f"{agent.client.name} is near its usage limit", describe(limit)
        self._channels.to_command(row_as_json(row_of(agent)) | {"kind": _KIND, "summary": title, "body": body})
        for tmux in (pane for pane in agent.panes if isinstance(pane, TmuxPane)):
            self._channels.to_pane(tmux, partial(tmux.announce, f"{title}: {body}"))
        to_desktop = partial(self._channels.to_desktop, partial(desktop.show, title, body, False, see="top"))
        if pane := seance_pane(agent):
            self._channels.to_pane(pane, partial(pane.notify, title, body), otherwise=to_desktop)
        else:
            to_desktop()
