"""What already speaks for an agent in Séance, and the pill for one that has nothing."""

from functools import partial

from seance.paths import Home
from seance.sessions.agent import LiveAgent
from seance.terminals import SeancePane
from seance.terminals.pill import Pill, pill_label
from seance.watcher.routes import Routes


def seance_pane(agent: LiveAgent) -> SeancePane | None:
    return next((pane for pane in agent.panes if isinstance(pane, SeancePane)), None)


def has_seances_hooks(agent: LiveAgent) -> bool:
    """Whether Séance's own integration gives the agent a pill and notifications."""
    prefix, variables = f"SEANCE_{agent.client.id.partition('-')[0].upper()}", agent.variables
    is_known = agent.client.is_known_to_seance or agent.client.has_seances_plugin(Home(Home.current().path, variables))
    is_on_by_default = is_known and variables.get(f"{prefix}_HOOKS_DISABLED") != "1"
    return is_on_by_default or f"{prefix}_PID" in variables


class ServicePills:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._labels: dict[Pill, str] = {}

    def show(self, agents: list[LiveAgent]) -> None:
        """Make the sidebar show these agents, and no other of ours."""
        labels = {
            Pill(pane, agent.client.id, agent.client.name): pill_label(status.state, status.doing)
            for agent in agents
            if (pane := seance_pane(agent)) and not agent.has_monitor and not has_seances_hooks(agent)
            for status in [agent.session.status]
        }
        monitored = {(seance_pane(agent), agent.client.id) for agent in agents if agent.has_monitor}
        for pill in labels.keys() | self._labels.keys():
            if labels.get(pill) != self._labels.get(pill) and (pill.pane, pill.agent) not in monitored:
                self._routes.to_pane(pill.pane, partial(pill.set, labels.get(pill)))
        self._labels = labels
