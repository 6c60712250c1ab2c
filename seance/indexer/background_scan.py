"""Reading a long history in a process of its own, so that live alerts do not wait for it."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress

from seance.errors import UserError
from seance.indexer.catch_up import run
from seance.linux.pidfds import die_with_parent, pidfd_open
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job

_NICENESS = 10


class BackgroundScan:
    def __init__(self, jobs: list[Job], settings: Settings) -> None:
        with open(os.memfd_create("jobs"), "w+b") as orders:
            pickle.dump((jobs, settings), orders)
            orders.seek(0)
            self._process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=orders)
        self.descriptor = pidfd_open(self._process.pid)  # It is readable once the reader has ended.

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self.descriptor)


def _read() -> None:
    """It reports no trouble, because the service goes over whatever is left unread, and reports that."""
    die_with_parent()
    os.nice(_NICENESS)
    jobs, settings = pickle.load(sys.stdin.buffer)
    with suppress(UserError, KeyboardInterrupt), Store.open() as store:
        run(store, jobs, settings, lambda _: None, None, trust_stamps=True)


if __name__ == "__main__":
    _read()
