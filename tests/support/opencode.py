"""OpenCode's rows, in their true shape, and the ways in which it has stored them."""

import json
import sqlite3
import time
from contextlib import closing
from itertools import count

from tests.support.records import SHOP

SESSION = "ses_d521fbb81ffe4NwY0gQuuqA1NO"
MILLISECONDS = 1796115600000
_COMMON = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS account (access_token);
    CREATE TABLE IF NOT EXISTS credential (value);
"""
# These are the columns that every release of version 1 has.
_VERSION_1 = """
    CREATE TABLE IF NOT EXISTS session
        (id TEXT PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS part
        (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created, time_updated, data);
    CREATE INDEX IF NOT EXISTS message_session ON message (session_id, time_created, id);
    CREATE INDEX IF NOT EXISTS part_message ON part (message_id, id);
"""
_VERSION_2 = """
    CREATE TABLE IF NOT EXISTS session_v2
        (id TEXT PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated, time_busy, time_idle);
    CREATE TABLE IF NOT EXISTS session_message
        (id TEXT PRIMARY KEY, session_id TEXT, type, seq, time_created, time_updated, data);
"""
_writes = count(1)


def connect(path, version_2=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(_COMMON + (_VERSION_2 if version_2 else _VERSION_1))
    return database


def save_rows(path, *rows):
    """A row that is there already is rewritten in place."""
    with closing(connect(path, any(row["table"].startswith("session_") for row in rows))) as database:
        for row in rows:
            values = {name: json.dumps(value) if name == "data" else value for name, value in row.items()}
            table, values["time_updated"] = values.pop("table"), row["time_created"] + next(_writes)
            updates = ", ".join(f"{name} = excluded.{name}" for name in values)
            marks = ", ".join("?" * len(values))
            query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks}) ON CONFLICT DO UPDATE SET {updates}"
            database.execute(query, list(values.values()))
            if table == "message":
                query = "UPDATE session SET time_updated = ? WHERE id = ?"
                database.execute(query, (row["time_created"], row["session_id"]))
    return path


def save_files(storage, *rows):
    """The layout of versions before 1.2. Returns the first row's file."""
    paths = []
    for row in rows:
        folder = row.get("message_id") or row.get("session_id") or "project"
        paths.append(storage / row["table"] / folder / f"{row['id']}.json")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        content = row.get("data") or {
            "directory": row["directory"],
            "title": row["title"],
            "parentID": row["parent_id"],
        }
        paths[-1].write_text(json.dumps({"id": row["id"], **content}, indent=2))
    return paths[0]


class OpenCode:
    def __init__(self, home, session=SESSION, cwd=SHOP, live=False):
        self.session, self.cwd, self._live, self._ids = session, str(cwd), live, count(1)
        self.path = home / ".local/share/opencode/opencode.db"

    def _now(self):
        return int(time.time() * 1000) + 1 if self._live else MILLISECONDS

    def start(self, parent=None, version="1.19.5", title="Shop chores"):
        row = {"parent_id": parent, "directory": self.cwd, "title": title, "version": version}
        return {"table": "session", "id": self.session, **row, "time_created": self._now()}

    def _row(self, table, data, **columns):
        name = f"{table}_{next(self._ids):06}{self.session[-4:]}"
        return {
            "table": table,
            "id": name,
            "session_id": self.session,
            "time_created": self._now(),
            "data": data,
            **columns,
        }

    def part(self, kind, message=None, **fields):
        return self._row("part", {"type": kind, **fields}, message_id=(message or self.open)["id"])

    def prompt(self, text, kind="text", **extra):
        message = self._row("message", {"role": "user", "time": {"created": self._now()}})
        return [message, self.part(kind, message, text=text, **extra)]

    def request(self, **extra):
        data = {"role": "assistant", "modelID": "opus", "path": {"cwd": self.cwd}, "time": {"created": self._now()}}
        self.open = self._row("message", data | extra)
        return self.open

    def response(self, finish="tool-calls", **extra):
        tokens = {"input": 1000, "output": 40, "reasoning": 5, "cache": {"read": 200, "write": 10}}
        times = self.open["data"]["time"] | {"completed": self._now()}
        return self.open | {"data": self.open["data"] | {"finish": finish, "tokens": tokens, "time": times, **extra}}

    def call(self, tool, **arguments):
        state = {"status": "running", "input": arguments, "time": {"start": self._now()}}
        self.last = self.part("tool", tool=tool, callID=f"call_{next(self._ids)}{self.session[-4:]}", state=state)
        return self.last

    def update(self, call=None, **state):
        call = call or self.last
        return call | {"data": call["data"] | {"state": call["data"]["state"] | state}}

    def result(self, output="", call=None, **metadata):
        return self.update(call, status="completed", output=output, metadata=metadata)

    def error(self, error, **state):
        return self.update(status="error", error=error, **state)

    def ran(self, command, code=0):
        return [self.request(), self.call("bash", command=command), self.result(exit=code), self.response()]

    def says(self, text, **extra):
        return [self.request(**extra), self.part("text", text=text, time={"end": self._now()}), self.response("stop")]


def sample(home, cwd, questions):
    log = OpenCode(home, cwd=cwd)
    return log.path, [
        log.start(),
        *log.prompt("tidy up"),
        log.request(),
        log.part("step-start"),
        log.call("question", questions=questions),
        log.result(answers=[["disk"]]),
        log.response(),
        *log.ran("rm -rf src"),
        *log.says("Tidied."),
    ]


class OpenCode2:
    """Version 2 keeps a message's parts inside it."""

    def __init__(self, home, session=SESSION, cwd=SHOP, live=False):
        self.session, self.cwd, self._live, self._seq = session, str(cwd), live, count(1)
        self.path = home / ".local/share/opencode/opencode.db"

    def _now(self):
        return int(time.time() * 1000) + 1 if self._live else MILLISECONDS + next(_writes)

    def start(self, parent=None, **columns):
        row = {"parent_id": parent, "directory": self.cwd, "title": "Shop chores", "version": "2.2.5"}
        return {"table": "session_v2", "id": self.session, **row, "time_created": self._now(), **columns}

    def message(self, kind, **data):
        seq, now = next(self._seq), self._now()
        row = {"id": f"msg_{seq}{self.session[-4:]}", "session_id": self.session, "type": kind, "seq": seq}
        return {"table": "session_message", **row, "time_created": now, "data": {"time": {"created": now}, **data}}

    def prompt(self, text):
        return self.message("user", text=text)

    def request(self, *content, **data):
        """It is complete if it has a `finish`."""
        row = self.message("assistant", model={"id": "opus"}, content=list(content), **data)
        if "finish" in data:
            row["data"]["time"]["completed"] = self._now()
        return row

    def call(self, tool, arguments, *output, error=None, **metadata):
        """It still runs if it has neither output nor an error."""
        state = {"status": "running", "input": arguments, "metadata": metadata}
        if output:
            state |= {"status": "completed", "content": [{"type": "text", "text": text} for text in output]}
        elif error:
            state |= {"status": "error", "error": {"type": "tool.execution", "message": error}}
        call = f"call_{next(_writes)}"
        return {"type": "tool", "id": call, "name": tool, "state": state, "time": {"created": self._now()}}

    def called(self, *call, **result):
        return self.request(self.call(*call, **result), finish="tool-calls")

    def ran(self, command, output="(no output)", code=0):
        return self.called("shell", {"command": command}, output, status="completed", exit=code)

    def says(self, text):
        return [self.request({"type": "text", "text": text}, finish="stop"), self.message("idle", outcome="succeeded")]
