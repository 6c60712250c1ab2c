"""Small records in each client's true shape."""

import json
import random
import sqlite3
import string
from itertools import count

TIME = "2026-12-01T09:00:00.000Z"
SESSION = "6e19a2f1-0000-4000-8000-000000000001"
THREAD = "01a2aba1-0000-7000-8000-00000000c0de"
SHOP = "/home/dev/shop"
_ids = count(1)


def secret(length=36, alphabet=string.ascii_letters + string.digits):
    """Built here, so that no credential-shaped literal is committed."""
    return "".join(random.Random(length).choices(alphabet, k=length))


class Claude:
    def __init__(self, home, session=SESSION, cwd=SHOP):
        self.session, self.cwd = session, str(cwd)
        self.path = (
            home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in self.cwd) / f"{session}.jsonl"
        )

    def record(self, role, content, **extra):
        message = {"role": role, "content": content} | ({"model": "opus"} if role == "assistant" else {})
        return {
            "type": role,
            "sessionId": self.session,
            "cwd": self.cwd,
            "timestamp": TIME,
            "message": message,
            **extra,
        }

    def user(self, text, **extra):
        return self.record("user", text, **extra)

    def says(self, text):
        return self.record("assistant", [{"type": "text", "text": text}])

    def call(self, name, call=None, **arguments):
        self.last = call or f"toolu_{next(_ids)}"
        return self.record("assistant", [{"type": "tool_use", "id": self.last, "name": name, "input": arguments}])

    def bash(self, command, call=None):
        return self.call("Bash", call, command=command)

    def result(self, content="ok", error=False, **extra):
        return self.record(
            "user", [{"type": "tool_result", "tool_use_id": self.last, "content": content, "is_error": error}], **extra
        )

    def refusal(self):
        return self.result("The user doesn't want to proceed with this tool use.", True, toolDenialKind="user-rejected")

    def ran(self, command):
        return [self.bash(command), self.result()]


class Codex:
    def __init__(self, home, thread=THREAD, cwd=SHOP):
        self.thread, self.cwd = thread, str(cwd)
        self.path = home / f".codex/sessions/2026/12/01/rollout-2026-12-01T09-00-00-{thread}.jsonl"

    @staticmethod
    def record(kind, /, **payload):
        return {"timestamp": TIME, "type": kind, "payload": payload}

    def meta(self, **extra):
        return self.record("session_meta", id=self.thread, cwd=self.cwd, **extra)

    def event(self, kind, **fields):
        return self.record("event_msg", type=kind, **fields)

    def item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def executed(self, command, call="exec-1", **fields):
        return self.item(
            "CommandExecution", id=call, command=["/bin/bash", "-lc", command], cwd=f"file://{self.cwd}", **fields
        )

    def message(self, role, text):
        return self.record("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def call(self, name, call=None, **arguments):
        self.last = call or f"call_{next(_ids)}"
        return self.record(
            "response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=self.last
        )

    def custom(self, name, source):
        self.last = f"call_{next(_ids)}"
        return self.record("response_item", type="custom_tool_call", call_id=self.last, name=name, input=source)

    def output(self, text="Process exited with code 0"):
        return self.record("response_item", type="function_call_output", call_id=self.last, output=text)

    def ran(self, command):
        return [self.call("exec_command", cmd=command), self.output()]


def patch(path, *lines, verb="Update"):
    return "\n".join(["*** Begin Patch", f"*** {verb} File: {path}", *lines, "*** End Patch"])


class Cursor:
    def __init__(self, home, chat="c4a70000-0000-4000-8000-000000000001", cwd=SHOP):
        self.chat, self.cwd = chat, str(cwd)
        folder = "-".join("".join(c if c.isalnum() else " " for c in self.cwd).split())
        self.path = home / ".cursor/projects" / folder / "agent-transcripts" / chat / f"{chat}.jsonl"
        self.database_path = home / ".config/Cursor/User/globalStorage/state.vscdb"

    @staticmethod
    def user(text):
        return {
            "role": "user",
            "message": {"content": [{"type": "text", "text": f"<user_query>\n{text}\n</user_query>"}]},
        }

    @staticmethod
    def says(text):
        return {"role": "assistant", "message": {"content": [{"type": "text", "text": f"{text}\n\n[REDACTED]"}]}}

    @staticmethod
    def call(name, **arguments):
        return {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": name, "input": arguments}]}}

    @staticmethod
    def ended(status="success"):
        return {"type": "turn_ended", "status": status}

    def replace_last_line(self, record):
        """In place, as Cursor does when a turn starts."""
        content = self.path.read_bytes()
        with self.path.open("r+b") as file:
            file.seek(content.rindex(b"\n", 0, -1) + 1)
            file.write(json.dumps(record).encode() + b"\n")
            file.truncate()

    def database(self, path=None):
        path = path or self.database_path
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")  # Each row would otherwise wait for the disk.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
            + "".join(
                f"CREATE TABLE {name} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);"
                for name in ("ItemTable", "cursorDiskKV")
            )
        )
        return database

    def bubble(self, database, bubble, name, result=None, **params):
        tool = {"name": name, "status": "completed", "params": json.dumps(params), "result": json.dumps(result or {})}
        value = json.dumps({"type": 2, "bubbleId": bubble, "createdAt": TIME, "toolFormerData": tool})
        database.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (f"bubbleId:{self.chat}:{bubble}", value))


