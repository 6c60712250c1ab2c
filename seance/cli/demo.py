import sys

import click
from rich.live import Live

from seance.demo.screens import PlainLines, Sidebar
from seance.demo.stage import play


@click.command(epilog="Example: seance-monitor demo")
def command() -> None:
    """Play scripted agents through the real wrappers, monitors, service and guard, in a temporary home."""
    print("The agents are scripted and Séance is a stand-in. The monitors, service and guard are real.", flush=True)
    if sys.stdout.isatty():
        with Live(auto_refresh=False) as live:
            ending = play(Sidebar(live))
    else:
        ending = play(PlainLines())
    print(*ending, "", sep="\n")
    print("For your own agents: seance-monitor watch --once, then seance-monitor install.")
