"""Noticing an upgrade of the package. Modules load on demand, so a running process would come to mix two versions."""

import subprocess
import sys
import time

import seance
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout

_SETTLING_TIME = 1.0  # pip and git write many files, one after another.
_INSTALL_TIME, _LONGEST_PAUSE = 16.0, 512.0  # The pause doubles after each trial that fails.
_POLLING_INTERVAL = 30.0
_TRIAL_TIMEOUT = 30


class OwnCode:
    """Wait on `descriptors` for at most `timeouts()`, then ask `is_upgraded`."""

    def __init__(self, package: str = seance.__path__[0]) -> None:
        self._watch = FolderWatch([Layout(package, ["**/*.py"])], lambda _: None, _POLLING_INTERVAL)
        self._watch.scan()
        self.descriptors = self._watch.descriptors
        self.failure = ""  # why the version on disk does not start, once an install has had time to finish
        self._trial_due: float | None = None
        self._pause = _SETTLING_TIME

    def close(self) -> None:
        self._watch.close()

    def timeouts(self) -> tuple[float | None, ...]:
        return self._watch.timeout(), self._trial_due and self._trial_due - time.monotonic()

    def is_upgraded(self) -> bool:
        """Whether another version is on disk, and can start. Until it can, the running one is better than none."""
        if self._watch.changes():
            self._pause = _SETTLING_TIME
        elif self._trial_due is None or time.monotonic() < self._trial_due:
            return False
        elif failure := _try_to_start():
            if self._pause >= _INSTALL_TIME:
                self.failure = failure
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        elif not self._watch.changes():
            return True
        self._trial_due = time.monotonic() + self._pause
        return False


def _try_to_start() -> str:
    """Returns what went wrong, if anything. This process's own command line loads the service, and stops at --help."""
    try:
        command = [sys.executable, *sys.orig_argv[1:], "--help"]
        trial = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TRIAL_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (trial.stderr.strip().rpartition("\n")[2] or f"exit code {trial.returncode}") if trial.returncode else ""
