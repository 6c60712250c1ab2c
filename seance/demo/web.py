"""`make demo-web`: the real server in a temporary home, where scripted agents have been at work all morning."""

import json
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path

from seance.demo.morning import Claude, Script, write_morning
from seance.demo.stage import set_stage
from seance.setup.resources import own_command
from seance.web.browser import opened_in_browser

_PAUSE = 6.0


@contextmanager
def staged() -> Iterator[tuple[str, Path, list[Script]]]:
    """Yields the server's address, the temporary home, and the agents."""
    with ExitStack() as stack:
        home, seance, variables = set_stage(stack)
        agents = write_morning(home)
        time.sleep(0.1)  # A log that is no older than its process is taken to have no past.
        for surface, agent in enumerate(agents, 1):
            pane = {"SEANCE_SOCKET_PATH": seance.path, "SEANCE_WORKSPACE_ID": "1", "SEANCE_SURFACE_ID": str(surface)}
            _start_agent(stack, agent, variables | pane)
        command = [*own_command(), "web", "--port", "0", "--no-browser"]
        server = stack.enter_context(subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        assert server.stdout
        if not (address := server.stdout.readline().strip()):
            raise SystemExit("The server did not start.")
        yield address, home, agents


def _start_agent(stack: ExitStack, agent: Script, variables: dict[str, str]) -> None:
    """An agent's process has only to bear the client's name and hold its log open, until its input closes."""
    with agent.log.open("a") as log:
        process = subprocess.Popen(
            [agent.program],
            executable=shutil.which("bash"),
            cwd=agent.folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=log,
            process_group=0,
        )
    stack.enter_context(process)
    if agent.status:
        report = Path(variables["HOME"], f".claude/sessions/{process.pid}.json")
        report.parent.mkdir(exist_ok=True)
        place = {"pid": process.pid, "sessionId": agent.session_id, "cwd": str(agent.folder)}
        report.write_text(json.dumps(place | {"status": agent.status, "statusUpdatedAt": int(agent.time * 1000)}))


def _keep_working(agent: Claude) -> None:
    for command in cycle(["ruff check ci", "git diff --stat", "ccache --show-stats", "make -j8 build"]):
        time.sleep(_PAUSE)
        agent.at(0).result("Done.").call("Bash", command=command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), staged() as (address, _, agents):
        print(address, "The agents are scripted and Séance is a stand-in. The server is real.", sep="\n", flush=True)
        # The server's own home is the temporary one, in which a browser would not find its profile.
        with opened_in_browser(address):
            _keep_working(next(agent for agent in agents if isinstance(agent, Claude) and agent.status == "busy"))


if __name__ == "__main__":
    main()
