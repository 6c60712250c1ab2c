"""The one running service, which is known by its lock."""

import os
import signal
from contextlib import suppress

from seance.errors import UserError
from seance.linux.locks import lock_holder
from seance.linux.pidfds import ends_within
from seance.paths import service_lock

_STOP_TIMEOUT = 5.0


def service_pid() -> int | None:
    return lock_holder(service_lock())


def stop_service(pid: int) -> None:
    """One that is suspended or hung is killed, which loses nothing that is stored."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
        if ends_within(pid, _STOP_TIMEOUT):
            return
    raise UserError(f"The earlier release's service, process {pid}, could not be stopped.")
