"""One tmux pane, reached through the `tmux` command. All of this works over SSH too."""

import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from seance.events import Screen
from seance.terminals.base import Pane
from seance.text import clean

_TIMEOUT = 2.0
_MESSAGE_MILLISECONDS = 5000
_ATTENTION_SECONDS = 60  # how long a key press shows that the user is there, if the terminal does not report focus
_FLAG = "@seance-monitor"  # a pane option that holds the notice, for the user's own status formats
_SAVED_STYLE = "@seance-monitor-style"  # a window option that holds the window's own style while ours is on
_STYLE = "window-status-style"
_NO_STYLE = "inherited"
_FLAGGED_PANES = "#{P:#{?#{n:" + _FLAG + "},1,}}"  # a format that is empty unless a pane of the window has a notice
# tmux decides the colour at each redraw, so a pane that is closed takes its flag with it.
_FLAGGED_STYLE = "#{?" + _FLAGGED_PANES + ",fg=black bg=yellow bold,}"


class _Client(NamedTuple):
    last_active: int
    name: str
    pane: str
    is_watched: bool


def _escape(word: str) -> str:
    """tmux reads a `;` at the end of a word as the end of the command."""
    return word.removesuffix(";") + r"\;" if word.endswith(";") else word


@dataclass(frozen=True)
class TmuxPane(Pane):
    terminal = "tmux"
    socket_path: str
    pane: str
    program: str = "tmux"

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self | None:
        socket_path, pane = variables.get("TMUX", "").rsplit(",", 2)[0], variables.get("TMUX_PANE", "")
        # A terminal that was started from inside tmux hands these variables on, but names itself.
        is_inside = variables.get("TERM_PROGRAM", "tmux") == "tmux" or variables.get("TERM", "").startswith(
            ("tmux", "screen")
        )
        if not (socket_path and is_inside and re.fullmatch(r"%[0-9]+", pane)):
            return None
        # A service's PATH is short, and a client of another version cannot talk to the server.
        folders = [folder for folder in variables.get("PATH", "").split(":") if folder.startswith("/")]
        return cls(socket_path, pane, shutil.which("tmux", path=":".join(folders)) or "tmux")

    @property
    def name(self) -> str:
        return self.pane

    @property
    def server(self) -> str:
        return self.socket_path

    def read_screen(self) -> Screen | None:
        output = self._run(self._show("#{pane_title}"), ["capture-pane", "-p", "-t", self.pane])
        if output is None:
            return None
        title, _, text = output.partition("\n")
        return Screen(text, title)

    def notify(self, title: str, body: str) -> bool:
        """Flag the pane's window in the status line, and show a message on every attached client."""
        # The status line reads `#[` as the start of a style, even in an option's value.
        message = clean(f"{title}: {body}" if body else title, 300).replace("#[", "# [")
        if (flag_window := self._flag_window()) is None:
            return False
        # A message is a format, in which `#(...)` runs a command. The value of an option that it names stays text.
        show = ["display-message", "-d", str(_MESSAGE_MILLISECONDS), "-t", self.pane]
        messages = [[*show, "-c", client.name, f"#{{{_FLAG}}}"] for client in self._clients()]
        return self._run(["set-option", "-p", "-t", self.pane, _FLAG, message], *flag_window, *messages) is not None

    def withdraw(self) -> None:
        """The window keeps its flag while another of its panes has a notice."""
        others = self._run(["set-option", "-pu", "-t", self.pane, _FLAG], self._show(_FLAGGED_PANES))
        if others is None or others.strip():
            return
        if saved := self._run(self._window_option(_SAVED_STYLE)):
            style = saved.removesuffix("\n")
            self._run(self._set_window(_STYLE, None if style == _NO_STYLE else style), self._set_window(_SAVED_STYLE))

    def focus(self) -> bool:
        """The client that was used last is switched to the pane's session."""
        commands = [["select-window", "-t", self.pane], ["select-pane", "-t", self.pane]]
        if client := max(self._clients(), default=None):
            commands.append(["switch-client", "-c", client.name, "-t", self.pane])
        return self._run(*commands) is not None

    def is_focused(self) -> bool:
        return any(client.pane == self.pane and client.is_watched for client in self._clients())

    def _flag_window(self) -> list[list[str]] | None:
        """The commands that save the window's style and add ours, unless that is done. None if tmux does not answer."""
        output = self._run(self._show(f"#{{{_STYLE}}}"), self._window_option(_STYLE))
        if output is None:
            return None
        style, _, own_style = output.partition("\n")
        if _FLAGGED_STYLE in style:
            return []
        return [
            self._set_window(_SAVED_STYLE, style if own_style else _NO_STYLE),
            self._set_window(_STYLE, f"{style} {_FLAGGED_STYLE}"),
        ]

    def _clients(self) -> list[_Client]:
        fields = "#{client_activity} #{focus-events} #{pane_id} #{client_flags} #{client_name}"
        clients = []
        for line in (self._run(["list-clients", "-F", fields]) or "").splitlines():
            last_active, reports_focus, pane, flags, name = line.split(" ", 4)
            # With `focus-events` off, which is the default, tmux calls a client focused for ever.
            is_current = reports_focus == "1" or time.time() - int(last_active) < _ATTENTION_SECONDS
            clients.append(_Client(int(last_active), name, pane, is_current and "focused" in flags.split(",")))
        return clients

    def _show(self, template: str) -> list[str]:
        return ["display-message", "-p", "-t", self.pane, template]

    def _window_option(self, name: str) -> list[str]:
        return ["show-options", "-wqv", "-t", self.pane, name]

    def _set_window(self, name: str, value: str | None = None) -> list[str]:
        """A value of None unsets the option."""
        if value is None:
            return ["set-option", "-wu", "-t", self.pane, name]
        return ["set-option", "-w", "-t", self.pane, name, value]

    def _run(self, *commands: list[str]) -> str | None:
        """The output of some commands, given in one call. None if any failed."""
        words = [word for command in commands for word in (*map(_escape, command), ";")][:-1]
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                [self.program, "-u", "-S", self.socket_path, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT,
                check=True,
            ).stdout
        return None
