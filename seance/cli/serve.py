import os
import sys

import click

from seance.cli.common import interval_option
from seance.notify.systemd import ERROR, journal
from seance.service.serve import AlreadyRunningError, serve
from seance.store.schema import StoreError


@click.command(epilog="Example: seance-monitor serve")
@interval_option
def command(interval: float) -> None:
    """Watch every agent, store the alerts and raise notifications. `install` runs this under systemd.

    SIGHUP reloads config.toml. SIGTERM stops it.
    """
    try:
        serve(interval)
    except AlreadyRunningError as error:
        journal(ERROR, str(error))
        sys.exit(os.EX_TEMPFAIL)
    except StoreError as error:
        journal(ERROR, str(error))
        sys.exit(1 if error.is_transient else os.EX_CONFIG)
