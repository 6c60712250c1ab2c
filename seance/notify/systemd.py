"""Speaking to systemd: journal lines with a priority, and the readiness protocol."""

import os
import socket
import sys
import time
from contextlib import suppress

from seance.text import clean

CRITICAL, ERROR, WARNING, NOTICE, INFO = 2, 3, 4, 5, 6


def journal(priority: int, message: str) -> None:
    """One line, so that log text cannot start an entry of its own. A terminal gets no prefix."""
    with suppress(OSError):
        sys.stderr.write(f"{'' if sys.stderr.isatty() else f'<{priority}>'}{clean(message, 2000)}\n")
        sys.stderr.flush()


def tell_manager(*assignments: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.settimeout(1)
            manager.sendto("\n".join(assignments).encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    """The manager restarts a service that has not pinged it within WatchdogSec."""

    def __init__(self) -> None:
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        self._period = int(microseconds) / 2e6 if microseconds.isdecimal() else 0.0
        self.due = time.monotonic() if self._period else None

    def ping(self) -> None:
        if self.due is not None and self.due <= time.monotonic():
            self.due = time.monotonic() + self._period
            tell_manager("WATCHDOG=1")
