import json

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, home_option, warn, write_lines
from seance.sessions.trajectory import load_trajectory
from seance.settings import load_settings


@click.command(epilog="Example: seance-monitor export claude-code:6e19a2f1 --output run.json")
@click.argument("source", metavar="LOG-OR-PIN")
@click.option("--output", type=click.Path(dir_okay=False), help="Write here instead of to standard output.")
@home_option
def command(source: str, output: str | None, home: str | None) -> None:
    """Write every call in a session as a trajectory. A pin is <client>:<session id>."""
    trajectory = load_trajectory(source, discover(load_settings(CLIENT_IDS), home))
    write_lines([json.dumps(trajectory, indent=2)], output)
    for what, times in trajectory.get("metadata", {}).get("not_understood", {}).items():
        warn(f"Not understood: {times} x {what}")
