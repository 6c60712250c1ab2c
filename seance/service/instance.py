"""The lock that says whether the service is running."""

import os

from seance.linux.locks import lock_holder
from seance.paths import state_folder


def lock_path() -> str:
    return os.path.join(state_folder(), "serve.lock")


def service_pid() -> int | None:
    return lock_holder(lock_path())
