"""Which user is at the other end of a loopback connection."""

import os
import socket
import sys

_ESTABLISHED = "01"
_ROOT = 0

Endpoint = tuple[str, int]


def is_own_connection(peer: Endpoint, server: Endpoint) -> bool:
    """Whether the peer's socket is this user's or root's, who could read the logs anyway.

    The kernel lists a socket that its owner has closed as root's, so only an established one counts.
    """
    wanted = f"{_as_listed(peer)} {_as_listed(server)} {_ESTABLISHED} "
    with open("/proc/net/tcp", encoding="ascii") as table:
        row = next((row for row in table if wanted in row), None)
    return row is not None and int(row.split()[7]) in (os.geteuid(), _ROOT)


def _as_listed(endpoint: Endpoint) -> str:
    address, port = endpoint
    return f"{int.from_bytes(socket.inet_aton(address), sys.byteorder):08X}:{port:04X}"
