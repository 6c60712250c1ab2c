"""Desktop notifications: through pydbus, else notify-send, else not at all. Never an exception."""

import html
import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from seance.text import clean

_APPLICATION = "seance-monitor"
_SERVER = "org.freedesktop.Notifications"
_TIMEOUT = 2
_NORMAL, _CRITICAL = 1, 2

_buses: dict[str, Any] = {}


@cache
def load_pydbus() -> ModuleType | None:
    """None without PyGObject. Slow, so worth calling before the first alert."""
    try:
        import pydbus
    except (ImportError, ValueError):
        return None
    module: ModuleType = pydbus
    return module


def bus_address() -> str | None:
    """A local socket only: nothing here starts a bus, or reaches one over a network."""
    usual = os.path.join(os.environ.get("XDG_RUNTIME_DIR", "/"), "bus")
    named = os.environ.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={usual}" if os.path.exists(usual) else "")
    return next((address for address in named.split(";") if address.startswith("unix:")), None)


def route() -> str | None:
    """The first way to the desktop that is open, without showing anything."""
    if (pydbus := load_pydbus()) and (address := bus_address()):
        with suppress(Exception):
            _server(pydbus, address)
            return "D-Bus"
    return "notify-send" if shutil.which("notify-send") and bus_address() else None


def notify(summary: str, body: str, urgent: bool, replaces: int = 0) -> int:
    """Returns the notification's id, to pass as `replaces`, or 0. Blocks for a few seconds at worst."""
    # The summary is plain text by the specification, yet some servers read markup in it.
    summary = clean(summary, 200).replace("<", "\u2039").replace(">", "\u203a")
    body = html.escape(clean(body, 800, lines=True), quote=False)
    shown = _through_pydbus(summary, body, urgent, replaces)
    return _through_notify_send(summary, body, urgent, replaces) if shown is None else shown


def _server(pydbus: ModuleType, address: str) -> Any:
    """On a connection of our own, because GLib's shared one ends the process when the bus goes away.

    It is kept open, because with no main loop GLib never frees a closed one.
    """
    if address in _buses and _buses[address].con.is_closed():
        _buses.pop(address).con.get_stream().close(None)
    if address not in _buses:
        _buses[address] = pydbus.connect(address)
    return _buses[address].get(_SERVER, timeout=_TIMEOUT)


def _through_pydbus(summary: str, body: str, urgent: bool, replaces: int) -> int | None:
    if not (pydbus := load_pydbus()) or not (address := bus_address()):
        return None
    server = None
    with suppress(Exception):
        server = _server(pydbus, address)
        hints = {"urgency": pydbus.Variant("y", _CRITICAL if urgent else _NORMAL)}
        return int(
            server.Notify(_APPLICATION, replaces, "dialog-warning", summary, body, [], hints, -1, timeout=_TIMEOUT)
        )
    return None if server is None else replaces  # one that timed out may still be shown


def _through_notify_send(summary: str, body: str, urgent: bool, replaces: int) -> int:
    common = ["notify-send", f"--app-name={_APPLICATION}", f"--urgency={'critical' if urgent else 'normal'}"]
    in_place = ["--print-id", *([f"--replace-id={replaces}"] if replaces else [])]
    environment = os.environ | {"DBUS_SESSION_BUS_ADDRESS": bus_address() or "disabled:"}
    with suppress(OSError, subprocess.TimeoutExpired):
        for options in (in_place, []):  # before 0.8 it has no ids
            # It reads backslash escapes in the body, which could spell markup.
            command = [*common, *options, "--", summary, body.replace("\\", "\\\\")]
            sent = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, env=environment
            )
            if sent.returncode == 0:
                return int(sent.stdout) if sent.stdout.strip().isdigit() else 0
    return 0
