"""How monitors keep out of each other's way, and how other commands ask them what they see.

A claim is a socket in Linux's abstract namespace. The kernel frees it when its holder dies, so
there is no file to leave behind and no stale lock to break.
"""

import json
import os
import socket
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from zlib import adler32, crc32

from seance.paths import state_folder

_TIMEOUT = 0.3


def claim(kind: str, subject: str) -> socket.socket | None:
    """Keep the socket to keep the claim. None if someone else holds it."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0{_prefix(kind)}{_digest(subject)}")
    except OSError:
        holder.close()
        return None
    return holder


def is_claimed(kind: str, subject: str) -> bool:
    """Looks without taking: a trial claim could make a real one fail."""
    return bool(_held(f"@{_prefix(kind)}{_digest(subject)}"))


def answer(listener: socket.socket, facts: Mapping[str, object]) -> None:
    with suppress(OSError), listener.accept()[0] as asker:
        if _is_same_user(asker):
            asker.settimeout(_TIMEOUT)
            asker.sendall(json.dumps(facts).encode())


def ask_monitors(pill: str = "") -> Iterator[dict[str, Any]]:
    """What each of this user's running monitors answers, or the one that has claimed `pill`."""
    for name in _held(f"@{_prefix('pill')}{pill and _digest(pill)}"):
        with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(_TIMEOUT)
            monitor.connect(f"\0{name[1:]}")
            if _is_same_user(monitor):
                with monitor.makefile("rb") as reply:
                    yield json.load(reply)


def _held(prefix: str) -> list[str]:
    try:
        with open("/proc/net/unix", errors="replace") as table:
            return sorted({line.split()[-1] for line in table if prefix in line})
    except OSError:
        return []


def _prefix(kind: str) -> str:
    return f"seance-monitor/{os.getuid()}/{_digest(state_folder())}/{kind}/"


def _digest(subject: str) -> str:
    encoded = os.fsencode(subject)
    return f"{crc32(encoded):08x}{adler32(encoded):08x}"


def _is_same_user(peer: socket.socket) -> bool:
    """Abstract sockets have no permissions of their own."""
    _, user, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.getuid())
