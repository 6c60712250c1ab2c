import sys
from contextlib import closing

import click

from seance.configuration import checked_settings
from seance.errors import UserError
from seance.top.app import TopApp
from seance.top.model import Model


@click.command(epilog="Example: seance-monitor top")
def command() -> None:
    """Show who needs you, the other agents and the alerts on one screen, which lists its keys."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("top needs a terminal. `status` and `alerts` print the same things.")
    checked_settings()
    with closing(Model()) as model:
        TopApp(model).run()
