"""Starting a monitor from Python, as the wrappers do from Bash."""

import json
import os
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from seance.linux.processes import environment
from seance.live.wrapped import monitor_command
from seance.terminals import SeancePane


def run_monitored(agent: str, overrides: Mapping[str, Any], command: Sequence[str]) -> NoReturn:
    """Become `command`, with a monitor beside it if this is a Séance pane. Raises OSError if it cannot be run."""
    prefix = f"SEANCE_{agent.upper().replace('-', '_')}"
    pane = SeancePane.from_variables(os.environ)
    wanted = pane and os.path.exists(pane.socket_path) and os.environ.get(f"{prefix}_HOOKS_DISABLED") != "1"
    if wanted and shutil.which(command[0]) and not _runs_in(os.environ.get(f"{prefix}_PID", ""), pane):
        os.environ[f"{prefix}_PID"] = str(os.getpid())
        with suppress(OSError):
            _start_detached(monitor_command(agent, str(os.getpid()), str(time.time()), json.dumps(overrides)))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which the agent would inherit.
        signal.signal(number, signal.SIG_DFL)
    if not command[0]:  # Python would raise ValueError where a shell says "command not found".
        raise FileNotFoundError
    os.execvp(command[0], list(command))


def _runs_in(pid: str, pane: SeancePane | None) -> bool:
    return pid.isdecimal() and SeancePane.from_variables(environment(int(pid))) == pane


def _start_detached(command: list[str]) -> None:
    if parent := os.fork():
        os.waitpid(parent, 0)
        return
    try:
        os.setsid()  # posix_spawn cannot do this in conda's builds.
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(command[0], command, os.environ, file_actions=silenced)
    finally:
        os._exit(0)
