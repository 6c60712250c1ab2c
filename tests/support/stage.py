"""The live loop in this process, with scripted agents in a real checkout."""

import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from seance.indexer.live_loop import LiveLoop
from seance.reports.recap import recap
from seance.store import snapshots
from seance.store.fallback import FallbackStore
from seance.store.turns import session_logs
from seance.turns.spans import SLACK
from tests.support.records import Claude
from tests.support.repository import Repository
from tests.support.sandbox import append, eventually
from tests.support.turns import ends

CALC = "def add(a, b):\n    return a + b\n"


class Stage:
    def __init__(self, box, stack):
        self.box, self._stack, self.loops, self.changes = box, stack, [], []
        self.repository = Repository(box.project, {"calc.py": CALC, "old.py": "x = 1\n", ".gitignore": "data/\n"})
        self.configure()

    def configure(self, text=""):
        self.box.configure(f"[snapshots]\nmin_free_mb = 1\n{text}")

    def start_loop(self):
        self.loops.append(self._stack.enter_context(closing(LiveLoop(pytest.fail, FallbackStore))))
        self.store = self.loops[0].store
        self.go_round()

    def go_round(self):
        for loop in self.loops:
            loop.wait([], 0.005)
            loop.renew()
            changes = loop.advance()
            self.changes += (change for _, change in changes)
            loop.read_last_of_dead(changes)
            loop.read()

    def until(self, condition):
        return eventually(lambda: self.go_round() or condition())

    def pause(self):
        """Long enough that a file's time tells it from the calls around it."""
        due = time.time() + SLACK + 0.05
        self.until(lambda: time.time() > due)

    def agent(self, session="one", cwd=None):
        if not self.loops:
            self.start_loop()
        return Actor(self, Claude(self.box.home, session, cwd or self.box.project))


class Actor:
    def __init__(self, stage, log):
        self.stage, self.log, self.name = stage, log, ("claude-code", log.session)
        self.process = stage.box.launch_claude(log)

    def write(self, *records):
        append(self.log.path, *(record | {"timestamp": datetime.now(UTC).isoformat()} for record in records))
        return self

    def moments(self):
        return [kept.moment for kept in snapshots.taken_since(self.stage.store, self.name, 0)]

    def begin(self):
        starts = self.moments().count("start")
        self.write(self.log.user("Go"))
        self.stage.until(lambda: self.moments().count("start") > starts)
        return self

    def run(self, command, files, output="ok"):
        self.write(self.log.bash(command))
        self.stage.repository.write(files)
        return self.write(self.log.result(output))

    def edit(self, path, text):
        self.write(self.log.call("Edit", file_path=f"{self.log.cwd}/{path}", old_string="a", new_string="b"))
        self.stage.repository.write({f"{self.log.cwd}/{path}": text})
        return self.write(self.log.result())

    def turns(self):
        return [
            turn for one in recap(self.stage.store, session_logs(self.stage.store, *self.name)) for turn in one.turns
        ]

    def settled(self):
        return self.stage.until(lambda: (turns := self.turns()) and turns[-1].own.facts and turns[-1].receipt())

    def finish(self):
        return self.write(*ends(self.log)).settled()
