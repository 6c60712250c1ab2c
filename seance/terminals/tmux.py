"""One tmux pane, reached through the `tmux` command. All of this works over SSH too."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from seance.events import Screen
from seance.terminals.base import Pane, Selected
from seance.text import clean

OLDEST_VERSION = (3, 2)  # Before it, a message has no `-d` and a client no flags.
_TIMEOUT = 3.0
_STYLE = r"\x1b\[[0-9;:]*m|\x1b\]8;[^\x1b]*\x1b\\|[\x0e\x0f]"  # a colour, a link, or a change of character set
_MESSAGE_MILLISECONDS = 5000
_ATTENTION_SECONDS = 60  # how long a key press shows that the user is there, if the terminal does not report focus
_FLAG = "@seance-monitor"  # a pane option that holds the notice, for the user's own status formats
_SAVED_STYLE = "@seance-monitor-style"  # a window option that holds the window's own style while ours is on
_NO_STYLE = "inherited"
_FLAGGED_PANES = "#{P:#{?#{n:" + _FLAG + "},1,}}"  # a format that is empty unless a pane of the window has a notice
# tmux decides the colour at each redraw, so a pane that is closed takes its flag with it.
_COLOURED = {
    "window-status-style": "OWN #{?" + _FLAGGED_PANES + ",fg=black bg=yellow bold,}",
    "window-status-format": "#{?" + _FLAGGED_PANES + ",#[fg=black bg=yellow bold],}OWN",
}
# A format that names the option to colour. The status line of tmux 3.2 expands no format in a style.
_OPTION_TO_COLOUR = "#{?#{m:3.2*,#{version}},window-status-format,window-status-style}"


class _Client(NamedTuple):
    last_active: int
    name: str
    pane: str
    is_watched: bool


def _escape(word: str) -> str:
    """tmux reads a `;` at the end of a word as the end of the command."""
    return word.removesuffix(";") + r"\;" if word.endswith(";") else word


def _quoted(text: str) -> str:
    """One word of tmux's own syntax, in which nothing is expanded."""
    return "'" + text.replace("'", r"'\''") + "'"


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

    def is_named_by(self, target: str, variables: Mapping[str, str]) -> bool:
        """`display-message` would fall back on the current pane, so `capture-pane` first checks the target."""
        aim, sender = (
            ["-t", target] if target else [],
            {name: variables.get(name, "") for name in ("TMUX", "TMUX_PANE")},
        )
        output = self._run(["capture-pane", "-p", *aim], ["display-message", "-p", *aim, "#{pane_id}"], **sender)
        return (output or "").splitlines()[-1:] == [self.pane]

    def read_screen(self, with_styles: bool = False) -> Screen | None:
        capture = ["capture-pane", "-pe" if with_styles else "-p", "-t", self.pane]
        if (output := self._run(self._show("#{pane_title}"), capture)) is None:
            return None
        title, _, text = output.partition("\n")
        return Screen(re.sub(_STYLE, "", text), title, styled=text) if with_styles else Screen(text, title)

    def obstacle_to_typing(self, tty: str) -> str:
        fields = "#{pane_tty} #{pane_in_mode} #{pane_synchronized} #{pane_input_off}"
        match (self._run(self._show(fields)) or "").split():
            case [own, "0", "0", "0"] if own == tty:
                return ""
            case [own, _, "1", _] if own == tty:
                return "Its tmux window has synchronize-panes on, so a key would go to every pane."
            case [own, *_] if own == tty:
                return "Its pane is in copy mode, or has its input turned off."
            case [_, _, _, _]:
                return "It runs in a terminal of its own inside its pane."
        return "Its pane is closed, or tmux is silent."

    def press(self, key: str) -> None:
        self._run(["send-keys", "-t", self.pane, "BSpace" if key == "backspace" else key])

    def type(self, text: str) -> None:
        """Every user can read a process's arguments, so the text goes in on stdin."""
        self._run(["source-file", "-"], stdin=f"send-keys -t {_quoted(self.pane)} -l -- {_quoted(text)}\n")

    def notify(self, title: str, body: str) -> bool:
        """Flag the pane's window in the status line, and show a message on every attached client."""
        # The status line reads `#[` as the start of a style, even in an option's value.
        message = clean(f"{title}: {body}" if body else title, 300).replace("#[", "# [")
        if (flag_window := self._flag_window()) is None:
            return False
        # Every user can read a process's arguments, so the text goes in on stdin.
        script = f"set-option -p -t {_quoted(self.pane)} {_FLAG} {_quoted(message)}\n"
        if self._run(*flag_window, ["source-file", "-"], stdin=script) is None:
            return False
        # A message is a format, in which `#(...)` runs a command. The value of an option that it names stays text.
        self._display(f"#{{{_FLAG}}}")
        return True

    def announce(self, message: str) -> None:
        """Show a message that holds nothing private, and leave no flag."""
        self._display(message.replace("#", "##").replace("%", "%%"))

    def withdraw(self) -> None:
        """The window keeps its flag while another of its panes has a notice."""
        unset = ["set-option", "-pu", "-t", self.pane, _FLAG]
        output = self._run(unset, self._show(_OPTION_TO_COLOUR), self._show(_FLAGGED_PANES))
        option, _, others = (output or "").strip().partition("\n")
        if option and not others and (saved := self._run(self._window_option(_SAVED_STYLE))):
            style = saved.removesuffix("\n")
            self._run(self._set_window(option, None if style == _NO_STYLE else style), self._set_window(_SAVED_STYLE))

    def focus(self) -> Selected | None:
        """The client that was used last is switched to the pane's session."""
        commands = [["select-window", "-t", self.pane], ["select-pane", "-t", self.pane]]
        if client := max(self._clients(), default=None):
            commands.append(["switch-client", "-c", client.name, "-t", self.pane])
        if self._run(*commands) is None:
            return None
        if client:
            return Selected()
        attach = shlex.join(["tmux", "-S", self.socket_path, "attach", "-t", self.pane])
        return Selected(f"No terminal is attached to that tmux. Run: {attach}", has_terminal=False)

    def is_focused(self) -> bool:
        return any(client.pane == self.pane and client.is_watched for client in self._clients())

    def _display(self, notice: str) -> None:
        show, clients = ["display-message", "-d", str(_MESSAGE_MILLISECONDS), "-t", self.pane], self._clients()
        if clients and self._run(*([*show, "-c", client.name, notice] for client in clients)) is None:
            # tmux 3.2 refuses `-c`. It uses the latest client of the session that the command seems to come from.
            for pane in {client.pane for client in clients}:
                self._run([*show, notice], TMUX_PANE=pane)

    def _flag_window(self) -> list[list[str]] | None:
        """The commands that save the window's style and add ours, unless that is done. None if tmux does not answer."""
        option = (self._run(self._show(_OPTION_TO_COLOUR)) or "").strip()
        output = self._run(self._show(f"#{{{option}}}"), self._window_option(option)) if option in _COLOURED else None
        if output is None:
            return None
        style, _, own_style = output.partition("\n")
        if _FLAGGED_PANES in style:
            return []
        return [
            self._set_window(_SAVED_STYLE, style if own_style else _NO_STYLE),
            self._set_window(option, _COLOURED[option].replace("OWN", style)),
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

    def _run(self, *commands: list[str], stdin: str = "", **variables: str) -> str | None:
        """The output of some commands, given in one call. None if any failed."""
        words = [word for command in commands for word in (*map(_escape, command), ";")][:-1]
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                [self.program, "-u", "-S", self.socket_path, *words],
                input=stdin,
                env=os.environ | variables,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT,
                check=True,
            ).stdout
        return None
