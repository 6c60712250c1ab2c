"""A scripted Claude Code in a real tmux pane, with its log, its status file and its dialogs."""

import json
import os
import shlex
import sys
from pathlib import Path

from seance.answering import keyboard
from seance.live.rows import live_agents
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.terminals import TmuxPane
from seance.text.times import now
from tests.support.records import SESSION, Claude
from tests.support.sandbox import append, eventually, start_ticks
from tests.support.screens import claude_approval, claude_prompt, claude_question

ESCAPE, ENTER, DOWN = "\x1b", "\r", "\x1b[B"


def order(screen, on=None):
    return {"screen": screen, "on": on or {}}


def logging(record, then):
    return then | {"record": record | {"timestamp": now()}}


AT_WORK = order(claude_prompt())


class Asking:
    """It is started from a shell, which gets the pane back when it ends."""

    def __init__(self, box, tmux, session=SESSION, **variables):
        self._box, self._tmux, self.log = box, tmux, Claude(box.home, session, box.project)
        self._orders, self._keys, pid = (box.root / f"{session}.{name}" for name in ("orders", "keys", "pid"))
        os.mkfifo(self._orders)
        self._keys.touch()
        program = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("fake_dialogs.py"))])
        files = f"{self._orders} {self._keys} {self.log.path}"
        script = box.script(f"start-{session}", f"echo $$ >{pid}; exec -a claude {program} {files}", box.root)
        self.pane = tmux.new_session("bash --norc")
        tmux.run("resize-window", "-t", self.pane.name, "-x", "100", "-y", "30")
        command = shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), str(script)])
        tmux.run("send-keys", "-t", self.pane.name, command, "Enter")
        self.pid = int(eventually(lambda: pid.exists() and pid.read_text()))
        self.write(self.log.user("Do the chore"))
        self.draw(AT_WORK, "busy")

    def write(self, *records):
        append(self.log.path, *(record | {"timestamp": now()} for record in records))

    def draw(self, what, status="waiting"):
        report = {"pid": self.pid, "sessionId": self.log.session, "cwd": self.log.cwd, "status": status}
        path = self._box.home / f".claude/sessions/{self.pid}.json"
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".new").write_text(json.dumps(report | {"procStart": start_ticks(self.pid)}))
        path.with_suffix(".new").rename(path)
        self._drawn_after(self._orders.write_text, json.dumps(what) + "\n")

    def _drawn_after(self, send, *arguments):
        before = eventually(lambda: (title := self.pane.read_screen().title).isdigit() and title)
        send(*arguments)
        eventually(lambda: self.pane.read_screen().title != before)

    def take_patience_away(self, monkeypatch):
        """Each input returns once the pane shows its effect, so an answer that is going to fail need not wait."""
        monkeypatch.setattr(keyboard, "PATIENCE", 0)
        for name in ("press", "type"):
            send = getattr(TmuxPane, name)
            monkeypatch.setattr(TmuxPane, name, lambda *arguments, send=send: self._drawn_after(send, *arguments))

    def asks_to_run(self, command, then=AT_WORK):
        self.write(self.log.bash(command))
        keys = {"1": logging(self.log.result(), then), ESCAPE: logging(self.log.refusal(), then)}
        self.draw(order(claude_approval(command), keys))

    def asks_and_logs_nothing(self, command, then):
        self.write(self.log.bash(command))
        self.draw(order(claude_approval(command), {"1": then, ESCAPE: then}))

    def asks_to_choose(self, question, *labels):
        asked = {"question": question, "options": [{"label": label} for label in labels]}
        self.write(self.log.call("AskUserQuestion", questions=[asked]))
        field = order(claude_question(question, labels, field="{typed}"), {ENTER: AT_WORK})
        field["placeholder"] = "Type something else"
        results = (self.log.result(toolUseResult={"answers": {question: label}}) for label in labels)
        keys = {str(number): logging(result, AT_WORK) for number, result in enumerate(results, 1)} | {ESCAPE: AT_WORK}
        self.draw(order(claude_question(question, labels), keys | {str(len(labels) + 1): field}))

    def ends_on(self, message, draft=""):
        said = self.log.says(message)
        said["message"]["stop_reason"] = "end_turn"
        self.write(said, {"type": "system", "subtype": "turn_duration", "sessionId": self.log.session})
        self.draw(order(claude_prompt(draft + "{typed}"), {ENTER: logging(self.log.user("{typed}"), AT_WORK)}), "idle")

    def screen(self):
        return self.pane.read_screen().text

    def timed_keys(self):
        return list(map(json.loads, self._keys.read_text().splitlines()))

    def received(self):
        """All that has reached the program."""
        return "".join(key for key, _ in self.timed_keys())

    def row(self):
        return next(row for row in live_agents(Discovery(Home.current(), {}, print)) if row.pid == self.pid)
