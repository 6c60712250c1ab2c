"""Codebuff's debug log as events."""

import os
import re
from collections.abc import Sequence
from zlib import crc32

from seance.agents.base import Log, Parser
from seance.agents.codebuff.calls import finished_calls
from seance.agents.codebuff.chats import LOG, RUN_STATE, chat_that_started, project_of, records_in_later_chats
from seance.agents.codebuff.transcript import call_in_hand, unlogged_steps
from seance.agents.fields import Record, amount, listed, mapping, mappings, parse_json, text, unknown_record
from seance.bounded import remember
from seance.events import (
    STR_REPLACE,
    WRITE_FILE,
    Ending,
    Event,
    LogMoved,
    Message,
    Outcome,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
    Working,
)
from seance.shell.patches import diff_sides
from seance.text.times import parse_time

_ROOT_AGENT = "main-agent"
_STEP_RECORD = re.compile(r"(Start|End) agent (\S+) step \d+ \(([^ )]*)")
_STOPS = ("Agent run cancelled by user", "Agent execution failed")
_USERS_COMMANDS = re.compile(r"(?s)<user_terminal_commands>.*</user_terminal_commands>\s*")
_MID_TURN = "The session ended before this response completed"
_PAYMENT_REQUIRED = 402
_FILES_PROPOSED = 500
# The program stops a run for one of these reasons, and logs that as an error.
_STOP_REASON = re.compile(
    r"(?:Agent run error: )?(?:user-interrupt|logout|new-chat|history-resume|session-transition|process-exit)"
)
_TENTATIVE_END = TurnEnded(Ending.INTERRUPTED, tentative=True)  # It raises no notice: the error may be an older turn's.


