"""The service's pills, for agents in Séance that have neither a monitor nor Séance's own hooks."""

import threading
from functools import partial

from seance.events import State
from seance.live.agent import LiveAgent
from seance.notify.channels import Channels
from seance.paths import Home
from seance.terminals import SeancePane
from seance.terminals.pill import Pill, pill_label

_LEAST_URGENT_FIRST = (State.IDLE, State.RUNNING, State.NEEDS_INPUT)
_RETRIES, _RETRY_AFTER = 30, 2.0


def seance_pane(agent: LiveAgent) -> SeancePane | None:
    return next((pane for pane in agent.panes if isinstance(pane, SeancePane)), None)


def has_seances_hooks(agent: LiveAgent) -> bool:
    """Whether Séance's own integration gives the agent a pill and notifications."""
    prefix, variables = f"SEANCE_{agent.client.id.partition('-')[0].upper()}", agent.variables
    is_known = agent.client.is_known_to_seance or agent.client.has_seances_plugin(Home(Home.current().path, variables))
    is_on_by_default = is_known and variables.get(f"{prefix}_HOOKS_DISABLED") != "1"
    return is_on_by_default or f"{prefix}_PID" in variables


class ServicePills:
    def __init__(self, channels: Channels) -> None:
        self._channels = channels
        self._labels: dict[Pill, str] = {}
        self._retries: dict[Pill, threading.Timer] = {}
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        self.show([])
        for retry in self._retries.copy().values():
            retry.cancel()

    def show(self, agents: list[LiveAgent]) -> None:
        """Make the sidebar show these agents, and no other of ours. Of two that share a pill, the more urgent wins."""
        labels = {
            Pill(pane, agent.client.id, agent.client.name): pill_label(
                status.state, status.doing, status.may_be_waiting
            )
            for agent in sorted(agents, key=lambda agent: _LEAST_URGENT_FIRST.index(agent.session.status.state))
            if (pane := seance_pane(agent)) and not agent.has_monitor and not has_seances_hooks(agent)
            for status in [agent.session.status]
        }
        monitored = {(seance_pane(agent), agent.client.id) for agent in agents if agent.has_monitor}
        earlier, self._labels = self._labels, labels
        for pill in labels.keys() | earlier.keys():
            if labels.get(pill) != earlier.get(pill) and (pill.pane, pill.agent) not in monitored:
                self._send(pill, labels.get(pill), _RETRIES)

    def _send(self, pill: Pill, label: str | None, retries: int) -> None:
        try_later = partial(self._try_later, pill, retries)
        self._channels.to_pane(pill.pane, lambda: not pill.set(label).is_overdue, otherwise=try_later)

    def _try_later(self, pill: Pill, retries: int) -> None:
        """Retry while Séance is busy, or the pill would be wrong until the agent's next change."""

        def try_again() -> None:
            del self._retries[pill]
            self._send(pill, self._labels.get(pill), retries - 1)

        if retries and not self._is_closed and pill not in self._retries:
            self._retries[pill] = retry = threading.Timer(_RETRY_AFTER, try_again)
            retry.daemon = True
            retry.start()
