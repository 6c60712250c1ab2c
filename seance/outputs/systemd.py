"""Speaking to systemd: journal lines with a priority, and the readiness protocol."""

import os
import socket
import sys
from contextlib import suppress

from seance.text import clean

CRITICAL, ERROR, WARNING, NOTICE, INFO = 2, 3, 4, 5, 6


def journal(priority: int, message: str) -> None:
    """One line, so that log text cannot start an entry of its own. A terminal is spared the prefix."""
    with suppress(OSError):
        sys.stderr.write(f"{'' if sys.stderr.isatty() else f'<{priority}>'}{clean(message, 2000)}\n")
        sys.stderr.flush()


def tell_manager(*assignments: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.settimeout(1)
            manager.sendto("\n".join(assignments).encode(), "\0" + address[1:] if address[0] == "@" else address)
