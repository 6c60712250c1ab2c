"""The user's side of a situation: typing into a tmux pane, and asking the product."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from model import Run

PRODUCT = [sys.executable, "-I", "-m", "seance"]


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 0, f"{command} exited with {done.returncode}: {done.stderr}"
    return done.stdout.strip()


def tmux(*words):
    return output("tmux", *words)


def until(read, is_right=bool, timeout=30):
    """Wait until `read` returns something right, and return that."""
    give_up = time.monotonic() + timeout
    while not is_right(value := read()):
        assert time.monotonic() < give_up, f"After {timeout} s there was still: {value}"
        time.sleep(0.1)
    return value


class Agent:
    """A real client that is started from a shell, in a tmux session of its own."""

    def __init__(self, client, project, model, variables):
        self.client, self.project, self.model, self.variables = client, project, model, variables
        options = [f"-e{name}={value}" for name, value in variables.items()]
        self.pane = tmux("new-session", "-dPF#{pane_id}", "-x120", "-y40", f"-c{project}", *options, "bash --norc")

    def launch(self, command):
        tmux("send-keys", "-t", self.pane, command, "Enter")

    def trust_hooks(self):
        if self.client.hook_review:
            self.wait_for_screen(self.client.hook_review)
            time.sleep(1)  # Codex ignores keys that come as the dialog opens.
            self.press("Down")
            self.press("Enter")

    def screen(self):
        return tmux("capture-pane", "-p", "-t", self.pane)

    def wait_for_screen(self, pattern):
        until(self.screen, re.compile(pattern).search)

    def press(self, key):
        tmux("send-keys", "-t", self.pane, key)

    def start_turn(self, prompt="Please do the chore"):
        self.wait_for_screen(self.client.ready)
        self.enter(prompt)
        until(self.model.is_asked)

    def enter(self, text):
        tmux("send-keys", "-t", self.pane, "-l", text)
        self.wait_for_screen(text)
        time.sleep(1)  # The clients take an Enter that follows the text at once for part of a paste.
        self.press("Enter")

    def run(self, command):
        """Have the model call for a command, and wait until it is told what came of that."""
        self.model.reply(Run(command))
        until(self.model.is_asked)

    def processes(self):
        shell = psutil.Process(int(tmux("display-message", "-p", "-t", self.pane, "#{pane_pid}")))
        return shell.children(recursive=True)

    def kill(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self):
        print(self.screen())  # pytest shows this if the test has failed.
        self.kill()
        tmux("kill-session", "-t", self.pane)

    def rows(self, *flags):
        rows = json.loads(output(*PRODUCT, "status", "--json", *flags))
        return [row for row in rows if row["cwd"] == str(self.project)]

    def alerts(self):
        lines = output(*PRODUCT, "alerts", "--json", "--all", "--project", self.project).splitlines()
        return list(map(json.loads, lines))

    def expect(self, *flags, **fields):
        """Wait until `status` has just one row for this project, with these fields. Returns the row."""

        def agrees(rows):
            return len(rows) == 1 and fields.items() <= rows[0].items()

        return until(lambda: self.rows(*flags), agrees, timeout=10)[0]

    def start_wait(self, seconds=30):
        return subprocess.Popen([*PRODUCT, "wait", self.project.name, "--timeout", str(seconds)])
