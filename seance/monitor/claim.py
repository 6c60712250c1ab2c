"""A pill has one monitor at a time. The claim is an abstract socket, which the kernel frees when its holder dies."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import adler32, crc32

from seance.linux.processes import environment
from seance.live.survey import ProcessTree
from seance.live.wrapped import WrappedLaunch, monitor_command
from seance.paths import Home, state_folder
from seance.terminals import SeancePane
from seance.terminals.pill import Pill

_TIMEOUT = 6.0


def claim(pill: Pill, launch: WrappedLaunch) -> tuple[Pill, socket.socket] | None:
    """The pane's last monitor may still be clearing the pill. If its agent lives on, suspended, we get another."""
    if not (listener := _listen(pill)):
        tree = ProcessTree(Home.current().path)
        if any(other.pid == launch.pid and other.monitor != os.getpid() for other in tree.monitors):
            return None
        others = (other for other in tree.wrapped.values() if other.agent == launch.agent and other.pid != launch.pid)
        is_shared = any(SeancePane.from_variables(environment(other.pid)) == pill.pane for other in others)
        give_up = time.monotonic() + (0 if is_shared else _TIMEOUT)
        while not (listener := _listen(pill)) and time.monotonic() < give_up:
            time.sleep(0.02)
    if not listener:
        pill = pill._replace(suffix=f"-{launch.pid}")
        listener = _listen(pill)
    return (pill, listener) if listener else None


def nudge_holder(pill: Pill) -> bool:
    """Have whoever now holds the claim set the pill again. Returns whether anyone does."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as holder:
        holder.setblocking(False)
        holder.connect(_address(pill))
        return True
    return False


def _listen(pill: Pill) -> socket.socket | None:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(_address(pill))
    except OSError:
        listener.close()
        return None
    listener.listen()
    return listener


def _address(pill: Pill) -> str:
    """The paths are digested, because an address holds only 107 bytes."""
    subject = os.fsencode(f"{state_folder()}:{pill.pane.socket_path}:{pill.key}")
    return f"\0seance-monitor/{os.getuid()}/pill/{crc32(subject):08x}{adler32(subject):08x}"


@contextmanager
def cleared_if_killed(key: str, claim: int) -> Iterator[None]:
    """Clear the pill even if the monitor is killed: a shell reads its script from us, and has an exit trap.

    The shell costs a tenth of a megabyte and never wakes. It shares the pill's claim, so the
    next monitor in this pane starts only once the pill is gone.
    """
    clear = shlex.join(monitor_command("--clear", key))
    command = ["/bin/sh", "-s", "pill-guard"]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, pass_fds=[claim], start_new_session=True) as shell:
        assert shell.stdin
        shell.stdin.write(f"trap '' TERM HUP; trap {shlex.quote(clear)} EXIT\n".encode(errors="surrogateescape"))
        yield
        with suppress(BrokenPipeError):
            shell.stdin.write(b"trap - EXIT\n")
