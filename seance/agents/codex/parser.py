"""Codex's records as events."""

import re
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from seance.agents.base import Log, Parser
from seance.agents.codex.call_matcher import CallMatcher
from seance.agents.fields import (
    Record,
    amount,
    between,
    embedded,
    first_text,
    flatten,
    listed,
    mapping,
    mappings,
    read_asks,
    text,
    unknown_record,
)
from seance.bounded import remember
from seance.events import (
    Answer,
    Delegated,
    Described,
    Ending,
    Event,
    LeftOpen,
    Limit,
    Message,
    Question,
    Seen,
    TurnEnded,
    TurnStarted,
    Unread,
    Usage,
    Voice,
)
from seance.text.times import LAST_MOMENT, parse_time

_ASK = "request_user_input"
_BOOKKEEPING = frozenset(
    {"compacted", "world_state", "token_usage_record", "retained_context", "inter_agent_communication_metadata"}
    | {"reasoning", "additional_tools", "agent_message", "ghost_snapshot", "web_search_call", "tool_search_call"}
    | {"tool_search_output", "compaction", "image_generation_call", "context_compaction", "compaction_trigger"}
    | {"security_risk_score", "realtime_item", "inter_agent_communication", "configuration_update"}
)
_COPYING_TAKES = 1.0  # seconds
_YIELDED = re.compile(r'(?:^Process running with session ID |(?<!\\)"session_id": ?)(\d+)', re.MULTILINE)
_ABOUT_A_SUBAGENT = re.compile(r'(<subagent_notification>\s*)?\{"agent_(?:id|path)": ?"([\w-]{1,100})"')
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|subagent_notification|turn_aborted"
    r"|user_action|codex_\w+|recommended_plugins|skill|permissions instructions|apps_instructions"
    r"|[a-z]+-profile|/?image)\b"
    r"|Warning: apply_patch was requested|Generate a (?:concise|short) (?:UI |tab )?title)"
)


