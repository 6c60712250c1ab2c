"""What a monitor is told about its agent, and starting one from Python as the wrappers do from Bash."""

import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from seance.terminals.seance import Pane


class Launch(NamedTuple):
    agent: str
    pid: int
    time: float
    overrides: Mapping[str, Any] = {}  # fields of AgentSettings

    @classmethod
    def from_arguments(cls, agent: str, pid: str, started: str = "", overrides: str = "{}") -> "Launch":
        # Bash writes the time with the locale's decimal mark, and before version 5 not at all.
        return cls(agent, int(pid), float(started.replace(",", ".") or time.time() - 1), json.loads(overrides))


def monitor_command(*arguments: str) -> list[str]:
    """-E and -P keep PYTHONPATH and the working directory off the import path."""
    return [sys.executable, "-E", "-P", "-m", "seance.monitor", *arguments]


def run_monitored(agent: str, overrides: Mapping[str, Any], command: Sequence[str]) -> NoReturn:
    """Become `command`, with a monitor beside it if this is a Séance pane. Raises OSError if it cannot be run."""
    prefix = f"SEANCE_{agent.upper().replace('-', '_')}"
    pane = Pane.from_variables(os.environ)
    wanted = pane and os.path.exists(pane.socket_path) and os.environ.get(f"{prefix}_HOOKS_DISABLED") != "1"
    if wanted and shutil.which(command[0]) and not _runs_in(os.environ.get(f"{prefix}_PID", ""), pane):
        os.environ[f"{prefix}_PID"] = str(os.getpid())
        with suppress(OSError):
            _start_detached(monitor_command(agent, str(os.getpid()), str(time.time()), json.dumps(overrides)))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the agent would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def _runs_in(pid: str, pane: Pane | None) -> bool:
    from seance.linux.processes import seance_variables

    return pid.isdecimal() and Pane.from_variables(seance_variables(int(pid))) == pane


def _start_detached(command: list[str]) -> None:
    if parent := os.fork():
        os.waitpid(parent, 0)
        return
    try:
        os.setsid()  # not through posix_spawn, which cannot do it in conda's builds
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(command[0], command, os.environ, file_actions=silenced)
    finally:
        os._exit(0)
