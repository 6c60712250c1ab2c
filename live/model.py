"""A model server on loopback. It holds each request of a turn until the test says what the reply is."""

import json
import queue
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str


@dataclass
class Run:
    command: str
    escalated: bool = False  # Codex asks permission only if the model asks to leave the sandbox.


@dataclass
class Call:
    """Any other tool. Only the Messages API is given these."""

    tool: str
    arguments: dict


@dataclass
class Refuse:
    status: int
    reason: str


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def messages_events(request, reply):
    """A reply as a stream of Anthropic's Messages API."""
    if isinstance(reply, Say):
        stop_reason, block = "end_turn", {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply.text}
    else:
        if isinstance(reply, Run):
            shell = next(tool["name"] for tool in request["tools"] if tool["name"] in ("Bash", "bash", "shell"))
            reply = Call(shell, {"command": reply.command})
        stop_reason, block = "tool_use", {"type": "tool_use", "id": new_id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(request, reply):
    """A reply as a stream of OpenAI's Responses API."""
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
    else:
        escalation = {"sandbox_permissions": "require_escalated", "justification": "May I?"} if reply.escalated else {}
        call = json.dumps({"cmd": reply.command} | escalation)
        if any(tool.get("name") == "exec_command" for tool in request.get("tools") or ()):
            item = {"type": "function_call", "name": "exec_command", "arguments": call}
        else:
            item = {"type": "custom_tool_call", "name": "exec", "input": f"text(await tools.exec_command({call}));"}
        item["call_id"] = new_id("call")
    response = {"id": new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": new_id("item")}},
        {"type": "response.completed", "response": response},
    ]


STREAMS = {"/v1/messages": messages_events, "/v1/responses": responses_events}


def is_side_request(request):
    """The clients also ask for titles and for suggested prompts, which are no part of a turn."""
    if "messages" in request:
        return not request.get("tools") or "SUGGESTION MODE" in json.dumps(request["messages"][-2:])
    return "format" in (request.get("text") or {})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = STREAMS.get(self.path.partition("?")[0])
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
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream(request, reply))
            self.respond(200, "text/event-stream", "".join(events))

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
        self.conversation = json.dumps(request.get("messages") or request["input"])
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
