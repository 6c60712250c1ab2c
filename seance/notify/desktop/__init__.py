"""Desktop notifications: through pydbus, else notify-send, else not at all.

No call raises an exception, and each returns within a few seconds, whatever the bus does.
"""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from seance.notify.desktop.notification import APPLICATION, CLICK, TIMEOUT, Buttons, Notification

if TYPE_CHECKING:
    from seance.notify.desktop.bus import Connection


@cache
def load_pydbus() -> ModuleType | None:
    """None without PyGObject. The import is slow, so it is worth doing before the first alert."""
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


def server_answers() -> bool:
    """Only PyGObject can ask. Nothing is shown."""
    return bool((connection := _connection()) and connection.capabilities() is not None)


def show(
    summary: str,
    body: str,
    urgent: bool,
    replaces: int = 0,
    *,
    see: str,
    on_click: Callable[[], None] | None = None,
    buttons: Buttons | None = None,
) -> int:
    """Returns the notification's id, or `replaces` if it got none. One click or button counts, on its own thread.

    Every user can read notify-send's arguments. So `summary` must hold no text from a log, and in place of the body
    notify-send gets the name of our command `see`, which shows the rest.
    """
    actions = {**({CLICK: on_click} if on_click else {}), **(buttons or {})}
    notification = Notification.cleaned(summary, body, urgent, replaces, actions)
    if (connection := _connection()) and (capabilities := connection.capabilities()) is not None:
        # There is no second try after this, because a server that is slow to answer may still show the first.
        return connection.show(notification, capabilities) or replaces
    options = [f"--app-name={APPLICATION}", f"--urgency={'critical' if urgent else 'normal'}"]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            ["notify-send", *options, "--", notification.summary, f"Run: {APPLICATION} {see}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"DBUS_SESSION_BUS_ADDRESS": bus_address() or "disabled:"},
            timeout=TIMEOUT,
            check=False,
        )
    return replaces


def withdraw(notification_id: int) -> None:
    """Close a notification that this process showed. Any other id is ignored."""
    if connection := _connection():
        connection.withdraw(notification_id)


def _connection() -> "Connection | None":
    if not (address := bus_address()) or not load_pydbus():
        return None
    from seance.notify.desktop import bus  # It imports PyGObject, which is large and optional.

    return bus.connection_to(address)
