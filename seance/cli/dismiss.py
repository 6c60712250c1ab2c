import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, warn
from seance.live.jump import choose
from seance.service.queries import agent_rows, dismiss
from seance.settings import load_settings
from seance.text import count


@click.command(epilog="Example: seance-monitor dismiss shop")
@click.argument("agent", required=False)
def command(agent: str | None) -> None:
    """Take a dead agent's row out of status and top. Without AGENT, take them all out."""
    settings = load_settings(CLIENT_IDS)
    dead = [row for row in agent_rows(discover(settings), settings, warn) if row.is_gone]
    dismiss(chosen := [choose(dead, agent, "dead agent")] if agent else dead)
    print(f"Dismissed {count(len(chosen), 'dead agent')}.")
