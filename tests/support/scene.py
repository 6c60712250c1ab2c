"""A running agent and service, for the tests of notices."""

import json
import os
import signal

from tests.support.records import Codex
from tests.support.sandbox import eventually


class Scene:
    """A scripted Codex in mid-turn, a service, and a notification command that records what it is given."""

    def __init__(self, box, settings="finished_after = 0", **launch):
        self.box, self.log, self._told = box, Codex(box.home, cwd=box.project), box.root / "told"
        self._told.touch()
        box.configure(f'[notifications]\ncommand = ["{box.script("tell", f"cat >>{self._told}")}"]\n{settings}')
        self.service = box.serve()
        self.agent = box.launch("codex", wrapped=False, **{"surface": None} | launch)
        self.write(self.log.meta(), self.log.event("task_started"))
        eventually(lambda: self.box.run("status", "--short").stdout == "1 running\n")

    def write(self, *records):
        self.agent.log(self.log.path, *records)

    def finish(self, words="All done."):
        self.write(self.log.message("assistant", words), self.log.event("task_complete", last_agent_message=words))

    def ask(self):
        self.write(self.log.call("request_user_input", questions=[{"question": "Which port?"}]))

    def kill(self):
        os.killpg(self.agent.pid, signal.SIGKILL)

    def told(self):
        return [(notice["kind"], notice["body"]) for notice in map(json.loads, self._told.read_text().splitlines())]
