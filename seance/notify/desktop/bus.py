"""Speaking to the notification server over D-Bus. Import this only once pydbus has loaded."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from gi.repository import Gio, GLib
from pydbus import Variant
from pydbus.bus import Bus

from seance.bounded import remember
from seance.notify.desktop.notification import (
    APPLICATION,
    IDS_KEPT,
    SERVER,
    SERVER_PATH,
    TIMEOUT,
    Buttons,
    Notification,
)

_NORMAL, _CRITICAL = 1, 2
_SERVER_DECIDES_EXPIRY = -1
_BUS_ITSELF = "org.freedesktop.DBus"


class _Reply(NamedTuple):
    sender: str
    value: object  # None for an error


class _Shown(NamedTuple):
    server: str  # A restarted server gives out the same ids again, but it has another unique name.
    actions: Buttons


class Connection:
    """A connection of our own, because GLib's shared one ends the process when the bus goes away."""

    def __init__(self, address: str) -> None:
        """Starts to connect, on a thread, because GLib puts no time limit on that."""
        self.address = address
        self._bus: Any = None
        self._shown: dict[int, _Shown] = {}
        self._subscription: Any = None
        self._cancel = Gio.Cancellable()
        self._connecting = threading.Thread(target=self._connect, name="desktop-connect", daemon=True)
        self._connecting.start()

    @property
    def is_dead(self) -> bool:
        return not self._connecting.is_alive() and (self._bus is None or self._bus.con.is_closed())

    def wait_until_open(self) -> bool:
        if not self._cancel.is_cancelled():
            self._connecting.join(TIMEOUT)
        if self._connecting.is_alive():
            self._cancel.cancel()
        return self._bus is not None

    def close(self) -> None:
        self._cancel.cancel()
        if self._bus:
            self._subscription.unsubscribe()
            self._bus.con.close(None, None)

    def capabilities(self) -> list[str] | None:
        """None if no server answers. The list is empty if one answers but does not tell."""
        reply = self._call(SERVER, "GetCapabilities")
        if reply is None:
            return None
        return reply.value if isinstance(reply.value, list) else []

    def show(self, notification: Notification, capabilities: Collection[str]) -> int | None:
        def on_reply(reply: _Reply) -> None:
            if isinstance(reply.value, int):
                self._shown.pop(notification.replaces, None)
                remember(self._shown, reply.value, _Shown(reply.sender, notification.actions), IDS_KEPT)

        arguments = (
            APPLICATION,
            notification.replaces,
            "dialog-warning",
            notification.summary,
            notification.body_for(capabilities),
            notification.actions_for(capabilities),
            {"urgency": Variant("y", _CRITICAL if notification.urgent else _NORMAL)},
            _SERVER_DECIDES_EXPIRY,
        )
        reply = self._call(SERVER, "Notify", Variant("(susssasa{sv}i)", arguments), on_reply)
        return reply.value if reply and isinstance(reply.value, int) else None

    def withdraw(self, notification_id: int) -> None:
        if shown := self._shown.pop(notification_id, None):
            self._call(shown.server, "CloseNotification", Variant("(u)", (notification_id,)))

    def _connect(self) -> None:
        # This is `pydbus.connect` with a way to cancel it.
        flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
        with suppress(GLib.Error):
            bus = Bus(Gio.DBusConnection.new_for_address_sync(self.address, flags, None, self._cancel))
            self._subscription = bus.subscribe(iface=SERVER, object=SERVER_PATH, signal_fired=self._on_signal)
            self._bus = bus

    def _call(
        self, server: str, method: str, arguments: Any = None, on_reply: Callable[[_Reply], None] | None = None
    ) -> _Reply | None:
        """None if the server did not answer. `on_reply` runs before any signal that came after the reply."""
        replies: SimpleQueue[_Reply | None] = SimpleQueue()

        def finish(connection: Any, result: Any) -> None:
            reply = _read_reply(connection, result)
            if reply and on_reply:
                on_reply(reply)
            replies.put(reply)

        message = Gio.DBusMessage.new_method_call(server, SERVER_PATH, SERVER, method)
        if arguments is not None:
            message.set_body(arguments)
        self._bus.con.send_message_with_reply(message, Gio.DBusSendMessageFlags.NONE, int(TIMEOUT * 1000), None, finish)
        try:
            return replies.get(timeout=TIMEOUT)
        except Empty:
            return None

    def _on_signal(self, sender: str, _path: str, _interface: str, signal: str, values: tuple[Any, ...]) -> None:
        match signal, values:
            case "NotificationClosed", (int(number), _) if self._shown_by(sender, number):
                self._shown.pop(number, None)
            case "ActionInvoked", (int(number), str(key)) if shown := self._shown_by(sender, number):
                if action := shown.actions.get(key):
                    self._shown[number] = shown._replace(actions={})
                    threading.Thread(target=action, name="desktop-click", daemon=True).start()

    def _shown_by(self, server: str, notification_id: int) -> _Shown | None:
        shown = self._shown.get(notification_id)
        return shown if shown and shown.server == server else None


_current: Connection | None = None
_replacing = threading.Lock()


def connection_to(address: str) -> Connection | None:
    """The process's one connection, which is made again once its bus has gone."""
    global _current
    with _replacing:
        _start_dispatching()
        if _current is None or _current.is_dead or _current.address != address:
            if _current:
                _current.close()
            _current = Connection(address)
        connection = _current
    return connection if connection.wait_until_open() else None


@cache
def _start_dispatching() -> None:
    """GLib delivers replies and signals, and frees closed connections, only while its main context runs."""

    def dispatch() -> None:
        while True:
            GLib.MainContext.default().iteration(may_block=True)

    threading.Thread(target=dispatch, name="desktop-signals", daemon=True).start()


def _read_reply(connection: Any, result: Any) -> _Reply | None:
    try:
        message = connection.send_message_with_reply_finish(result)
    except GLib.Error:
        return None
    if message.get_sender() in (None, _BUS_ITSELF):  # The bus says that no server is there.
        return None
    has_value = message.get_message_type() == Gio.DBusMessageType.METHOD_RETURN and message.get_signature()
    return _Reply(message.get_sender(), message.get_body().unpack()[0] if has_value else None)
