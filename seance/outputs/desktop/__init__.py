"""Desktop notifications: through pydbus, else notify-send, else not at all.

No call raises an exception, and each returns within a few seconds, whatever the bus does.
"""

import os
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from seance.outputs.desktop import notify_send
from seance.outputs.desktop.notification import Notification

if TYPE_CHECKING:
    from seance.outputs.desktop.bus import Connection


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


def route() -> str | None:
    """The first way on which a notification server answers. Nothing is shown."""
    if (connection := _connection()) and connection.capabilities() is not None:
        return "D-Bus"
    return "notify-send" if notify_send.reaches_server(bus_address()) else None


def show(
    summary: str, body: str, urgent: bool, replaces: int = 0, *, on_click: Callable[[], None] | None = None
) -> int | None:
    """Returns the notification's id, 0 if it was shown without one, or None if nothing confirmed that it was shown.

    A click calls `on_click` at most once, on a thread of its own.
    """
    notification = Notification.cleaned(summary, body, urgent, replaces, on_click)
    if (connection := _connection()) and (capabilities := connection.capabilities()) is not None:
        # There is no second try after this, because a server that is slow to answer may still show the first.
        return connection.show(notification, capabilities)
    return notify_send.show(notification, bus_address())


def notify(
    summary: str, body: str, urgent: bool, replaces: int = 0, *, on_click: Callable[[], None] | None = None
) -> int:
    """Like `show`, for a caller that wants only the id to pass as `replaces` next time."""
    shown = show(summary, body, urgent, replaces, on_click=on_click)
    return replaces if shown is None else shown


def withdraw(notification_id: int) -> None:
    """Close a notification that this process showed. Any other id is ignored."""
    if not notify_send.withdraw(notification_id, bus_address()) and (connection := _connection()):
        connection.withdraw(notification_id)


def _connection() -> "Connection | None":
    if not (address := bus_address()) or not load_pydbus():
        return None
    from seance.outputs.desktop import bus  # It imports PyGObject, which is large and optional.

    return bus.connection_to(address)
