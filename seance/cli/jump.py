import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, warn
from seance.live.jump import choose, jump_to, jump_to_next
from seance.service.queries import agent_rows
from seance.settings import load_settings


@click.command(epilog="Example, in tmux.conf: bind-key a run-shell 'seance-monitor jump >/dev/null'")
@click.argument("agent", required=False)
def command(agent: str | None) -> None:
    """Go to an agent's Séance or tmux pane.

    AGENT is a pid, pane, client, project, branch, worktree or session id. Without it, go to each agent that needs
    you in turn, in the order of `status`.
    """
    settings = load_settings(CLIENT_IDS)
    rows = agent_rows(discover(settings), settings, warn)
    print(jump_to(choose(rows, agent)) if agent else jump_to_next(rows))
