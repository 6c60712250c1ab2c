"""A private session bus, with a notification server of our own on it."""

import subprocess
import threading
from contextlib import suppress
from types import SimpleNamespace

from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

_CONFIG = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
_ARGUMENTS = "".join(f'<arg type="{kind}" direction="in"/>' for kind in ("s", "u", "s", "s", "s", "as", "a{sv}", "i"))
_REPLIES = {
    "Introspect": (
        "s",
        (
            f'<node><interface name="org.freedesktop.Notifications"><method name="Notify">'
            f'{_ARGUMENTS}<arg type="u" direction="out"/></method></interface></node>',
        ),
    ),
    "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
    "GetCapabilities": ("as", (["body", "body-markup"],)),
    "GetAll": ("a{sv}", ({},)),
}


class Desktop:
    def __init__(self, folder):
        self.shown, self.senders, self.deaf = [], set(), False
        self._socket, self._config = folder / "bus", folder / "bus.conf"
        self._config.write_text(_CONFIG.format(self._socket))

    def __enter__(self):
        command = ["dbus-daemon", f"--config-file={self._config}", "--print-address"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        connection = open_dbus_connection(self._daemon.stdout.readline().strip())
        connection.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
        self._server = threading.Thread(target=self._serve, args=(connection,), daemon=True)
        self._server.start()
        return self

    def __exit__(self, *_):
        with self._daemon:
            self._daemon.terminate()
        self._server.join()

    def _serve(self, connection):
        with connection, suppress(OSError):
            while message := connection.receive():
                if message.header.message_type is not MessageType.method_call or self.deaf:
                    continue
                if (member := message.header.fields[HeaderFields.member]) == "Notify":
                    _, replaces, _, summary, body, _, hints, _ = message.body
                    self.senders.add(message.header.fields[HeaderFields.sender])
                    self.shown.append(
                        SimpleNamespace(summary=summary, body=body, replaces=replaces, urgency=hints["urgency"][1])
                    )
                connection.send(new_method_return(message, *_REPLIES.get(member, ("u", (41,)))))
