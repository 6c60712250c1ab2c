"""A model server on loopback. It holds each request of a turn until the test says what the reply is."""

import json
import queue
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELLS = ("Bash", "bash", "shell", "run_shell_command")


@dataclass
class Say:
    text: str


@dataclass
class Run:
    command: str
    escalated: bool = False  # Codex asks permission only if the model asks to leave the sandbox.
    description: str = ""


@dataclass
class Call:
    """Any other tool."""

    tool: str
    arguments: dict | str  # A string is the input of a free-form tool, which only the Responses API has.


@dataclass
class Refuse:
    status: int
    reason: str


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def calls_in(reply, tools):
    """A list of calls is made at once. A command goes to whichever shell tool the client has."""

    def as_call(one):
        if isinstance(one, Call):
            return one
        shell = next(tool["name"] for tool in tools if tool["name"] in SHELLS)
        return Call(shell, {"command": one.command} | ({"description": one.description} if one.description else {}))

    return list(map(as_call, reply if isinstance(reply, list) else [reply]))


def messages_events(request, reply):
    """A reply as a stream of Anthropic's Messages API."""
    if isinstance(reply, Say):
        stop_reason, blocks = "end_turn", [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    else:
        stop_reason, blocks = "tool_use", []
        for call in calls_in(reply, request["tools"]):
            block = {"type": "tool_use", "id": new_id("toolu"), "name": call.tool, "input": {}}
            blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses_item(request, reply):
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text}]
        return {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
    if isinstance(reply, Run):
        escalation = {"sandbox_permissions": "require_escalated", "justification": "May I?"} if reply.escalated else {}
        reply = Call("exec_command", {"cmd": reply.command} | escalation)
        if not any(tool.get("name") == reply.tool for tool in request.get("tools") or ()):
            reply = Call("exec", f"text(await tools.exec_command({json.dumps(reply.arguments)}));")
    call = {"name": reply.tool, "call_id": new_id("call")}
    if isinstance(reply.arguments, str):
        return call | {"type": "custom_tool_call", "input": reply.arguments}
    return call | {"type": "function_call", "arguments": json.dumps(reply.arguments)}


def responses_events(request, reply):
    """A reply as a stream of OpenAI's Responses API."""
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    for index, one in enumerate(reply if isinstance(reply, list) else [reply]):
        item = responses_item(request, one) | {"id": new_id("item")}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def gemini_events(request, reply):
    """A reply as a stream of Google's Gemini API."""
    if isinstance(reply, Say):
        parts = [{"text": reply.text}]
    else:
        calls = calls_in(reply, request["tools"][0]["functionDeclarations"])
        parts = [{"functionCall": {"name": call.tool, "args": call.arguments}} for call in calls]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


STREAMS = {"/messages": messages_events, "/responses": responses_events, ":streamGenerateContent": gemini_events}


def is_side_request(request):
    """The clients also ask for titles and for suggested prompts, which are no part of a turn."""
    if "input" in request:
        return "format" in (request.get("text") or {})
    return not request.get("tools") or "SUGGESTION MODE" in json.dumps(request.get("messages", [])[-2:])


def as_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = next((events for end, events in STREAMS.items() if self.path.partition("?")[0].endswith(end)), None)
        if stream is None:
            reply = Refuse(404, "The scripted model has no such endpoint")
        elif is_side_request(request):
            reply = Say('{"title": "Live check"}')
        else:
            reply = self.server.hold(request)
        if isinstance(reply, Refuse):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": reply.reason}}
            self.respond(reply.status, "application/json", json.dumps(error))
        else:
            self.respond(200, "text/event-stream", "".join(map(as_sent, stream(request, reply))))

    def respond(self, status, content_type, body):
        with suppress(ConnectionError):  # Some tests kill the client.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._held, self._held_of_subagents, self._refusal = queue.Queue(), queue.Queue(), None
        self.conversation = ""  # all that the latest request has told the model
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def hold(self, request):
        if self._refusal:
            return self._refusal
        self.conversation = json.dumps(request.get("messages") or request.get("contents") or request["input"])
        replies = queue.Queue()
        (self._held_of_subagents if "You are a subagent" in self.conversation else self._held).put(replies)
        return replies.get()

    def is_asked(self):
        return not self._held.empty()

    def reply(self, reply):
        if isinstance(reply, Refuse):
            self._refusal = reply  # Claude Code tries again, even after HTTP 400.
        self._held.get(timeout=30).put(reply)

    def reply_to_subagent(self, reply):
        self._held_of_subagents.get(timeout=30).put(reply)