class Pool:
    def __init__(self, home, session="s1", cwd=SHOP):
        self.session, self.cwd = session, str(cwd)
        self.path = home / f".local/state/poolside/trajectories/trajectory-standalone_{session}.ndjson"

    @staticmethod
    def record(kind, /, **payload):
        return {"id": "e", "timestamp": "$now", "type": kind, kind.replace(".", "_"): payload}

    def start(self):
        return self.record("session.start", working_directories=[self.cwd])

    def prompt(self, text="go"):
        return self.record("session.input", prompt=text)

    def call(self, name, call="c1", **arguments):
        return self.record("tool_call.parsed", id=call, name=name, args=arguments)

    def request(self):
        return self.record("tool_call.approval.request")

    def approve(self, call="c1", denied=False):
        return self.record("tool_call.approval", tool_call_id=call, denied=denied)

    def result(self, name="shell", call="c1", **fields):
        return self.record("tool_call.result", id=call, tool_name=name, **fields)

    def says(self, text):
        return self.record("assistant_message.end", assistant_message=text)

    def exit(self, reason="exit_tool_called"):
        return self.record("session.exit", reason=reason)


class Codebuff:
    def __init__(self, home, chat="2026-12-01T09-00-00.000Z", project="shop"):
        self.path = home / ".config/manicode/projects" / project / "chats" / chat / "log.jsonl"

    @staticmethod
    def record(message, level="DEBUG", **data):
        return {"level": level, "timestamp": "$now", "pid": "$pid", "hostname": "box", "data": data, "msg": message}

    def noise(self):
        return self.record("[ads] Failed to fetch: Main prompt finished", "ERROR")

    def prompt(self, agent="base2"):
        return self.record("[send-message] Sending message with sdk run config", runConfig={"agent": agent})

    def step(self, input_id="a1", run="r1", **data):
        return self.record(f"Start agent base2 step 2 ({input_id} - Prompt: go (now))", runId=run, **data)

    def step_end(self, said="", calls=(), agent="main-agent", value=None):
        tools = [{"toolName": name, "input": arguments, "toolCallId": f"t{next(_ids)}"} for name, arguments in calls]
        results = [
            {"toolCallId": tool["toolCallId"], "content": [{"type": "json", "value": value or {"exitCode": 0}}]}
            for tool in tools
        ]
        return self.record(
            "End agent base2 step 2 (a1)",
            agentId=agent,
            fullResponse=said,
            shouldEndTurn=True,
            toolCalls=tools,
            toolResults=results,
        )

    def cancelled(self, run="r1", agent="main-agent"):
        return self.record("Agent run cancelled by user (abort error)", agentId=agent, runId=run)

    def failed(self, agent="main-agent", **error):
        return self.record("Agent execution failed", "ERROR", agentId=agent, runId="r1", error=error)

    def finished(self, output="lastMessage"):
        return self.record("Main prompt finished", outputType=output)

    @staticmethod
    def question(text):
        block = {
            "type": "tool",
            "toolCallId": "q1",
            "toolName": "ask_user",
            "input": {"questions": [{"question": text}]},
        }
        return [{"variant": "user", "content": "go"}, {"variant": "ai", "content": "", "blocks": [block]}]

    @staticmethod
    def running(command, call="spawn1", status="running"):
        """The transcript while a basher runs a command."""
        script_call = {"type": "tool", "toolCallId": SESSION, "toolName": "run_terminal_command"}
        basher = {"type": "agent", "agentType": "basher", "status": status, "spawnToolCallId": call}
        basher |= {"params": {"command": command}, "blocks": [script_call | {"input": {"command": command}}]}
        return [{"variant": "user", "content": "go"}, {"variant": "ai", "content": "", "blocks": [basher]}]

    def save(self, name, content):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.with_name(name).write_text(json.dumps(content))

    def save_project(self, cwd=SHOP):
        self.save("run-state.json", {"sessionState": {"fileContext": {"projectRoot": str(cwd)}}})


class Antigravity:
    def __init__(self, home, name="transcript.jsonl"):
        self.path = home / ".gemini/antigravity-cli/brain/a9000000/.system_generated/logs" / name

    @staticmethod
    def record(index, kind, source="MODEL", **fields):
        return {"step_index": index, "source": source, "type": kind, "status": "DONE", "created_at": TIME, **fields}

    def user(self, index, text):
        return self.record(
            index,
            "USER_INPUT",
            "USER_EXPLICIT",
            content=f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>x",
        )

    def call(self, index, name, **arguments):
        if self.path.name == "transcript.jsonl":
            arguments = {key: json.dumps(value) for key, value in arguments.items()}
        return self.record(index, "PLANNER_RESPONSE", tool_calls=[{"name": name, "args": arguments}])
