"""One Séance pane, reached through the socket. A hung or vanished Séance costs a bounded wait and nothing more."""

import json
import os
import socket
from collections.abc import Mapping
from typing import Any, NamedTuple

from seance.text import clean

_TIMEOUT = 1.5
_ATTEMPTS = 4


class Pane(NamedTuple):
    socket_path: str
    workspace: int
    surface: int

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> "Pane | None":
        workspace, surface = variables.get("SEANCE_WORKSPACE_ID", ""), variables.get("SEANCE_SURFACE_ID", "")
        if not all(number.isascii() and number.isdigit() for number in (workspace, surface)):
            return None
        return cls(socket_path(variables), int(workspace), int(surface))

    def set_pill(self, key: str, value: str, priority: int, name: str) -> bool:
        pill = {"key": key, "value": clean(value, 256), "priority": priority, "is_agent": True}
        return self._send("workspace.set_status", **pill, display_name=clean(name, 32))

    def clear_pill(self, key: str) -> bool:
        return self._send("workspace.clear_status", key=key)

    def notify(self, title: str, body: str) -> bool:
        return self._send(
            "notification.create", title=clean(title, 256), body=clean(body, 512), surface_id=self.surface
        )

    def log(self, message: str, level: str) -> bool:
        return self._send("workspace.log", message=clean(message, 256), level=level)

    def _send(self, method: str, **params: object) -> bool:
        return request(self.socket_path, method, {"workspace_id": self.workspace, **params})


def socket_path(variables: Mapping[str, str]) -> str:
    if named := variables.get("SEANCE_SOCKET_PATH"):
        return named
    usual = os.path.join(os.environ.get("XDG_RUNTIME_DIR", "/"), "seance/seance.sock")
    return usual if os.path.exists(usual) else os.path.expanduser("~/.seance/seance.sock")


def request(path: str, method: str, params: Mapping[str, object]) -> bool:
    """Whether Séance answered that all was well."""
    # Séance hangs up on a connection that is silent for 10 ms: encode first, and try again if it did.
    line = json.dumps({"id": "1", "method": method, "params": params}, ensure_ascii=False).encode() + b"\n"
    for _ in range(_ATTEMPTS):
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_TIMEOUT)
                connection.connect(path)
                connection.sendall(line)
                with connection.makefile("rb") as replies:
                    reply = replies.readline(65536)
            if reply:
                answer: Any = json.loads(reply)
                return isinstance(answer, dict) and answer.get("ok") is True
        except (BrokenPipeError, ConnectionResetError):
            continue
        except (OSError, ValueError):  # a request that timed out may yet be shown, so it is not repeated
            break
    return False
