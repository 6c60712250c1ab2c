import sys

import click

from seance.errors import UserError
from seance.paths import Home
from seance.top.app import TopApp
from seance.top.model import Model
from seance.watcher.configuration import checked_settings


@click.command(epilog="Example: seance-monitor top")
def command() -> None:
    """Show the live agents and the alerts on one screen. Its keys are listed at the bottom."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("top needs a terminal. `status` and `alerts` print the same things.")
    TopApp(Model(Home.current(), checked_settings())).run()
