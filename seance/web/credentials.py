"""The secrets that let someone in. Each can approve a command, so none that lasts is ever written down."""

import hashlib
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from seance.paths import replace_file

COOKIE_SECONDS = 30 * 86400
_TICKET_SECONDS = 60


def new_secret() -> str:
    return secrets.token_hex(32)


def matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Ticket:
    """Stands for the token in the file that opens the browser. It works once, in the server's first minute."""

    def __init__(self) -> None:
        self.secret, self._expires = new_secret(), time.monotonic() + _TICKET_SECONDS

    def spend(self, given: str) -> bool:
        if is_valid := matches(given, self.secret) and time.monotonic() < self._expires:
            self._expires = 0.0
        return is_valid


class Cookies:
    """Each browser has its own, which works at one site. They outlive the server as digests, which open nothing."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "web-cookie")
        self._expiries = self._stored()

    def is_valid(self, site: str, cookie: str) -> bool:
        return self._expiries.get(_digest(site, cookie), 0) > time.time()

    def issue(self, site: str, held: str) -> str:
        """A browser that holds a valid cookie keeps it for longer."""
        cookie = held if self.is_valid(site, held) else new_secret()
        entry = {_digest(site, cookie): time.time() + COOKIE_SECONDS}
        self._expiries |= entry
        # A server on another port shares the file. In a read-only folder, a cookie lasts only as long as the server.
        with suppress(OSError):
            replace_file(self._path, msgspec.json.encode(self._stored() | entry).decode())
        return cookie

    def _stored(self) -> dict[str, float]:
        try:
            expiries = msgspec.json.decode(Path(self._path).read_bytes(), type=dict[str, float])
        except (OSError, UnicodeError, msgspec.DecodeError):
            return {}
        return {digest: expiry for digest, expiry in expiries.items() if expiry > time.time()}


def _digest(site: str, cookie: str) -> str:
    return hashlib.sha256(f"{site} {cookie}".encode(errors="replace")).hexdigest()
