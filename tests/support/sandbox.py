"""A home, a project and real processes in them. The benchmarks use this too."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from seance.demo.stand_in import StandIn
from seance.linux.birth import FILE_CLOCK_LAG
from seance.linux.processes import read_process
from tests.support.forking import TIMEOUT
from tests.support.opencode import save_rows

REPO = Path(__file__).parents[2]
SHARED = REPO.parent / "shared"
COMMAND = [sys.executable, "-E", "-P", "-m", "seance"]
# Without these capabilities, file modes bind root too.
AS_ORDINARY_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
_SUPPORT = Path(__file__).parent
_PATIENTLY = """
from seance.indexer import live_loop
from seance.live import overview
live_loop.FACTS_AWAITED = overview._LOOK_AWAITED = 20
import seance.__main__
"""


def eventually(condition, timeout=20):
    """Wait until `condition` returns something true, and return that."""
    give_up = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.005)
    return result


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.name == "opencode.db":
        return save_rows(path, *records)
    with path.open("a") as log:
        log.write("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    return path


def held_by(pid):
    """What a process has open. A descriptor may close while they are listed."""
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    return held


def start_ticks(pid):
    return str(read_process(pid).start_ticks)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Running:
    """A process whose output is gathered as it comes."""

    def __init__(self, process):
        self.process, self.pid, self.out, self.err = process, process.pid, [], []
        self._readers = [
            threading.Thread(target=self._gather, args=pair, daemon=True)
            for pair in ((process.stdout, self.out), (process.stderr, self.err))
        ]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _gather(stream, lines):
        with stream:
            lines.extend(stream)

    def wait_for(self, text):
        return eventually(lambda: next((line for line in [*self.out, *self.err] if text in line), None))

    def json(self, kind=None):
        return [event for event in map(json.loads, list(self.out)) if kind in (None, event.get("type"))]

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()

    def wait(self):
        code = self.process.wait(20)
        for reader in self._readers:
            reader.join(20)
        return code


class Agent(Running):
    """The scripted agent in `fake_agent.py`. Each order is acknowledged before the next."""

    def order(self, *order):
        answered = len(self.out)
        self.process.stdin.write(json.dumps(order) + "\n")
        self.process.stdin.flush()
        eventually(lambda: len(self.out) > answered)
        return json.loads(self.out[-1])

    def log(self, path, *records, hold=True):
        return self.order("log", str(path), records, hold)

    def quit(self):
        self.process.stdin.close()
        return self.wait()


class Sandbox:
    def __init__(self, root, fork_server=None):
        self.root, self.home, self.bin = root, root / "home", root / "bin"
        self.project = self.home / "shop"
        for folder in (self.project, self.bin, root / "run"):
            folder.mkdir(parents=True)
        self.variables = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(root / "run"),
        }
        self.state = self.home / ".local/state/seance-monitor"
        self.socket = str(root / "seance.sock")
        self._stack, self._fork_server, self._usual_variables = ExitStack(), fork_server, dict(self.variables)

    def close(self):
        self._stack.close()

    def run(self, *arguments, code=0, afresh=False, **variables):
        """Python starts `afresh` on request, and whenever a variable is unusual, as it may be read on import."""
        words, options = list(map(str, arguments)), {"env": self.variables | variables, "cwd": self.project}
        is_usual = options["env"] == self._usual_variables and threading.current_thread() is threading.main_thread()
        if self._fork_server and is_usual and not afresh:
            done = self._fork_server.run(words, **options)
        else:
            done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=TIMEOUT, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.splitlines()]

    def scan(self, *arguments, **options):
        return self.lines("watch", "--once", *arguments, **options)

    def start(self, *arguments, **variables):
        return self.spawn([*COMMAND, *map(str, arguments)], **variables)

    def start_forked(self, *arguments):
        """This is quicker than `start`, but the process has no input, and /proc does not show its arguments."""
        if not self._fork_server or self.variables != self._usual_variables:
            return self.start(*arguments)
        process = self._fork_server.start(list(map(str, arguments)), self.variables, self.project)
        self._stack.callback(self._end, process)
        return Running(process)

    def serve(self, **variables):
        service = self.start("serve", **variables)
        service.wait_for("Watching")
        return service

    def serve_patiently(self):
        """A service that waits for a snapshot or a screen, however busy the machine is."""
        service = self.spawn([*COMMAND[:-2], "-c", _PATIENTLY, "serve"])
        service.wait_for("Watching")
        return service

    def spawn(self, command, kind=Running, cwd=None, **variables):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command,
            env=self.variables | variables,
            cwd=cwd or self.project,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
            process_group=0,
        )
        self._stack.callback(self._end, process)
        return kind(process)

    @staticmethod
    def _end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        if process.stdin:
            with suppress(OSError):
                process.stdin.close()
        process.wait()

    def configure(self, text):
        path = self.home / ".config/seance-monitor/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def script(self, name, body, folder=None):
        path = (folder or self.bin) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/bash\n{body}\n")
        path.chmod(0o755)
        return path

    def start_seance(self):
        return self._stack.enter_context(StandIn(self.socket))

    def install_ctl(self, build="fork"):
        """Put a stand-in `seance` on PATH. Returns a function that lists the hook events that it was given."""
        calls = self.root / "ctl-calls"
        calls.touch()
        self.script("seance", f'echo "$3" >>{calls}\nexec {sys.executable} -I -S {_SUPPORT}/fake_ctl.py {build} "$@"')
        return lambda: calls.read_text().split()

    def pane(self, surface=7):
        return {"SEANCE_SOCKET_PATH": self.socket, "SEANCE_WORKSPACE_ID": "3", "SEANCE_SURFACE_ID": str(surface)}

    def install_agent(self, name):
        if not (self.bin / name).exists():
            self.script(name, f'exec -a {name} {shlex.quote(sys.executable)} -I -S {_SUPPORT}/fake_agent.py "$@"')
        return self.bin / name

    def launch(self, name, *arguments, surface=7, wrapped=True, **options):
        """Start a scripted agent, and wait until it takes orders."""
        program = self.install_agent(name)
        command = [REPO / "wrappers" / name if wrapped else program, *arguments]
        agent = self.spawn(command, Agent, **(self.pane(surface) if surface else {}) | options)
        agent.writer, ready = agent.order("pid"), time.time()
        # Its log must be clearly newer than it is, or the fixtures' old dates make the turn an earlier launch's.
        eventually(lambda: time.time() > ready + 2 * FILE_CLOCK_LAG)
        return agent

    def launch_claude(self, log, **extra):
        """A scripted Claude Code, with the status file that ties its process to `log`."""
        agent = self.launch("claude", wrapped=False)
        report = {"pid": agent.pid, "sessionId": log.session, "cwd": log.cwd, "procStart": start_ticks(agent.pid)}
        append(self.home / f".claude/sessions/{agent.pid}.json", report | extra)
        return agent

    def quit_wrapped(self, agent):
        """End an agent, and wait until its monitor has said all that it will."""
        monitor = self.monitor_of(agent)
        agent.quit()
        eventually(lambda: is_gone(monitor))

    def monitor_of(self, agent):
        """The monitor that was started for one of our agents."""

        def find():
            for process in psutil.process_iter(["cmdline"]):
                words = process.info["cmdline"] or []
                if "seance.monitor" in words and str(agent.pid) in words:
                    return process
            return None

        return eventually(find)