class CodexParser(Parser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.has_header = False
        self.paginated = False
        self.own_history_start = 0
        self.last_said: dict[str, list[Any]] = {}  # role -> [checksum, the kinds of record that held it...]
        self.questions: dict[str, bool] = {}  # call -> whether a timer may answer in the human's place
        self.ledger: Record = {}  # the matcher's memory
        self._matcher = CallMatcher(self.ledger)
        self._running: set[str] = set()
        self._copied_until = 0.0
        self._finished: dict[str, bool] = {}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._matcher = CallMatcher(self.ledger)

    def usage_of(self, record: Record) -> Usage | None:
        """The same count is logged again whenever the rate limits change, so the running total tells them apart."""
        if not (info := mapping(mapping(record.get("payload")).get("info"))):
            return None
        last, total = mapping(info.get("last_token_usage")), mapping(info.get("total_token_usage"))
        context = amount(last.get("input_tokens")) + amount(last.get("output_tokens"))
        tokens = max(0, context - amount(last.get("cached_input_tokens")))
        window = amount(info.get("model_context_window"))
        return Usage(str(amount(total.get("total_tokens"))), tokens, context, window) if context else None

    def limits_in(self, record: Record) -> Sequence[Limit]:
        """Older releases count the seconds until a reset from the record's own time."""
        if not (reported := mapping(mapping(record.get("payload")).get("rate_limits"))):
            return ()
        name, logged, limits = text(reported.get("limit_id")) or "codex", parse_time(self.time_of(record)) or 0.0, []
        for window in map(mapping, (reported.get("primary"), reported.get("secondary"))):
            used, seconds = window.get("used_percent"), 60 * amount(window.get("window_minutes"))
            resets = amount(window.get("resets_at")) or logged + amount(window.get("resets_in_seconds"))
            if isinstance(used, int | float) and used >= 0 and resets < LAST_MOMENT:
                limits.append(Limit(name, seconds, min(used, 100), resets))
        return limits

    def is_inherited(self, record: Record) -> bool:
        """Older rollouts do not say where the copy ends, but stamp all of it with the moment of copying."""
        if self.own_history_start:
            return amount(record.get("ordinal")) < self.own_history_start
        return self._copied_until > 0 and (parse_time(self.time_of(record)) or 0.0) < self._copied_until

    def feed(self, record: Record) -> Sequence[Event]:
        kind, payload, ordinal = record.get("type"), mapping(record.get("payload")), record.get("ordinal")
        if isinstance(ordinal, int) and ordinal < self.own_history_start:
            return []
        match kind:
            case "response_item" if mapping(record.get("metadata")).get("compaction_output"):
                pass
            case "response_item":
                return self._response(payload)
            case "event_msg":
                return self._event(payload)
            case "session_meta":
                if self.has_header and payload.get("id") != self.session_id:
                    self._copied_until = (parse_time(self.time_of(record)) or 0.0) + _COPYING_TAKES
                return self._header(payload)
            case "turn_context":
                self.project = text(payload.get("cwd")) or self.project
                self.cwd, self.model = self.cwd or self.project, text(payload.get("model")) or self.model
                self._grant(_writable_roots(payload) or self.granted)
                return [Described(asks_approval=payload.get("approval_policy") != "never")]
            case "world_state":
                sessions = mapping(mapping(mapping(payload.get("state")).get("command_sessions")).get("sessions"))
                return self._count_running(
                    *(key for key in sessions if mapping(sessions[key]).get("status") == "Running")
                )
            case None if "id" in record and "timestamp" in record:
                return self._header(record)
            case None if "record_type" in record:
                pass
            case _:
                return self._response(record)  # the old format has no wrapper
        return []

    def _header(self, meta: Record) -> list[Event]:
        """A fork or sub-agent repeats its parent's header after its own."""
        self.project = text(meta.get("cwd")) or self.project
        if self.has_header:
            return []
        self.has_header, self.cwd = True, self.project
        self._grant(listed(meta.get("runtime_workspace_roots")))
        self.session_id = text(meta.get("id")) or self.session_id
        self.subagent = "subagent" in mapping(meta.get("source"))
        self.paginated = meta.get("history_mode") == "paginated"
        if isinstance(start := meta.get("subagent_history_start_ordinal"), int):
            self.own_history_start = start
        spawned = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
        parents = (meta.get("session_id"), meta.get("parent_thread_id"), spawned.get("parent_thread_id"))
        if self.subagent:
            self.parent_id = next((parent for parent in map(text, parents) if parent not in ("", self.session_id)), "")
        return [Described(branch=text(mapping(meta.get("git")).get("branch")), opened=text(meta.get("timestamp")))]

    def _response(self, item: Record) -> Sequence[Event]:
        kind, call = text(item.get("type")), first_text(item, "call_id", "id")
        match kind:
            case "function_call":
                return self._function_call(call, text(item.get("name")), embedded(item.get("arguments")))
            case "custom_tool_call":
                name, source = text(item.get("name")), text(item.get("input"))
                if name == "exec":
                    return self._matcher.script(call, source, self.project, self.paginated)
                return self._matcher.call(call, name, {"input": source}, source)
            case "local_shell_call":
                return self._matcher.call(call, "local_shell", mapping(item.get("action")), item.get("action"))
            case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
                output = flatten(item.get("output")) or text(mapping(item.get("output")).get("content"))
                if call in self.questions:
                    return self._answer(call, output)
                events, yielded = [*self._matcher.output(call, output), *_delegated(output)], self._yielded(output)
                return events + self._count_running(*yielded) if yielded else events
            case "message":
                return self._message(item)
        return [] if kind in _BOOKKEEPING else unknown_record(kind)

    def _count_running(self, *started: str, ended: object = None) -> list[Event]:
        """A command that outlives its call is followed by its process id, until its item says that it is over."""
        before = len(self._running)
        self._running = (self._running | set(started)) - {str(ended)} - self._finished.keys()
        remember(self._finished, str(ended), True)
        return [Described(commands_running=len(self._running))] if len(self._running) != before else []

    def _yielded(self, output: str) -> list[str]:
        """Older rollouts have no items, so a command's end could never be seen in them."""
        return _YIELDED.findall(output[:2000]) if self.paginated or self.ledger.get("items_seen") else []

    def _function_call(self, call: str, name: str, arguments: Record) -> Sequence[Event]:
        if not name.startswith(_ASK):
            return self._matcher.call(call, name, arguments, arguments)
        timed = "autoResolutionMs" in arguments
        remember(self.questions, call, timed)
        note = "a timer may answer this in the user's place" if timed else ""
        question = Question(call, name, read_asks(arguments), blocking=name == _ASK, note=note)
        return [question] if question.blocking else [question, LeftOpen(question.prompt)]

    def _answer(self, call: str, output: str) -> list[Event]:
        timed, reply = self.questions.pop(call), embedded(output)
        if reply.get("accepted"):  # asked without waiting: the reply comes as the next prompt
            return []
        choices = tuple(
            (label, ", ".join(map(text, listed(mapping(answer).get("answers")))))
            for label, answer in mapping(reply.get("answers")).items()
        )
        return [Answer(call, _ASK, choices, "" if reply else output, certainly_human=not timed)]

    def _event(self, event: Record) -> Sequence[Event]:
        match event.get("type"):
            case "task_started":
                return [TurnStarted()]
            case "task_complete" if error := event.get("error"):
                return [TurnEnded(Ending.FAILED, _reason(error))]
            case "task_complete":
                return [TurnEnded(Ending.COMPLETED, text(event.get("last_agent_message")))]
            case "stream_error":
                return [Seen(note=f"retrying: {text(event.get('message'))}")]
            case "turn_aborted":
                return [TurnEnded(Ending.INTERRUPTED)]
            case "user_message" | "agent_message" as kind:
                return self._say("user" if kind == "user_message" else "assistant", text(event.get("message")), "event")
            case "item_completed":
                return self._item(mapping(event.get("item")))
            case None:
                return [Unread("an event of no known shape")]
        return []

    def _item(self, item: Record) -> Sequence[Event]:
        match item.get("type"):
            case "CommandExecution" | "FileChange" if item.get("source") != "user_shell":
                return [*self._matcher.item(item, self.project), *self._count_running(ended=item.get("process_id"))]
            case "SubAgentActivity":
                return [Delegated(text(item.get("agent_thread_id")), item.get("kind") in ("started", "interacted"))]
            case "Plan":
                return [LeftOpen("A plan waits for approval")]
            case "UserMessage":
                return self._say("user", flatten(item.get("content")), "item")
            case "AgentMessage" if not item.get("questions"):
                return self._say("assistant", flatten(item.get("content")), "item")
        return []

    def _message(self, item: Record) -> list[Event]:
        if item.get("role") == "assistant":
            return self._say("assistant", flatten(item.get("content")), "response")
        if item.get("role") != "user":
            return []
        blocks = [text(block.get("text")) for block in mappings(item.get("content"))] or [text(item.get("content"))]
        kinds = listed(mapping(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
        events: list[Event] = []
        typed = []
        for index, block in enumerate(blocks):
            if block.startswith("<user_shell_command>"):
                events.append(Message(Voice.COMMAND, block))
            elif _INJECTED.match(block) or (index < len(kinds) and not text(kinds[index]).startswith("user.")):
                if not self.cwd:
                    self._work_in(between(block, "cwd") or "")
                events += [Message(Voice.INJECTED, block), *_delegated(block)]
            else:
                typed.append(block)
        return events + self._say("user", "\n".join(filter(None, typed)), "response")

    def _say(self, role: str, said: str, source: str) -> list[Event]:
        """Only a message's first record is emitted, because it is logged in up to three kinds of record."""
        if said.startswith("# Context from my IDE setup"):
            said = said.rpartition("## My request for Codex:")[2].strip()
        if not said.strip():
            return []
        checksum = crc32("".join(said[:400].split())[:60].encode(errors="replace"))
        last = self.last_said.get(role, [None])
        if last[0] == checksum and source not in last:
            last.append(source)
            return []
        self.last_said[role] = [checksum, source]
        if role == "assistant":
            return [Message(Voice.ASSISTANT, said)]
        return [Message(Voice.INJECTED if self.subagent or _INJECTED.match(said) else Voice.HUMAN, said)]


def _delegated(said: str) -> list[Delegated]:
    """What the first version of its tools for sub-agents says of them: in a spawn's or a wait's output, or a notice."""
    if found := _ABOUT_A_SUBAGENT.match(said):
        return [Delegated(found[2], is_working=not found[1])]
    waited_for = mapping(embedded(said).get("status")) if said.startswith('{"status":') else {}
    return [Delegated(helper, is_working=False) for helper in waited_for]


def _writable_roots(context: Record) -> list[object]:
    """Each release names a turn's roots in one or more of these places."""
    entries = mappings(mapping(mapping(context.get("permission_profile")).get("file_system")).get("entries"))
    return [
        *listed(context.get("workspace_roots")),
        *listed(mapping(context.get("sandbox_policy")).get("writable_roots")),
        *filter(None, (mapping(entry.get("path")).get("path") for entry in entries if entry.get("access") == "write")),
    ]


def _reason(error: object) -> str:
    """The server's own answer is often quoted whole, as JSON."""
    message = text(error) or text(mapping(error).get("message"))
    return text(mapping(embedded(message).get("error")).get("message")) or message
