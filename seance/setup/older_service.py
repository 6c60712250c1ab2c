"""Replacing a running service that reads an older store, which cannot be upgraded until that service has gone."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress

from seance.errors import UserError
from seance.linux.processes import environment, read_process, working_folder
from seance.live.inside_agent import enclosing_agent
from seance.service.instance import stop_service
from seance.setup.resources import own_command
from seance.setup.unit import UNIT, systemctl
from seance.store.schema import older_service


def finish_upgrade() -> str:
    """Restarts a service whose files this version has replaced. Returns what the user should be told, if anything.

    One from another installation is still whole, and that installation's commands and hooks need the old store.
    An agent's command may be in a sandbox, which the new service would inherit.
    """
    if not (pid := older_service()) or not _runs_from_here(pid) or enclosing_agent():
        return ""
    if not systemctl("is-active", UNIT) and not systemctl("restart", UNIT) and older_service() != pid:
        return "Restarted the service, which was still the earlier release."
    try:
        return restart_by_hand(pid)
    except UserError as error:
        return str(error)


def restart_by_hand(pid: int) -> str:
    """The new service has the old one's options, variables and output."""
    arguments = process.arguments if (process := read_process(pid)) else ()
    options = arguments[arguments.index("serve") + 1 :] if "serve" in arguments else ()
    variables = environment(pid) or None
    with ExitStack() as stack:
        output = subprocess.DEVNULL
        with suppress(OSError):  # Its terminal may have been closed.
            output = os.open(f"/proc/{pid}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK)
            stack.callback(os.close, output)
        stop_service(pid)
        service = subprocess.Popen(
            [*own_command(), "serve", *options],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=variables,
            start_new_session=True,
        )
    return f"Replaced the earlier release's `serve`. It runs in the background, as process {service.pid}."


def _runs_from_here(pid: int) -> bool:
    """A venv's Python is only a link, so its folder is what tells two installations apart."""
    with suppress(OSError):
        if process := read_process(pid):
            python = os.path.join(working_folder(pid), process.arguments[0])
            return os.path.samefile(os.path.dirname(python), os.path.dirname(sys.executable))
    return False
