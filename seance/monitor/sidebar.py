"""An agent's pill: set through `seance ctl <agent>-hook` where that exists, and through the socket otherwise."""

import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from seance.events import READ_FILE, RUN_COMMAND, STR_REPLACE, WRITE_FILE, State, Step
from seance.linux.pidfds import pidfd_open
from seance.terminals.seance import Pane
from seance.text import clean

# `ctl` cuts at these many bytes, and loses the update if the cut falls inside a character.
_COMMAND_BYTES, _MESSAGE_BYTES, _SUMMARY_BYTES = 30, 180, 200
_CTL_TIMEOUT = 3.0
_HOOK_TOOLS = {STR_REPLACE: "Edit", WRITE_FILE: "Write", READ_FILE: "Read"}
_BUSY, _QUIET = 10, 5


class Pill(NamedTuple):
    pane: Pane
    agent: str
    name: str
    suffix: str = ""  # for a second launch in one pane, which the hooks cannot tell from the first

    @property
    def key(self) -> str:
        return f"{self.agent}-{self.pane.surface}{self.suffix}"

    def set(self, value: str) -> None:
        self.pane.set_pill(self.key, value, _QUIET if value == State.IDLE else _BUSY, self.name)


class Sidebar:
    """Each method blocks until Séance has answered or timed out."""

    def __init__(self, pill: Pill, session_id: str, try_hook: bool) -> None:
        self._pill, self._session_id = pill, session_id
        self._program = shutil.which("seance") if try_hook else None
        self._in_flight: subprocess.Popen[bytes] | None = None

    @property
    def has_hook(self) -> bool:
        return self._program is not None

    def start(self, cwd: str) -> None:
        if not self._hook("session-start", session_id=self._session_id, cwd=clean(cwd, 1024)):
            self._program = None  # upstream Séance has no such hook
        self.idle()

    def idle(self) -> None:
        if not self._hook("interrupt"):
            self._pill.set(State.IDLE)

    def running(self, after_tool: bool) -> None:
        if not (self._hook("post-tool-use") if after_tool else self._hook("prompt-submit", status=State.RUNNING)):
            self._pill.set(State.RUNNING)

    def using(self, step: Step, description: str) -> None:
        if step.tool == RUN_COMMAND:
            name, details = "Bash", {"command": clean(step.command, _COMMAND_BYTES)}
        elif step.tool in _HOOK_TOOLS and step.path:
            name, details = _HOOK_TOOLS[step.tool], {"file_path": clean(os.path.basename(step.path), _COMMAND_BYTES)}
        else:
            name, details = clean(description, _COMMAND_BYTES), {}
        if not self._hook("pre-tool-use", tool_name=name, tool_input=details):
            self._pill.set(clean(description, len("Running ") + _COMMAND_BYTES))

    def needs_input(self, message: str, is_approval: bool) -> None:
        message = clean(message, _MESSAGE_BYTES)
        if not self._hook("notification", notification_type="permission" if is_approval else "input", message=message):
            self._pill.pane.notify(self._pill.name, f"{'Permission' if is_approval else 'Waiting'}: {message}")
            self._pill.set(State.NEEDS_INPUT)

    def completed(self, cwd: str, message: str) -> None:
        message = clean(message, _SUMMARY_BYTES)
        if not self._hook("stop", cwd=clean(cwd, 1024), last_assistant_message=message):
            self._pill.pane.notify(f"Completed in {os.path.basename(cwd)}", message)
            self._pill.set(State.IDLE)

    def failed(self, cwd: str, message: str) -> None:
        """`stop` would call this "Completed"."""
        self.idle()
        title = f"{self._pill.name} failed in {os.path.basename(cwd)}"
        self._pill.pane.notify(title, clean(message, _SUMMARY_BYTES) or "The turn ended with an error.")

    def end(self) -> None:
        if not self._hook("session-end", session_id=self._session_id):
            self._pill.pane.clear_pill(self._pill.key)

    def abandon(self) -> None:
        """Safe from another thread: stop waiting for `ctl`, and use it no more."""
        self._program = None
        if hook := self._in_flight:
            hook.kill()

    def _hook(self, event: str, **payload: object) -> bool:
        """False if the update certainly was not made. After a time-out it may have been, so it is not repeated."""
        if not (program := self._program):
            return False
        # The payload fits in the pipe, so it is written and closed before `ctl` starts.
        reader, writer = os.pipe()
        os.write(writer, json.dumps(payload, ensure_ascii=False).encode())
        os.close(writer)
        command, silent = [program, "ctl", f"{self._pill.agent}-hook", event], subprocess.DEVNULL
        try:
            with open(reader, "rb") as pipe:
                self._in_flight = hook = subprocess.Popen(command, stdin=pipe, stdout=silent, stderr=silent)
        except OSError:
            return False
        # `Popen.wait` with a time-out polls. A pidfd wakes us the moment that `ctl` is done.
        with suppress(OSError), open(pidfd_open(hook.pid), "rb", buffering=0) as exited:
            select.select([exited], [], [], _CTL_TIMEOUT)
        hook.kill()
        return hook.wait() in (0, -signal.SIGKILL)
