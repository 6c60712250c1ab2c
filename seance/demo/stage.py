"""Running the demo in a temporary home."""

import json
import os
import shlex
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from seance.demo.stand_in import StandIn
from seance.errors import UserError
from seance.settings import Settings
from seance.setup.resources import own_command
from seance.setup.wrapping import write_wrappers

_TIME_LIMIT = 22.0
_LOSES_WORK = "site"  # the project of the last scene

_COMMITTED = {"Makefile": "tidy:\n\t@git checkout -- . && git clean -fdq\n", "menu.py": 'PAGES = ["home"]\n'}
_UNCOMMITTED = {"NOTES.md": "Two hours of design notes\n", "menu.py": 'PAGES = ["home", "pricing"]\n'}


def set_stage(stack: ExitStack) -> tuple[Path, StandIn, dict[str, str]]:
    """A temporary home, a stand-in for Séance, and the least environment that our programs need there."""
    folder = tempfile.TemporaryDirectory(prefix="seance-demo-", dir="/tmp", ignore_cleanup_errors=True)
    home = Path(stack.enter_context(folder))  # $TMPDIR may be too long for a socket's path.
    variables = {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}
    variables |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return home, stack.enter_context(StandIn(str(home / "seance.sock"))), variables


def play(show: Callable[[StandIn, list[str]], None]) -> list[str]:
    """`show` is called at each change, with each workspace's project by its id. Returns the last scene's lines."""
    bash, git = shutil.which("bash"), shutil.which("git")
    if not bash:
        raise UserError("The demo needs bash.")
    with ExitStack() as stack:
        home, seance, variables = set_stage(stack)
        (programs := home / "programs").mkdir()
        (programs / "bash").symlink_to(bash)
        if git:
            (programs / "git").symlink_to(git)
        write_wrappers(str(home / "wrappers"), Settings())
        variables |= {"PATH": str(programs), "SEANCE_SOCKET_PATH": seance.path}

        def start(command: list[str], cwd: Path, **pane: str) -> subprocess.Popen[bytes]:
            silent = subprocess.DEVNULL
            process = subprocess.Popen(
                command, cwd=cwd, env=variables | pane, stdin=silent, stdout=silent, stderr=silent, process_group=0
            )
            stack.callback(_stop, process)
            return process

        start([*own_command(), "serve"], home)
        agents, projects = [], []
        for number, script in enumerate(sorted(Path(__file__).parent.glob("*.jsonl"))):
            projects.append(json.loads(script.read_text().partition("\n")[0])["project"])
            (folder := home / projects[-1]).mkdir()
            if folder.name == _LOSES_WORK:
                if not git:
                    continue
                make_checkout(folder, variables)
            player = shlex.join([sys.executable, "-E", "-P", "-m", "seance.demo.player", str(script)])
            (programs / script.stem).write_text(f"#!/bin/sh\n{player}\nexit\n")  # The shell stays, to bear the name.
            (programs / script.stem).chmod(0o755)
            wrapper = home / "wrappers" / script.stem
            program = str(wrapper if wrapper.exists() else programs / script.stem)
            agents.append(start([program], folder, SEANCE_WORKSPACE_ID=str(number), SEANCE_SURFACE_ID=str(number)))
        give_up, shown = time.monotonic() + _TIME_LIMIT, -1
        while time.monotonic() < give_up:
            with seance.changed:
                if (
                    len(seance.requests) == shown
                    and not seance.pills
                    and all(agent.poll() is not None for agent in agents)
                ):
                    break
                if len(seance.requests) != shown:
                    shown = len(seance.requests)
                    show(seance, projects)
                seance.changed.wait(0.1)
        if not seance.sent("workspace.set_status"):
            raise UserError(
                "No monitor reported. The demo needs Linux 5.3 or later, and a /tmp that allows programs to run."
            )
        return undo_the_loss(home / _LOSES_WORK, variables) if git else ["", "Install git to see `undo` too."]


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
    process.wait()


def make_checkout(folder: Path, variables: dict[str, str]) -> None:
    _write(folder, _COMMITTED)
    for words in (["init"], ["add", "."], ["-c", "user.name=Demo", "-c", "user.email=", "commit", "-mStart"]):
        subprocess.run(["git", *words], cwd=folder, env=variables, capture_output=True, check=True)
    _write(folder, _UNCOMMITTED)


def undo_the_loss(folder: Path, variables: dict[str, str]) -> list[str]:
    """The last scene, as terminal lines: `make tidy` has wiped uncommitted work, and `undo` brings it back."""
    lines = []
    for words in (["changes"], ["undo", "--yes"]):
        done = subprocess.run([*own_command(), *words], cwd=folder, env=variables, capture_output=True, text=True)
        lines += ["", f"~/{folder.name} $ seance-monitor {' '.join(words)}", *(done.stdout + done.stderr).splitlines()]
    return lines


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text)
