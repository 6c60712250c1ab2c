"""A real interactive shell on a pty."""

import os
import pty
import select
import subprocess
import termios

import psutil

from tests.support.programs import need
from tests.support.sandbox import eventually

PROMPT = "<ready>"
_RC_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
# Fish draws its prompt again while a line is typed, so its mark comes from an event that fires once.
_SET_PROMPT = {
    "bash": f"PS1='{PROMPT}'",
    "zsh": f"PS1='{PROMPT}'; unsetopt zle",
    "fish": f"function fish_prompt; end; function mark --on-event fish_prompt; echo '{PROMPT}'; end",
}


class Terminal:
    def __init__(self, box, shell, rc="", **variables):
        program = need(shell)
        (box.home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)  # or fish builds them
        rc_file = box.home / _RC_FILES[shell]
        rc_file.parent.mkdir(parents=True, exist_ok=True)
        rc_file.write_text(f"{_SET_PROMPT[shell]}\n{rc}\n")
        self._master, self._slave = pty.openpty()
        termios.tcsetwinsize(self._slave, (24, 500))
        self.name = os.ttyname(self._slave)
        self._process = subprocess.Popen(
            ["setsid", "--ctty", program, "-i"],
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            env=box.variables | {"TERM": "dumb"} | variables,
        )
        self.shell = psutil.Process(self._process.pid)

    def __enter__(self):
        self.type("", until=PROMPT)
        return self

    def __exit__(self, *error):
        if self._process.poll() is None:
            for process in [*self.shell.children(recursive=True), self.shell]:
                process.kill()
        self._process.wait()
        os.close(self._master)
        os.close(self._slave)

    def type(self, keys, until=""):
        """Returns what the terminal showed, once that holds `until`."""
        os.write(self._master, keys.encode())
        screen = bytearray()

        def is_shown():
            while select.select([self._master], [], [], 0)[0]:
                screen.extend(os.read(self._master, 4096))
            return until.encode() in screen

        eventually(is_shown)
        return screen.decode(errors="replace")

    def run(self, line):
        return self.type(f"{line}\n", until=PROMPT)
