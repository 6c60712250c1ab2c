"""Codebuff and Freebuff: one program built twice, writing the same debug log to the same folders."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import ClassVar
from zlib import crc32

from seance.agents.base import Client, Log, Parser
from seance.agents.codebuff.calls import finished_calls, unanswered_call
from seance.agents.fields import Record, listed, mapping, mappings, parse_json, text, unknown_record
from seance.bounded import remember
from seance.events import (
    STR_REPLACE,
    WRITE_FILE,
    Ending,
    Event,
    LogMoved,
    Message,
    Step,
    TurnEnded,
    TurnStarted,
    Voice,
    Working,
)
from seance.paths import Home

_MESSAGES, _RUN_STATE = "chat-messages.json", "run-state.json"
_ROOT_AGENT = "main-agent"
_STEP_RECORD = re.compile(r"(Start|End) agent (\S+) step \d+ \(([^ )]*)")
_PROJECT_ROOT = re.compile(rb'"(?:projectRoot|cwd)":\s{0,4}("(?:[^"\\]|\\.){1,4096}")')
_MID_TURN = "The session ended before this response completed"
_PAYMENT_REQUIRED = 402
_PERHAPS_OVER = TurnEnded(Ending.INTERRUPTED, tentative=True)  # quiet, since it may be the last turn's error


class Codebuff(Client):
    name = "Codebuff"
    patterns = ("projects/*/chats/*/log.jsonl", "projects/by-path/*/chats/*/log.jsonl")
    programs: ClassVar[tuple[str, ...]] = ("codebuff", "cb")
    sidecars = (_MESSAGES, _RUN_STATE)
    logs_pid = True

    def roots(self, home: Home) -> list[str]:
        return [home.folder(".config/manicode", "FREEBUFF_CONFIG_DIR"), home.folder(".config/manicode")]

    def parser(self, log: Log) -> Parser:
        return CodebuffParser(log)

    def logs_in(self, path: str) -> list[Log]:
        return [Log(self.id, path, os.path.basename(os.path.dirname(path)))]


class Freebuff(Codebuff):
    name = "Freebuff"
    programs = ("freebuff",)
    shares_logs_with = "codebuff"


class CodebuffParser(Parser):
    """Only the messages named here count. The rest is noise, some of it at ERROR level, written even when idle."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.in_turn = False
        self.run = ""  # the root agent's run, once the runtime has started this turn
        self.ended_run = ""
        self.finish_owed = False  # an ended turn's closing record may come after the next turn's first
        self.calls: dict[str, bool] = {}
        self.saved_error = 0

    def writer_of(self, record: Record) -> int | None:
        pid = record.get("pid")
        return pid if type(pid) is int and 0 < pid < 2**31 else None

    def feed(self, record: Record) -> Sequence[Event]:
        message, data = record.get("msg"), mapping(record.get("data"))
        if not isinstance(message, str):
            return unknown_record(record.get("type"))
        if step := _STEP_RECORD.match(message):
            self._find_project()
            return self._step_started(step[2], step[3], data) if step[1] == "Start" else self._step_ended(data)
        if message.startswith("[send-message] Sending message"):
            config = mapping(data.get("runConfig"))
            self._identify(text(config.get("agent")), text(config.get("costMode")))
            return self._begin()
        if message == "Main prompt finished":
            return self._finished(text(data.get("outputType")) or text(mapping(data.get("output")).get("type")))
        if message.startswith(("Agent run cancelled by user", "Agent execution failed")):
            return self._stopped(data, Ending.INTERRUPTED if "cancelled" in message else Ending.FAILED)
        refused = message.startswith("[send-message]") and record.get("level") == "ERROR" and not self.run
        if refused or message.startswith("SDK client.run() failed"):
            return self._end(Ending.FAILED, _error_text(data) or message.removeprefix("[send-message] "))
        return self._aside(message, data)

    def _aside(self, message: str, data: Record) -> list[Event]:
        if message.startswith(("write_file ", "processStrReplace: Updated file")):
            tool = WRITE_FILE if message.startswith("write_file") else STR_REPLACE
            return [Working(Step("", tool, path=text(data.get("path"))))]
        if message.startswith("Loaded chat state") and (chat := os.path.basename(text(data.get("chatId")))):
            chats = os.path.dirname(os.path.dirname(self._log.path))
            return [LogMoved(os.path.join(chats, chat, "log.jsonl"))]
        return []

    def _identify(self, agent: str, cost_mode: str = "") -> None:
        if "-free" in agent or cost_mode == "free":
            self.client = "freebuff"

    def _find_project(self) -> None:
        """The log names no folder. The saved state beside it does, near its start."""
        if self.cwd:
            return
        try:
            descriptor = os.open(os.path.join(os.path.dirname(self._log.path), _RUN_STATE), os.O_RDONLY | os.O_NONBLOCK)
            with open(descriptor, "rb") as state:
                found = _PROJECT_ROOT.search(state.read(256 * 1024) or b"")
        except (OSError, ValueError):
            return
        self._work_in(text(parse_json(found[1])) if found else "")

    def _begin(self) -> list[Event]:
        abandoned = self._end(Ending.INTERRUPTED) if self.run else []
        self.finish_owed = self.finish_owed or bool(abandoned)
        self.in_turn = True
        return [*abandoned, TurnStarted()]

    def _end(self, ending: Ending, message: str = "") -> list[Event]:
        was_in_turn, self.in_turn = self.in_turn, False
        self.ended_run, self.run = self.run or self.ended_run, ""
        return [TurnEnded(ending, message)] if was_in_turn else []

    def _step_started(self, agent: str, input_id: str, data: Record) -> list[Event]:
        if "-" in input_id:  # a sub-agent
            return []
        self._identify(agent)
        run = text(data.get("runId")) or input_id
        # Told again once the runtime has started, in case a tentative ending was believed meanwhile.
        events: list[Event] = [] if self.in_turn and self.run else self._begin()
        if run != self.run and (prompt := text(data.get("prompt"))):
            events.append(Message(Voice.HUMAN, prompt))
        self.run, self.model = run, text(data.get("model")) or self.model
        return [*events, Working()]

    def _step_ended(self, data: Record) -> list[Event]:
        calls = self._new_calls(mappings(data.get("toolCalls")), mappings(data.get("toolResults")))
        if data.get("agentId") != _ROOT_AGENT:
            return calls
        self.finish_owed = False
        said = text(data.get("fullResponse")).strip()
        return [*([Message(Voice.ASSISTANT, said)] if said else []), *calls, Working()]

    def _new_calls(self, calls: list[Record], results: list[Record]) -> list[Event]:
        fresh = [call for call in calls if text(call.get("toolCallId")) not in self.calls]
        for call in fresh:
            if call_id := text(call.get("toolCallId")):
                remember(self.calls, call_id, True)
        return list(finished_calls(fresh, results))

    def _stopped(self, data: Record, ending: Ending) -> list[Event]:
        """A step that is cut short gets no End record. Its calls are at the end of the history."""
        history = mappings(data.get("messageHistory"))
        prompts = [index for index, item in enumerate(history) if "USER_PROMPT" in listed(item.get("tags"))]
        turn = history[prompts[-1] if prompts else 0 :]
        parts = [part for item in turn for part in mappings(item.get("content")) if part.get("type") == "tool-call"]
        events = self._new_calls(parts[-32:], turn)
        if data.get("agentId", _ROOT_AGENT) != _ROOT_AGENT:
            return events
        self.finish_owed = mapping(data.get("error")).get("statusCode") != _PAYMENT_REQUIRED
        if self.ended_run and data.get("runId") == self.ended_run and self.ended_run != self.run:
            return events
        return events + self._end(ending, _error_text(data))

    def _finished(self, output_type: str) -> list[Event]:
        if output_type != "error":
            return self._end(Ending.COMPLETED)
        owed, self.finish_owed = self.finish_owed, False
        return [] if owed else self._end(Ending.FAILED)

    def feed_sidecar(self, name: str, content: bytes) -> Sequence[Event]:
        return self._run_state(content) if name == _RUN_STATE else list(self._transcript(content))

    def _run_state(self, content: bytes) -> list[Event]:
        """Some turns end with no record at all, but their error is saved."""
        if _MID_TURN.encode() in content[-1024:] or b'"error"' not in content:
            self.saved_error = 0
            return []
        output = mapping(mapping(parse_json(content)).get("output"))
        error = text(output.get("message")) if output.get("type") == "error" else ""
        previous, self.saved_error = self.saved_error, crc32(error.encode(errors="replace"))
        if not error or error.startswith(_MID_TURN) or not self.in_turn:
            return []
        ending = Ending.INTERRUPTED if re.search(r"(?i)cancel|abort|interrupt", error) else Ending.FAILED
        # A new prompt saves the previous turn's error again, and a cancelled turn's save can come late.
        if self.saved_error == previous or (ending is Ending.INTERRUPTED and self.ended_run):
            return [] if self.run else [_PERHAPS_OVER]
        return self._end(ending, error)

    def _transcript(self, content: bytes) -> Iterator[Event]:
        last = mappings(parse_json(content))[-1:] if self.in_turn else []
        for message in last:
            if error := text(message.get("userError")):
                yield from () if self.run else [TurnEnded(Ending.FAILED, error, tentative=True)]
            elif message.get("variant") == "ai":
                yield from unanswered_call(mappings(message.get("blocks")), self.calls)


def _error_text(data: Record) -> str:
    error = mapping(data.get("error"))
    message = text(error.get("message")) or text(data.get("error"))
    return f"Out of credits (HTTP 402): {message}" if error.get("statusCode") == _PAYMENT_REQUIRED else message
