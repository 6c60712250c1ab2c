"""Reading a long history in a process of its own, so that live alerts do not wait for it."""

import os
import pickle
import subprocess
import sys
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile

from seance.errors import UserError
from seance.indexer.catch_up import catch_up_jobs
from seance.linux.locks import try_lock
from seance.linux.pidfds import die_with_parent
from seance.paths import state_folder
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job

_NICENESS = 10
_OTHERS_READING = 300.0  # Another scan may have been suspended with its terminal, so it is waited for only this long.


class BackgroundScan:
    def __init__(self, jobs: list[Job], settings: Settings) -> None:
        """May raise OSError, as on a full disk."""
        with TemporaryFile(dir=state_folder()) as orders:
            pickle.dump((jobs, settings), orders)
            orders.seek(0)
            self.descriptor, writer = os.pipe()  # It is readable when there is progress, or an exit.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=orders, stdout=writer)
        os.close(writer)
        os.set_blocking(self.descriptor, False)
        self.percent = 0

    def has_ended(self) -> bool:
        """The process writes one byte for each report of its progress."""
        with suppress(BlockingIOError):
            while reports := os.read(self.descriptor, 4096):
                self.percent = reports[-1]
            return True
        return False

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self.descriptor)


def _read() -> None:
    """Errors are dropped here, because the parent retries whatever is left unread, and reports those."""
    die_with_parent()
    os.nice(_NICENESS)
    jobs, settings = pickle.load(sys.stdin.buffer)
    with suppress(UserError, OSError, KeyboardInterrupt), ExitStack() as stack:
        # The service and a screen that start together would otherwise both read every log.
        if lock := try_lock(os.path.join(state_folder(), "history.lock"), _OTHERS_READING):
            stack.enter_context(lock)
        catch_up_jobs(stack.enter_context(Store.open()), jobs, settings, lambda _: None, _report)


def _report(done: int, total: int) -> None:
    os.write(1, bytes([100 * max(done, 0) // max(total, 1)]))


if __name__ == "__main__":
    _read()
