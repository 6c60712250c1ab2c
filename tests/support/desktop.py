"""A private session bus, with a notification server of our own on it."""

import itertools
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
from jeepney import DBusAddress, HeaderFields, MessageType, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from seance.notify.desktop import load_pydbus

_NAME = "org.freedesktop.Notifications"
_OBJECT = DBusAddress("/org/freedesktop/Notifications", interface=_NAME)
_CONFIG = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
_DISMISSED, _CLOSED_BY_CALL = 2, 3


class Desktop:
    """Its ids count from 41. It leaves the methods in `ignored` unanswered, and fails those in `refused`."""

    def __init__(self, folder):
        if not (load_pydbus() and shutil.which("dbus-daemon")):
            pytest.skip("needs PyGObject and dbus-daemon")
        self.shown, self.senders, self.deaf = [], set(), False
        self.capabilities = ["actions", "body", "body-markup"]
        self.ignored, self.refused = set(), set()
        self.actions = {}  # of each notification on the screen, by its id
        self.clicks_at_once = False
        self._socket, self._config = folder / "bus", folder / "bus.conf"
        self._config.write_text(_CONFIG.format(self._socket))
        self._sending = threading.Lock()

    def __enter__(self):
        command = ["dbus-daemon", f"--config-file={self._config}", "--print-address"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self._address = self._daemon.stdout.readline().strip()
        self.start_server()
        return self

    def __exit__(self, *_):
        with self._daemon:
            self._daemon.terminate()
        self._server.join()

    def start_server(self):
        self._ids, self.actions = itertools.count(41), {}
        self._connection = open_dbus_connection(self._address)
        self._connection.send_and_get_reply(message_bus.RequestName(_NAME))
        self._server = threading.Thread(target=self._serve, daemon=True)
        self._server.start()

    def stop_server(self):
        self._connection.sock.shutdown(socket.SHUT_RDWR)
        self._server.join()

    def click(self, number, action="default"):
        self._send(new_signal(_OBJECT, "ActionInvoked", "us", (number, action)))
        self.close(number)

    def close(self, number, reason=_DISMISSED):
        self.actions.pop(number, None)
        self._send(new_signal(_OBJECT, "NotificationClosed", "uu", (number, reason)))

    def _send(self, message):
        with self._sending:
            self._connection.send(message)

    def _serve(self):
        with self._connection, suppress(OSError):
            while message := self._connection.receive():
                if message.header.message_type is MessageType.method_call and not self.deaf:
                    self._answer(message, message.header.fields[HeaderFields.member])

    def _answer(self, message, method):
        if method in self.refused:
            self._send(new_error(message, "org.freedesktop.DBus.Error.Failed"))
            return
        reply = self._carry_out(message, method)
        if method not in self.ignored:
            self._send(new_method_return(message, *reply))
        if method == "Notify" and self.clicks_at_once:
            self.click(*reply[1])

    def _carry_out(self, message, method):
        if method == "Notify":
            _, replaces, _, summary, body, actions, hints, _ = message.body
            number = replaces or next(self._ids)
            self.actions[number] = actions
            self.senders.add(message.header.fields[HeaderFields.sender])
            self.shown.append(
                SimpleNamespace(summary=summary, body=body, replaces=replaces, urgency=hints["urgency"][1])
            )
            return "u", (number,)
        if method == "CloseNotification":
            self.close(*message.body, _CLOSED_BY_CALL)
        return {
            "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
            "GetCapabilities": ("as", (self.capabilities,)),
            "GetAll": ("a{sv}", ({},)),
        }.get(method, ())
