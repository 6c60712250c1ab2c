import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, warn
from seance.settings import load_settings
from seance.watcher.jump import choose, describe, jump_to, longest_waiting
from seance.watcher.queries import agent_rows


@click.command(epilog="Example, in tmux.conf: bind-key a run-shell 'seance-monitor jump >/dev/null'")
@click.argument("agent", required=False)
def command(agent: str | None) -> None:
    """Go to an agent's Séance or tmux pane.

    AGENT is a pid, pane, client, project or session id. Without it, go to the agent that has waited longest.
    """
    settings = load_settings(CLIENT_IDS)
    rows = agent_rows(discover(settings), settings, warn)
    row = choose(rows, agent) if agent else longest_waiting(rows)
    jump_to(row)
    print(f"Went to {describe(row)}, in pane {row.pane}.")
