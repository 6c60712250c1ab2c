"""One tmux pane, reached through the `tmux` command. All of this works over SSH too."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from seance.events import Screen
from seance.terminals.base import Pane
from seance.text import clean

_TIMEOUT = 2.0
_MESSAGE_MILLISECONDS = 5000
_FLAG = "@seance-monitor"  # a pane option that holds the notice, for the user's own status formats
_SAVED_STYLE = "@seance-monitor-style"  # a window option that holds the window's own style while ours is on
_STYLE, _FLAGGED_STYLE = "window-status-style", "fg=black,bg=yellow,bold"
_NO_STYLE = "inherited"


class _Client(NamedTuple):
    last_active: int
    name: str
    pane: str
    has_focus: bool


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
        # tmux reads a message as a format, in which `#(...)` runs a command, and a last `;` as a separator.
        message = clean(f"{title}: {body}" if body else title, 300).replace("#", "\uff03").replace("%", "%%") + " "
        if (styles := self._run(self._window_option(_SAVED_STYLE), self._window_option(_STYLE))) is None:
            return False
        commands = [["set-option", "-p", "-t", self.pane, _FLAG, message]]
        if _SAVED_STYLE not in styles:
            own_style = styles.partition(" ")[2].strip().strip('"') or _NO_STYLE
            commands += [self._set_window(_SAVED_STYLE, own_style), self._set_window(_STYLE, _FLAGGED_STYLE)]
        # Before tmux 3.4, `-c` is not honoured unless the client is also the target.
        show = ["display-message", "-d", str(_MESSAGE_MILLISECONDS)]
        commands += [[*show, "-c", client.name, "--", message] for client in self._clients()]
        return self._run(*commands) is not None

    def withdraw(self) -> None:
        """The window keeps its flag while another of its panes has a notice."""
        unset = ["set-option", "-pu", "-t", self.pane, _FLAG]
        others = self._run(unset, ["list-panes", "-t", self.pane, "-F", f"#{{{_FLAG}}}"])
        if others is None or others.strip():
            return
        if style := (self._run(self._show(f"#{{{_SAVED_STYLE}}}")) or "").strip():
            self._run(self._set_window(_STYLE, None if style == _NO_STYLE else style), self._set_window(_SAVED_STYLE))

    def focus(self) -> bool:
        """The client that was used last is switched to the pane's session."""
        commands = [["select-window", "-t", self.pane], ["select-pane", "-t", self.pane]]
        if client := max(self._clients(), default=None):
            commands.append(["switch-client", "-c", client.name, "-t", self.pane])
        return self._run(*commands) is not None

    def is_focused(self) -> bool:
        return any(client.pane == self.pane and client.has_focus for client in self._clients())

    def _clients(self) -> list[_Client]:
        fields = "#{client_activity} #{pane_id} #{client_flags} #{client_name}"
        rows = (line.split(" ", 3) for line in (self._run(["list-clients", "-F", fields]) or "").splitlines())
        return [_Client(int(active), name, pane, "focused" in flags.split(",")) for active, pane, flags, name in rows]

    def _show(self, template: str) -> list[str]:
        return ["display-message", "-p", "-t", self.pane, template]

    def _window_option(self, name: str) -> list[str]:
        return ["show-options", "-wq", "-t", self.pane, name]

    def _set_window(self, name: str, value: str | None = None) -> list[str]:
        """A value of None unsets the option."""
        return ["set-option", "-wu" if value is None else "-w", "-t", self.pane, name, *filter(None, [value])]

    def _run(self, *commands: list[str]) -> str | None:
        """The output of some commands, given in one call. None if any failed."""
        words = [word for command in commands for word in (*command, ";")][:-1]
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
