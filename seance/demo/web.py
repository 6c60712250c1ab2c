"""`make demo-web`: the real server in a temporary home, where scripted agents have been at work all morning."""

import json
import os
import pty
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, cycle
from pathlib import Path

from seance.demo.morning import Claude, Script, write_morning
from seance.demo.stage import set_stage
from seance.demo.stand_in import StandIn
from seance.sessions.past import Phase
from seance.setup.resources import own_command
from seance.store import Store
from seance.store.live import LivePhase, keep_phase
from seance.web.browser import opened_in_browser

_PAUSE = 6.0

_RULE, _DASHES, _MARK = "─" * 80, "╌" * 80, "\u276f"


class ScriptedPane:
    """The pane of a scripted Claude Code, so that its card can really be answered."""

    def __init__(self, agent: Claude, home: Path, pid: int) -> None:
        self._agent, self._pid, self._typed = agent, pid, ""
        self._status_file = home / f".claude/sessions/{pid}.json"
        self._status_file.parent.mkdir(exist_ok=True)
        self._report()

    @property
    def screen(self) -> str:
        if self._agent.status != "waiting":
            return f"{_RULE}\n{_MARK} {self._typed}\n{_RULE}\n"
        question = f" Do you want to proceed?\n {_MARK} 1. Yes\n   2. No, and tell Claude what to do differently (esc)"
        return f"{_RULE}\n Bash command\n{_DASHES}\n {self._agent.awaited}\n{_DASHES}\n{question}\n"

    def take(self, key: str = "", text: str = "", **_: object) -> None:
        """The arguments are those of Séance's calls that send input."""
        agent = self._agent.at(0)
        if key == "1":
            agent.result("Done.").finish("That is done.")
        elif key == "escape":
            agent.result("The user doesn't want to proceed with this tool use.", is_error=True)
            agent.finish("I have left that alone.")
        elif key == "enter":
            agent.prompt(self._typed).finish("Understood.")
        self._typed = text
        self._report()

    def _report(self) -> None:
        agent = self._agent
        place = {"pid": self._pid, "sessionId": agent.session_id, "cwd": str(agent.folder)}
        status = {"status": agent.status, "statusUpdatedAt": int(agent.time * 1000)}
        self._status_file.write_text(json.dumps(place | status))


@contextmanager
def staged() -> Iterator[tuple[str, Path, list[Script]]]:
    """Yields the server's address, the temporary home, and the agents."""
    with ExitStack() as stack:
        home, seance, variables = set_stage(stack)
        agents, panes = write_morning(home), {}
        time.sleep(0.1)  # A log that is no older than its process is taken to have no past.
        for surface, agent in enumerate(agents, 1):
            pane = {"SEANCE_SOCKET_PATH": seance.path, "SEANCE_WORKSPACE_ID": "1", "SEANCE_SURFACE_ID": str(surface)}
            pid = _start_agent(stack, agent, variables | pane)
            if isinstance(agent, Claude):
                panes[surface] = ScriptedPane(agent, home, pid)
        _store_waits(home, agents)
        threading.Thread(target=_play_panes, args=(seance, panes), daemon=True).start()
        command = [*own_command(), "web", "--port", "0", "--no-browser"]
        server = stack.enter_context(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        assert server.stdout
        if not (address := server.stdout.readline().strip()):
            raise SystemExit("The server did not start.")
        yield address, home, agents


def _store_waits(home: Path, agents: list[Script]) -> None:
    """Store what a service would have seen. The timeline counts no other wait from before a process began."""
    (folder := home / ".local/state/seance-monitor").mkdir(0o700, parents=True)
    (path := folder / "alerts.db").touch(0o600)
    with Store(str(path)) as store:
        for agent in (agent for agent in agents if agent.waits_since):
            whose, now = (agent.client, agent.session_id, str(agent.folder)), time.time()
            keep_phase(store, LivePhase(*whose, 0, Phase.WAITING, agent.waits_since, seen=now, ended=now))


def _start_agent(stack: ExitStack, agent: Script, variables: dict[str, str]) -> int:
    """An agent's process has only to bear the client's name, hold its log open and own a terminal."""
    terminal, inside = pty.openpty()
    with agent.log.open("a") as log:
        process = subprocess.Popen(
            [shutil.which("bash") or "bash", "-c", 'exec -a "$0" "$BASH" <"$1"', agent.program, os.ttyname(inside)],
            cwd=agent.folder,
            env=variables,
            stdout=log,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    stack.enter_context(process)
    stack.callback(os.close, inside)
    stack.callback(os.close, terminal)
    return process.pid


def _play_panes(seance: StandIn, panes: dict[int, ScriptedPane]) -> None:
    for seen in count():
        seance.screens.update({surface: pane.screen for surface, pane in panes.items()})
        with seance.changed:
            while len(seance.requests) <= seen:
                seance.changed.wait()
        if (request := seance.requests[seen])["method"].startswith("surface.send_"):
            panes[request["params"]["surface_id"]].take(**request["params"])


def _keep_working(agent: Claude) -> None:
    for command in cycle(["ruff check ci", "git diff --stat", "ccache --show-stats", "make -j8 build"]):
        time.sleep(_PAUSE)
        agent.at(0).result("Done.").call("Bash", command=command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), staged() as (address, _, agents):
        print(address, "The agents are scripted and Séance is a stand-in. The server is real.", sep="\n", flush=True)
        # The server's own home is the temporary one, in which a browser would not find its profile.
        with opened_in_browser(address, print):
            _keep_working(next(agent for agent in agents if isinstance(agent, Claude) and agent.status == "busy"))


if __name__ == "__main__":
    main()
