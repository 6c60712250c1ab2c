"""A stand-in for Séance's socket, as strict as the real one about what it accepts."""

import json
import re
import socket
import threading
from contextlib import suppress
from typing import Any, Self

from seance.paths import remove_file

_LONGEST_REQUEST = 4096
_LONGEST_SCREEN = 12_000
_SILENCE_ALLOWED = 0.01


def _first_bytes(screen: str) -> bytes:
    """Séance escapes the screen from the top until its buffer is full. That can split a character, not an escape."""
    escaped = json.dumps(screen, ensure_ascii=False)[1:-1].encode()[:_LONGEST_SCREEN]
    whole_escapes = re.match(rb"(?>[^\\]+|\\[^u]|\\u....)*+", escaped)
    assert whole_escapes
    return whole_escapes[0]


class StandIn:
    """Keeps every request, and the pills that they add up to. `changed` is notified after each."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.requests: list[dict[str, Any]] = []
        self.pills: dict[str, dict[str, Any]] = {}
        self.screens: dict[int, str] = {}  # what each surface shows
        self.focused: int | None = None  # the active window's current surface, whether or not anyone looks
        self.in_other_windows: set[int] = set()
        self.changed = threading.Condition()
        self._listener = socket.socket(socket.AF_UNIX)
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._listener.bind(self.path)
        self._listener.listen(128)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        remove_file(self.path)

    def sent(self, method: str) -> list[dict[str, Any]]:
        """The parameters of each request of one kind."""
        return [request["params"] for request in list(self.requests) if request["method"] == method]

    def _serve(self) -> None:
        with suppress(OSError):  # the listener was shut down
            while True:
                with self._listener.accept()[0] as connection:
                    self._answer(connection)

    def _answer(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError):
            connection.settimeout(_SILENCE_ALLOWED)
            request = json.loads(connection.recv(_LONGEST_REQUEST))
            self._apply(request)
            reply = b'{"id":%s,"ok":true,"result":%s}\n' % (json.dumps(request["id"]).encode(), self._result(request))
            connection.sendall(reply)

    def _result(self, request: dict[str, Any]) -> bytes:
        if request["method"] == "system.identify":
            return json.dumps({"surface_id": self.focused}).encode()
        if request["method"] == "surface.read_screen":
            return b'{"text":"%s"}' % _first_bytes(self.screens.get(request["params"]["surface_id"], ""))
        return b"{}"

    def _apply(self, request: dict[str, Any]) -> None:
        with self.changed:
            self.requests.append(request)
            if request["method"] == "workspace.set_status":
                self.pills[request["params"]["key"]] = request["params"]
            elif request["method"] == "workspace.clear_status":
                self.pills.pop(request["params"]["key"], None)
            elif request["method"] == "surface.focus" and request["params"]["surface_id"] not in self.in_other_windows:
                self.focused = request["params"]["surface_id"]
            self.changed.notify_all()
