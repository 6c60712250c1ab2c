"""A real tmux server on its own socket, and clients that are attached to it on ptys."""

import os
import pty
import subprocess
import termios
import threading
from contextlib import ExitStack, suppress

from seance.terminals.tmux import TmuxPane
from tests.support.programs import need
from tests.support.sandbox import eventually


class Client:
    """A user's terminal. `output` gathers all that tmux draws on it."""

    def __init__(self, command, variables):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 200))
        self.name, self.output = os.ttyname(slave), bytearray()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, env=variables | {"TERM": "xterm"}
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._gather, daemon=True)
        self._reader.start()

    def _gather(self):
        with suppress(OSError):  # A pty reports its end as an error.
            while chunk := os.read(self._master, 4096):
                self.output.extend(chunk)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def wait_for(self, text):
        eventually(lambda: text.encode() in self.output)

    def close(self):
        self._process.kill()
        self._process.wait()
        self._reader.join(20)
        os.close(self._master)


class Tmux:
    """The server starts with the first session, and reads no configuration."""

    def __init__(self, box):
        self._program = need("tmux")
        self._variables, self._clients = box.variables, ExitStack()
        self.socket = str(box.root / "tmux.sock")
        self._command = [self._program, "-u", "-f", "/dev/null", "-S", self.socket]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        subprocess.run([*self._command, "kill-server"], capture_output=True)
        self._clients.close()

    def run(self, *words):
        done = subprocess.run([*self._command, *words], env=self._variables, capture_output=True, text=True, timeout=20)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def show(self, pane, template):
        return self.run("display-message", "-p", "-t", pane.name, template)

    def new_session(self, command="cat"):
        return self._new_pane("new-session", command)

    def new_window(self, beside, command="cat"):
        return self._new_pane("new-window", command, "-t", self.show(beside, "#{session_id}:"))

    def split(self, pane, command="cat"):
        return self._new_pane("split-window", command, "-t", pane.name)

    def _new_pane(self, verb, command, *options):
        return TmuxPane(self.socket, self.run(verb, "-dP", "-F", "#{pane_id}", *options, command), self._program)

    def variables(self, pane):
        """What a process needs in its environment to count as running in `pane`."""
        return {"TMUX": self.show(pane, "#{socket_path},#{pid},0"), "TMUX_PANE": pane.name}

    def attach(self, pane):
        client = Client([*self._command, "attach-session", "-t", pane.name], self._variables)
        self._clients.callback(client.close)
        eventually(lambda: self.pane_shown_on(client))
        return client

    def pane_shown_on(self, client):
        rows = self.run("list-clients", "-F", "#{client_name} #{pane_id}").splitlines()
        return dict(map(str.split, rows)).get(client.name)
