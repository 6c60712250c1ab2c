"""One Séance pane, reached through Séance's socket."""

import json
import os
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from seance.events import Screen, State
from seance.terminals.base import Pane, Selected
from seance.text import clean, cut

_TIMEOUT = 1.5
_ATTEMPTS = 4
_SCREEN_BYTES = 12_000  # Séance gives only this much of a screen, from the top and once escaped, and does not say so.
_LONGEST_ESCAPE = len(r"\u001b")
# The cut can leave the reply as neither UTF-8 nor JSON, so the text is taken from it as far as it is whole.
_SCREEN_TEXT = re.compile(rb'"text":\s*"((?>[^"\\]+|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)')
_BUSY_PRIORITY, _IDLE_PRIORITY = 10, 5
# Séance shows a notification's text as it is, but also hands it to libnotify, which reads markup. Escapes would
# show in the first, so look-alikes stand in for the three characters that markup needs.
_NO_MARKUP = str.maketrans("<>&", "\u2039\u203a\uff06")


class Reply(NamedTuple):
    result: dict[str, Any] | None = None  # None unless Séance answered that all was well
    is_overdue: bool = False  # Séance is there but busy, and may yet act on the request


@dataclass(frozen=True)
class SeancePane(Pane):
    terminal = "seance"
    socket_path: str
    workspace: int
    surface: int

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self | None:
        workspace, surface = variables.get("SEANCE_WORKSPACE_ID", ""), variables.get("SEANCE_SURFACE_ID", "")
        if not all(number.isascii() and number.isdigit() for number in (workspace, surface)):
            return None
        return cls(socket_path(variables), int(workspace), int(surface))

    @property
    def name(self) -> str:
        return str(self.surface)

    @property
    def server(self) -> str:
        return self.socket_path

    def is_named_by(self, target: str, variables: Mapping[str, str]) -> bool:
        """Input that names no surface goes to the one that has the focus."""
        return self.name == (
            target or str((request(self.socket_path, "system.identify").result or {}).get("surface_id"))
        )

    def read_screen(self, with_styles: bool = False) -> Screen | None:
        reply = _exchange(self.socket_path, "surface.read_screen", surface_id=self.surface)
        if not (found := _SCREEN_TEXT.search(reply or b"")):
            return None
        text = json.loads(f'"{found[1].decode(errors="ignore")}"', strict=False)
        return Screen(text, is_cut=abs(len(found[1]) - _SCREEN_BYTES) < _LONGEST_ESCAPE)

    def obstacle_to_typing(self, tty: str) -> str:
        """Upstream pastes keys, so Enter and Esc may not act as keys. Only the fork has a browser."""
        methods = (request(self.socket_path, "system.capabilities").result or {}).get("methods")
        is_upstream = isinstance(methods, list) and "surface.send_key" in methods and "browser.open" not in methods
        return "Upstream Séance cannot send keys. The fork and tmux can." if is_upstream else ""

    def press(self, key: str) -> None:
        _exchange(self.socket_path, "surface.send_key", key=key, surface_id=self.surface)

    def type(self, text: str) -> None:
        _exchange(self.socket_path, "surface.send_text", text=text, surface_id=self.surface)

    def notify(self, title: str, body: str) -> bool:
        text = {"title": plain_text(title, 256), "body": plain_text(body, 512)}
        return self._send("notification.create", **text, surface_id=self.surface).result is not None

    def withdraw(self) -> None:
        """Séance marks a notification as read by itself, when its pane gets the focus."""

    def focus(self) -> Selected | None:
        """Séance selects the pane within its own window, and has no call that raises a window."""
        if request(self.socket_path, "surface.focus", surface_id=self.surface).result is None:
            return None
        current = request(self.socket_path, "system.identify").result or {}  # of the window that was used last
        if current.get("surface_id", self.surface) != self.surface:
            return Selected("It is in another Séance window, which cannot be raised from here: switch to that.")
        return Selected("If Séance's window is behind another, it stays there.")

    def is_focused(self) -> bool:
        """Séance names a current pane even while minimised. It drops a notification for a watched pane itself."""
        return False

    def set_pill(self, key: str, name: str, value: str | None) -> Reply:
        """A value of None clears the pill."""
        if value is None:
            return self._send("workspace.clear_status", key=key)
        priority = _IDLE_PRIORITY if value == State.IDLE else _BUSY_PRIORITY
        pill = {"key": key, "value": clean(value, 256), "priority": priority, "is_agent": True}
        return self._send("workspace.set_status", **pill, display_name=clean(name, 32))

    def log(self, message: str, level: str) -> bool:
        """Set the line that the sidebar shows under the workspace's pills."""
        return self._send("workspace.log", message=clean(message, 256), level=level).result is not None

    def clear_log(self) -> None:
        self._send("workspace.clear_log")

    def _send(self, method: str, **params: object) -> Reply:
        return request(self.socket_path, method, workspace_id=self.workspace, **params)


def plain_text(text: str, limit: int) -> str:
    """Text that Séance can put in a notification, in at most `limit` bytes."""
    return cut(clean(text, limit).translate(_NO_MARKUP), limit)


def socket_path(variables: Mapping[str, str]) -> str:
    if named := variables.get("SEANCE_SOCKET_PATH"):
        return named
    usual = os.path.join(os.environ.get("XDG_RUNTIME_DIR", "/"), "seance/seance.sock")
    return usual if os.path.exists(usual) else os.path.expanduser("~/.seance/seance.sock")


def request(path: str, method: str, **params: object) -> Reply:
    if (reply := _exchange(path, method, **params)) is None:
        return Reply(is_overdue=True)
    with suppress(ValueError):
        match json.loads(reply):
            case {"ok": True, "result": dict(result)}:
                return Reply(result)
            case {"ok": True}:
                return Reply({})
    return Reply()


def _exchange(path: str, method: str, **params: object) -> bytes | None:
    """The reply's line. It is empty if Séance has gone, and None if Séance is too busy to answer."""
    # Séance hangs up on a connection that is silent for 10 ms, so we encode first, and try again if it did.
    line = json.dumps({"id": "1", "method": method, "params": params}, ensure_ascii=False).encode() + b"\n"
    for _ in range(_ATTEMPTS):
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_TIMEOUT)
                connection.connect(path)
                connection.sendall(line)
                with connection.makefile("rb") as replies:
                    reply = replies.readline(256 * 1024)
            if reply or method.startswith("surface.send_"):  # Input that Séance has read is never sent again.
                return reply
        except (BrokenPipeError, ConnectionResetError):
            continue
        except (TimeoutError, BlockingIOError):
            break
        except (OSError, ValueError):
            return b""
    return None
