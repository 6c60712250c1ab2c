"""The user's own `[notifications] command`, which takes a notice as JSON on its standard input."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from seance.errors import reason
from seance.text import clean

TIME_LIMIT = 15.0
_MANAGERS_GRACE = 5.0  # The manager ends the command at the limit, and needs a moment to report that.
_SERVICES_OWN_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")


def run_user_command(command: Sequence[str], payload: Mapping[str, object]) -> str | None:
    """Blocks until the command ends or its time is up. Returns a one-line problem, or None. It never raises."""
    if not command:
        return "the command is empty"
    try:
        problem = _run(command, f"{json.dumps(dict(payload))}\n".encode())
    except (OSError, TypeError, ValueError, RecursionError) as error:
        problem = f"could not be run: {reason(error)}"
    # The arguments are left out, because they may hold a token.
    return problem and clean(f"{command[0]} {problem}", 500)


def _run(command: Sequence[str], document: bytes) -> str | None:
    if not (program := shutil.which(os.path.expanduser(command[0]))):
        return "was not found, or is not executable"
    words, timeout, route = [os.path.abspath(program), *command[1:]], TIME_LIMIT, ""
    if _network_is_forbidden():
        if not shutil.which("systemd-run"):
            return "cannot reach the network from the sandbox, because systemd-run was not found"
        words, timeout, route = _through_manager(words), TIME_LIMIT + _MANAGERS_GRACE, " under systemd-run"
    started = time.monotonic()
    if not (code := _exit_code(words, document, timeout)):
        return None
    if time.monotonic() - started >= TIME_LIMIT:
        return f"did not finish in {TIME_LIMIT:g} s{route}"
    return f"exited with {code}{route}" if code > 0 else f"was ended by signal {-code}{route}"


def _network_is_forbidden() -> bool:
    """Whether RestrictAddressFamilies, which children inherit, binds this process.

    The kernel refuses a UDP stream too, but with another error, so asking for one never opens a socket.
    """
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_UDP).close()
    except OSError as error:
        return error.errno == errno.EAFNOSUPPORT
    return False


def _through_manager(words: list[str]) -> list[str]:
    """The manager starts a transient unit, which has none of our sandbox and reads our pipe."""
    return [
        *("systemd-run", "--user", "--pipe", "--wait", "--collect", "--quiet", "--service-type=exec"),
        "--description=seance-monitor notification",  # The default puts the arguments in the journal.
        f"--property=RuntimeMaxSec={TIME_LIMIT:g}",
        "--property=TimeoutStopSec=2",
        "--",
        words[0],
        # The manager expands "$" in the arguments of a transient unit, but not "%", and neither in the program's path.
        *(argument.replace("$", "$$") for argument in words[1:]),
    ]


def _exit_code(words: list[str], document: bytes, seconds: float) -> int:
    """A command that overruns is killed, with the processes that it started."""
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name not in _SERVICES_OWN_VARIABLES},
        start_new_session=True,
    ) as process:
        try:
            process.communicate(document, seconds)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode
