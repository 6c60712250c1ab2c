"""Pi's entries, in their true shape."""

from itertools import count

from tests.support.records import SHOP, TIME

SESSION = "01a2ade3-0000-7000-8000-0000000000b1"


class Pi:
    def __init__(self, home, session=SESSION, cwd=SHOP, time=TIME):
        self.session, self.cwd, self.time, self._ids = session, str(cwd), time, count(1)
        folder = f"--{self.cwd.strip('/').replace('/', '-')}--"
        self.path = home / ".pi/agent/sessions" / folder / f"2026-12-01T09-00-00-000Z_{session}.jsonl"

    def header(self, **extra):
        return {"type": "session", "version": 3, "id": self.session, "timestamp": self.time, "cwd": self.cwd, **extra}

    def entry(self, kind, **fields):
        return {"type": kind, "id": f"{next(self._ids):08x}", "parentId": None, "timestamp": self.time, **fields}

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, **fields})

    def user(self, text, **extra):
        return self.message("user", content=[{"type": "text", "text": text}], **extra)

    def response(self, reason, *content, **extra):
        usage = {"input": 1000, "output": 40, "cacheRead": 200, "cacheWrite": 10}
        return self.message("assistant", content=list(content), model="opus", usage=usage, stopReason=reason, **extra)

    def says(self, text):
        return self.response("stop", {"type": "text", "text": text})

    def call(self, name, **arguments):
        self.last = {"type": "toolCall", "id": f"call_{next(self._ids)}", "name": name, "arguments": arguments}
        return self.response("toolUse", self.last)

    def result(self, text="", is_error=False, **extra):
        call = {"toolCallId": self.last["id"], "toolName": self.last["name"]}
        return self.message("toolResult", **call, content=[{"type": "text", "text": text}], isError=is_error, **extra)


def sample(home, cwd):
    log = Pi(home, cwd=cwd)
    return log.path, [
        log.header(),
        log.user("tidy up"),
        log.entry("custom_message", customType="note", content="injected"),
        log.call("bash", command="rm -rf src"),
        log.result(durationMs=5),
        log.call("bash", command="sudo ls"),
        log.result("Refused by the user", is_error=True),
        log.says("Tidied."),
    ]
