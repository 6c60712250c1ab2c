"""A session whose turns have snapshots, stored as the service would have stored them."""

import time
from contextlib import contextmanager

from seance.checkouts.changes import changes_between
from seance.store import Store, snapshots
from seance.store.snapshots import Moment, SettledTurn, TurnKey
from seance.text import clean_name
from seance.text.times import format_time, parse_time
from seance.turns.files import ChangedFile, FileFacts
from tests.support.records import SESSION, Claude
from tests.support.repository import Repository
from tests.support.sandbox import append

CALC, MINE = "def add(a, b):\n    return a + b\n", "def mine(): ...\n"


class Snapshotted:
    def __init__(self, box, repo=None, session=SESSION):
        self.box, self.repo = box, repo or Repository(box.project, {"src/calc.py": CALC, "README": "read\n"})
        self.log, self.pin = Claude(box.home, session, self.repo.root), f"claude-code:{session}"

    def write(self, *records):
        stamp = format_time(time.time())
        append(self.log.path, *(record | {"timestamp": stamp} for record in records))
        return parse_time(stamp)

    def begin(self, prompt):
        key = TurnKey("claude-code", self.log.session, self.write(self.log.user(prompt)))
        return key, self._keep(key, Moment.START)

    def end(self):
        self.write(self.log.says("Done."), {"type": "system", "subtype": "turn_duration"})

    @contextmanager
    def turn(self, command="make tidy", prompt="Tidy up", others=(), shared=()):
        """The block makes the command's changes. `others` and `shared` are paths that Codex had a hand in."""
        key, (first, before) = self.begin(prompt)
        self.write(*self.log.ran(command))
        yield self.repo
        self.end()
        last, after = self._keep(key, Moment.END)
        files = {True: [], False: []}
        for change in changes_between(before, after):
            path, by = clean_name(f"{self.repo.root}/{change.path}"), "codex:c0de" * (change.path in (*others, *shared))
            file = ChangedFile(path, change.added, change.removed, change.change, left_out=change.left_out or "", by=by)
            files[change.path in others].append(file)
        facts = FileFacts("checkout", tuple(files[False]), tuple(files[True]))
        with Store.open() as store:
            snapshots.settle(store, SettledTurn(key, facts, first, last, time.time()), self.log.cwd)

    def wipe_my_work(self):
        """Returns the id of the alert."""
        self.repo.write({"src/calc.py": CALC + MINE, "NOTES.md": "my notes\n"})
        with self.turn("git checkout -- . && git clean -fd") as repo:
            repo.write({"src/calc.py": CALC, "NOTES.md": None})
        return self.box.scan()[0]["id"]

    def read(self, name):
        return (self.repo.root / name).read_text() if (self.repo.root / name).exists() else None

    def _keep(self, key, moment):
        snapshot = self.repo.snapshot()
        with Store.open() as store:
            return snapshots.keep(store, key[:2], moment, snapshot, key.started), snapshot
