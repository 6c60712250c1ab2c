"""Small records in the true shapes of Gemini CLI, Qwen Code and Copilot CLI."""

import json
from hashlib import sha256

from tests.support.records import SESSION, SHOP, TIME

DIFF = (
    "Index: a\n====\n--- a\tCurrent\n+++ a\tProposed\n@@ -1,2 +1,2 @@\n def test_a():\n-    assert a == 1\n+    pass\n"
)


class Gemini:
    """Without `name`, the chat lies in a folder that is named by the project's hash, as in older versions."""

    def __init__(self, home, cwd=SHOP, name="", suffix=".jsonl"):
        self.cwd, self.count = str(cwd), 0
        self.folder = home / ".gemini/tmp" / (name or sha256(self.cwd.encode()).hexdigest())
        self.path = self.folder / f"chats/session-2026-12-01T09-00-{SESSION[:8]}{suffix}"

    def header(self, **extra):
        return {"sessionId": SESSION, "startTime": TIME, **extra}

    def message(self, kind, content, **extra):
        self.count += 1
        return {"id": f"m{self.count}", "timestamp": TIME, "type": kind, "content": content, **extra}

    def user(self, text):
        return self.message("user", [{"text": text}])

    def says(self, text, **extra):
        return self.message("gemini", text, model="gemini-2.5-pro", **extra)

    def call(self, name, status="scheduled", output=None, display=None, **arguments):
        self.count += 1
        call = {"id": f"{name}-{self.count}", "name": name, "args": arguments, "status": "scheduled"}
        return call if status == "scheduled" else self.ended(call, status, output, display)

    @staticmethod
    def ended(call, status, output, display=None):
        response = {"id": call["id"], "response": {"output" if status == "success" else "error": output}}
        return call | {"status": status, "result": [{"functionResponse": response}], "resultDisplay": display}

    def revisions(self, call, *result, said=""):
        """The three records that a message with one call is written as."""
        message = self.says(said)
        return [message, message | {"toolCalls": [call]}, message | {"toolCalls": [self.ended(call, *result)]}]

    def ran(self, command, output="Output: (empty)\nProcess Group PGID: 7", status="success"):
        return self.revisions(self.call("run_shell_command", command=command), status, output)

    def save(self, *messages, **extra):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(self.header() | {"messages": messages, **extra}, indent=2))
        return self.path


class Qwen:
    def __init__(self, home, cwd=SHOP, folder=".qwen"):
        self.cwd, self.count = str(cwd), 0
        self.project = home / folder / "projects" / "".join(c if c.isalnum() else "-" for c in self.cwd)
        self.path = self.project / f"chats/{SESSION}.jsonl"

    def record(self, kind, *parts, **extra):
        self.count += 1
        envelope = {"uuid": f"u{self.count}", "sessionId": SESSION, "timestamp": TIME, "type": kind, "cwd": self.cwd}
        return envelope | ({"message": {"parts": list(parts)}} if parts else {}) | extra

    def user(self, text, **extra):
        return self.record("user", {"text": text}, **extra)

    def says(self, text):
        return self.record("assistant", {"text": text}, usageMetadata={"totalTokenCount": 90})

    def call(self, name, /, **arguments):
        self.last = {"id": f"call_{self.count}", "name": name}
        return self.record("assistant", {"functionCall": self.last | {"args": arguments}})

    def result(self, output="", status="success", **facts):
        response = self.last | {"response": {"output" if status == "success" else "error": output}}
        facts = {"callId": self.last["id"], "status": status, **facts}
        return self.record("tool_result", {"functionResponse": response}, toolCallResult=facts)

    def telemetry(self, name, prompt_id=f"{SESSION}########0", **facts):
        event = {"event.name": f"qwen-code.{name}", "prompt_id": prompt_id, **facts}
        return self.record("system", subtype="ui_telemetry", systemPayload={"uiEvent": event})


class Copilot:
    def __init__(self, home, cwd=SHOP, session=SESSION):
        self.cwd, self.session, self.count = str(cwd), session, 0
        self.path = home / f".copilot/session-state/{session}/events.jsonl"

    @staticmethod
    def record(kind, /, **data):
        return {"type": kind, "data": data, "timestamp": TIME}

    def start(self):
        return self.record("session.start", sessionId=self.session, context={"cwd": self.cwd, "branch": "main"})

    def user(self, text, **extra):
        return self.record("user.message", content=text, **extra)

    def says(self, text, **extra):
        return self.record("assistant.message", content=text, toolRequests=[], **extra)

    def call(self, name, arguments):
        """The request, and the start that is logged before any prompt."""
        self.count += 1
        self.last = f"call_{self.count}"
        request = {"toolCallId": self.last, "name": name, "arguments": arguments}
        return [
            self.record("assistant.message", content="", toolRequests=[request]),
            self.record("tool.execution_start", toolCallId=self.last, toolName=name, arguments=arguments),
        ]

    def asks(self):
        return self.record("permission.requested", requestId="r", permissionRequest={"toolCallId": self.last})

    def answers(self, kind="approved"):
        return self.record(
            "permission.completed", requestId="r", result={"kind": kind}, decisionSource="human_response"
        )

    def result(self, content="", **extra):
        data = {"toolCallId": self.last, "success": True, "result": {"content": content}}
        return self.record("tool.execution_complete", **data | extra)

    def error(self, message, code):
        return self.result(success=False, result=None, error={"message": message, "code": code})


def conversations(home, cwd, questions):
    gemini, qwen, copilot = (kind(home, cwd) for kind in (Gemini, Qwen, Copilot))
    return {
        "gemini": (
            gemini.path,
            [
                gemini.header(),
                gemini.user(f"<session_context>Workspace: {cwd}"),
                gemini.user("tidy up"),
                *gemini.revisions(gemini.call("ask_user", questions=questions), "success", '{"answers":{"0":"disk"}}'),
                *gemini.ran("rm -rf src"),
                gemini.says("Tidied."),
            ],
        ),
        "qwen": (
            qwen.path,
            [
                qwen.user("tidy up"),
                qwen.call("ask_user_question", questions=questions),
                qwen.result(resultDisplay={"answers": [{"question": "Which store?", "answer": "disk"}]}),
                qwen.call("run_shell_command", command="rm -rf src"),
                qwen.telemetry("tool_call", status="success"),
                qwen.result("Output: (empty)\nExit Code: 0"),
                qwen.says("Tidied."),
            ],
        ),
        "copilot": (
            copilot.path,
            [
                copilot.start(),
                copilot.user("tidy up"),
                *copilot.call("ask_user", {"question": "Which store?", "choices": ["memory", "disk"]}),
                copilot.result("User selected: disk"),
                *copilot.call("bash", {"command": "rm -rf src"}),
                copilot.asks(),
                copilot.answers(),
                copilot.result("<exited with exit code 0>"),
                copilot.says("Tidied."),
            ],
        ),
    }