class CodebuffParser(Parser):
    """Only the messages named here count. The rest is noise, some of it at ERROR level, written even when idle."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.in_turn = False
        self.run = ""  # the root agent's run, once the runtime has started this turn
        self.pid = 0  # of the process that has that run
        self.ended_run = ""
        self.finish_owed = False  # an ended turn's closing record may come after the next turn's first
        self.calls: dict[str, bool] = {}
        self.saved_error = 0
        self.runs: dict[str, bool] = {}  # those that were started in this log
        self.proposers: dict[str, bool] = {}  # sub-agents in a step, which can only propose their edits
        self.proposed: dict[str, int] = {}  # a file's checksum -> how many proposed edits were applied to it

    def writer_of(self, record: Record) -> int | None:
        pid = record.get("pid")
        return pid if type(pid) is int and 0 < pid < 2**31 else None

    def usage_of(self, record: Record) -> Usage | None:
        """The log has the size of the context, and no count of what was spent."""
        data = mapping(record.get("data"))
        context = amount(data.get("contextTokenCount"))
        return Usage("", context=context) if context and data.get("runId") == self.run else None

    def feed(self, record: Record) -> Sequence[Event]:
        message, data = record.get("msg"), mapping(record.get("data"))
        if not isinstance(message, str):
            return unknown_record(record.get("type"))
        if step := _STEP_RECORD.match(message):
            self._find_project()
            if step[1] == "Start":
                self.pid = self.writer_of(record) or 0
                return self._step_started(step[2], step[3], data)
            return self._step_ended(step[3], data)
        if message.startswith("[send-message] Sending message"):
            config = mapping(data.get("runConfig"))
            self._identify(text(config.get("agent")), text(config.get("costMode")))
            return self._begin()
        if message == "Main prompt finished":
            return self._finished(text(data.get("outputType")) or text(mapping(data.get("output")).get("type")))
        if message.startswith(_STOPS):
            is_quiet = "cancelled" in message or _STOP_REASON.fullmatch(_error_text(data))
            return self._stopped(data, Ending.INTERRUPTED if is_quiet else Ending.FAILED, self.time_of(record))
        refused = message.startswith("[send-message]") and record.get("level") == "ERROR" and not self.run
        if refused or message.startswith("SDK client.run() failed"):
            return self._end(Ending.FAILED, _error_text(data) or message.removeprefix("[send-message] "))
        return self._aside(message, data)

    def _aside(self, message: str, data: Record) -> list[Event]:
        if message.startswith(("write_file ", "processStrReplace: Updated file")):
            tool = WRITE_FILE if message.startswith("write_file") else STR_REPLACE
            if tool == STR_REPLACE and self.proposers:
                return []
            return [Working(Step("", tool, path=text(data.get("path")))), *self._applied_proposal(tool, data)]
        if message.startswith(("processFileBlock: Created", "processFileBlock: Updated")):
            return self._written(data, existed="patch" in data)
        if message.startswith("Loaded chat state") and (chat := os.path.basename(text(data.get("chatId")))):
            chats = os.path.dirname(os.path.dirname(self._log.path))
            return [LogMoved(os.path.join(chats, chat, LOG))]
        return []

    def _applied_proposal(self, tool: str, data: Record) -> list[Event]:
        """In MAX mode a script applies the chosen proposal, so no End record lists the edit."""
        if (key := _checksum(path := text(data.get("path")))) not in self.proposed:
            return []
        self.proposed[key] += 1
        call = Step(self._applied_id(key), tool, tool, {"path": path}, path=path, outcome=Outcome.UNKNOWN)
        if tool == WRITE_FILE:
            return [call._replace(new=text(data.get("content")))]
        old, new = _sides(data)
        return [call._replace(old=old, new=new), StepEnded(call.id, Outcome.DONE)]

    def _written(self, data: Record, existed: bool) -> list[Event]:
        if not self.proposed.get(key := _checksum(path := text(data.get("path")))):
            return []
        old, new = _sides(data) if existed else (None, text(data.get("cleanContent")))
        change = Step(self._applied_id(key), WRITE_FILE, path=path, old=old, new=new, existed=existed)
        return [StepEnded(change.id, Outcome.DONE, changes=(change,))]

    def _applied_id(self, key: str) -> str:
        return f"{self.run}.{next(reversed(self.calls), '')}.{key}.{self.proposed[key]}"

    def _identify(self, agent: str, cost_mode: str = "") -> None:
        """Only the root agent's name or the cost mode tells Freebuff from Codebuff, since they share their folders."""
        if "-free" in agent or cost_mode == "free":
            self.client = "freebuff"

    def _find_project(self) -> None:
        if not self.cwd:
            self._work_in(project_of(os.path.dirname(self._log.path)))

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
        remember(self.runs, text(data.get("runId")), True)
        if "-" in input_id:  # It is a sub-agent.
            if "implementor" in agent or "propose_str_replace" in listed(data.get("toolNames")):
                remember(self.proposers, input_id, True)
            return []
        self.proposers, self.proposed = {}, {}
        self._identify(agent)
        run = text(data.get("runId")) or input_id
        # The start is emitted again once the runtime has begun, in case a tentative ending took effect meanwhile.
        events: list[Event] = [] if self.in_turn and self.run else self._begin()
        if run != self.run and (prompt := text(data.get("prompt"))):
            events += _prompt(prompt)
        self.run, self.model = run, text(data.get("model")) or self.model
        return [*events, Working()]

    def _step_ended(self, input_id: str, data: Record) -> list[Event]:
        made = mappings(data.get("toolCalls"))
        calls = self._new_calls(made, mappings(data.get("toolResults")))
        self.proposers.pop(input_id, None)
        for call in (call for call in made if text(call.get("toolName")).startswith("propose_")):
            key = _checksum(text(mapping(call.get("input")).get("path")))
            remember(self.proposed, key, self.proposed.get(key, 0), _FILES_PROPOSED)
        if data.get("agentId") != _ROOT_AGENT:
            return calls
        self.finish_owed, self.proposed = False, {}
        said = text(data.get("fullResponse")).strip()
        return [*([Message(Voice.ASSISTANT, said)] if said else []), *calls, Working()]

    def _new_calls(self, calls: list[Record], results: list[Record]) -> list[Event]:
        fresh = [call for call in calls if text(call.get("toolCallId")) not in self.calls]
        for call in fresh:
            if call_id := text(call.get("toolCallId")):
                remember(self.calls, call_id, True)
        return list(finished_calls(fresh, results))

    def _stopped(self, data: Record, ending: Ending, stamp: str) -> list[Event]:
        """A step that is cut short gets no End record. Its calls are at the end of the history."""
        history = mappings(data.get("messageHistory"))
        prompts = [index for index, item in enumerate(history) if "USER_PROMPT" in listed(item.get("tags"))]
        turn = history[prompts[-1] if prompts else 0 :]
        parts = [part for item in turn for part in mappings(item.get("content")) if part.get("type") == "tool-call"]
        events = self._new_calls(parts[-32:], turn)
        run = text(data.get("runId"))
        is_known = not run or run in (self.run, self.ended_run, *self.runs)
        chat = None if is_known else chat_that_started(run, os.path.dirname(self._log.path), parse_time(stamp) or 0.0)
        if chat:  # After /new in mid-turn, the old turn's last records land in the new chat's log.
            self._work_in(project_of(chat))
            events = [_stray(event, chat) for event in events]
        self._identify(text(data.get("agentType")))
        self._find_project()
        if data.get("agentId", _ROOT_AGENT) != _ROOT_AGENT:
            return events
        self.finish_owed = mapping(data.get("error")).get("statusCode") != _PAYMENT_REQUIRED
        if chat:
            return events
        if self.ended_run and data.get("runId") == self.ended_run and self.ended_run != self.run:
            return events
        return events + self._end(ending, _error_text(data) if ending is Ending.FAILED else "")

    def _finished(self, output_type: str) -> list[Event]:
        if output_type != "error":
            return self._end(Ending.COMPLETED)
        owed, self.finish_owed = self.finish_owed, False
        return [] if owed else self._end(Ending.FAILED)

    def feed_sidecar(self, name: str, content: bytes) -> Sequence[Event]:
        self._find_project()
        if name == RUN_STATE:
            return self._stop_in_a_later_chat() or self._run_state(content)
        return self._transcript(mappings(parse_json(content)))

    def _stop_in_a_later_chat(self) -> list[Event]:
        """A chat that is left in mid-turn gets one last save, and no record of how the turn ended."""
        records = records_in_later_chats(self.run, os.path.dirname(self._log.path), self.pid) if self.run else ()
        return [
            event for record in records if text(record.get("msg")).startswith(_STOPS) for event in self.feed(record)
        ]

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
        is_quiet = _STOP_REASON.fullmatch(error) or re.search(r"(?i)cancel|abort|interrupt", error)
        ending = Ending.INTERRUPTED if is_quiet else Ending.FAILED
        # A new prompt saves the previous turn's error again, and a cancelled turn's save can come late.
        if self.saved_error == previous or (ending is Ending.INTERRUPTED and self.ended_run):
            return [] if self.run else [_TENTATIVE_END]
        return self._end(ending, error)

    def _transcript(self, messages: list[Record]) -> list[Event]:
        events: list[Event] = list(unlogged_steps(messages, self.calls))
        for message in messages[-1:] if self.in_turn else []:
            if error := text(message.get("userError")):
                events += [] if self.run else [TurnEnded(Ending.FAILED, error, tentative=True)]
            elif message.get("variant") == "ai":
                events += call_in_hand(mappings(message.get("blocks")), self.calls)
        return events


def _prompt(said: str) -> list[Message]:
    """The client puts each `!command` since the last prompt, and its output, before what was typed."""
    if not (commands := _USERS_COMMANDS.match(said)):
        return [Message(Voice.HUMAN, said)]
    return [Message(Voice.HUMAN, said[commands.end() :]), Message(Voice.INJECTED, commands[0])]


def _stray(event: Event, chat: str) -> Event:
    return event._replace(session_id=os.path.basename(chat), is_stray=True) if isinstance(event, Step) else event


def _checksum(path: str) -> str:
    return f"{crc32(os.path.normpath(path).encode(errors='replace')):x}"


def _sides(data: Record) -> tuple[str, str]:
    """The patch may start with the file's name, on lines that look like a removal and an addition."""
    return diff_sides(("@@" + text(data.get("patch")).partition("@@")[2]).splitlines())


def _error_text(data: Record) -> str:
    error = mapping(data.get("error"))
    message = text(error.get("message")) or text(data.get("error"))
    return f"Out of credits (HTTP 402): {message}" if error.get("statusCode") == _PAYMENT_REQUIRED else message
