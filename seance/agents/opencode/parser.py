"""The records that `Transcript` gives, as events. An assistant's message is one request to the model.

The diffs in a turn's summary are not used, because they also hold the user's own edits.
"""

import re
from collections.abc import Iterator, Sequence

from seance.agents.base import Log
from seance.agents.fields import (
    Record,
    amount,
    exit_code,
    listed,
    mapping,
    mappings,
    read_asks,
    text,
    unknown_record,
)
from seance.agents.tools import Edit, Patch, Plan, Read, Shell, ToolTable, Write, steps_of
from seance.agents.unchecked_calls import LenientParser
from seance.bounded import remember
from seance.events import (
    WRITE_FILE,
    Answer,
    ApprovalAsked,
    Delegated,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Question,
    StartAwaited,
    Step,
    StepEnded,
    StepStarted,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
    WentOn,
    Working,
)
from seance.text.times import format_time

TOOLS: ToolTable = {
    "bash": Shell(folder="workdir"),
    "shell": Shell(folder="workdir"),
    "read": Read("filePath path"),
    "write": Write("filePath path"),
    "edit": Edit("filePath path", "oldString", "newString"),
    "multiedit": Edit("filePath", "oldString", "newString"),
    "apply_patch": Patch("patchText"),
    "patch": Patch("patchText"),
    "plan_exit": Plan(),
}
_REFUSED_BY_GUARD = "seance-monitor"
_ASK = "question"
_USERS_COMMAND = "The following tool was executed by the user"
_ENDS_THE_TURN = re.compile(r"(?:Error: )?The user (?:rejected permission(?!.* the following feedback)|dismissed)")
_STOPPED_SUBTASK = ("task", "Cancelled")  # This is the only trace of Esc during a subtask command.
_NEVER_STARTED = re.compile(
    r"(?:Error: )?(?:seance-monitor|The user (?:rejected|declined|has specified a rule|dismissed)|Permission denied: )"
    r"|No tool named|Invalid arguments for tool"
)
# A crash or the upgrade closed the call, or a patch stopped halfway.
_MAY_HAVE_RUN = re.compile(r"^Tool execution (?:interrupted: |was interrupted before)|\. Completed before failure: ")
_IDLE_ENDINGS = {"succeeded": Ending.COMPLETED, "failed": Ending.FAILED, "interrupted": Ending.INTERRUPTED}
_END_CUT_OFF = re.compile(r"\.\.\.\d+ \w+ truncated\.\.\.|tool truncated output as it|truncated due to length limit")
_NOTE_LENGTH = 600  # The note on output that was cut off is within this many characters of its end.
_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})\.")
_MARKS_STARTS = (1, 19)  # From this version on, a command is known to gain metadata as soon as it has started.
_GRACE = 5.0  # If another request follows a response, it has begun within this time.
_LAST_MILLISECOND = 253402300799999  # of the year 9999


class OpenCodeParser(LenientParser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.in_turn = False
        self.expects_request = False  # The last response called for another.
        self.speaker = "model"  # "user" for a command typed after `!`, and "summary" for a compaction
        self.has_called = self.was_refused = False  # in this request
        self.shells: dict[str, str] = {}  # a command that runs in the background -> the call that began it
        self.began = 0  # when the session was made; a fork's copies are older

    def time_of(self, record: Record) -> str:
        return format_time(at / 1000) if 0 < (at := amount(record.get("at"))) <= _LAST_MILLISECOND else ""

    def usage_of(self, record: Record) -> Usage | None:
        if record.get("type") != "response":
            return None
        counts = mapping(mapping(record.get("message")).get("tokens"))
        cache = mapping(counts.get("cache"))
        fresh = sum(amount(counts.get(key)) for key in ("input", "output", "reasoning")) + amount(cache.get("write"))
        return Usage(text(record.get("id")), fresh, fresh + amount(cache.get("read"))) if fresh else None

    def _events_in(self, record: Record) -> Sequence[Event]:
        call, tool = text(record.get("id")), text(record.get("tool"))
        match kind := record.get("type"):
            case "session":
                session = mapping(record.get("session"))
                self._work_in(text(session.get("directory")))
                self.parent_id = text(session.get("parentID"))
                self.subagent, self.began = bool(self.parent_id), amount(record.get("at"))
                return []
            case "notice":
                return self._notice(mapping(record.get("message")))
            case "prompt":
                return self._prompt(mappings(record.get("parts")))
            case "request":
                return self._request(mapping(record.get("message")))
            case "response":
                return self._response(mapping(record.get("message")))
            case "call" if self.speaker == "user":
                return [Message(Voice.COMMAND, f"!{text(mapping(record.get('input')).get('command'))}")]
            case "text" | "call" | "start" | "result" if self.speaker != "model":
                return []
            case "text":
                said = text(mapping(record.get("part")).get("text"))
                return [Message(Voice.ASSISTANT, said)] if said.strip() else []
            case "call":
                return list(self._call(call, tool, mapping(record.get("input")), text(record.get("version"))))
            case "start":
                return [StepStarted(call)] if isinstance(TOOLS.get(tool), Shell) else []
            case "result":
                state, is_own = mapping(record.get("state")), amount(record.get("at")) >= self.began
                return [*self._result(call, tool, state), *(self._left_running(call, state) if is_own else ())]
        return unknown_record(kind)

    def _notice(self, message: Record) -> Sequence[Event]:
        match kind := message.get("kind"):
            case "idle" if ending := _IDLE_ENDINGS.get(text(message.get("outcome"))):
                was_in_turn, self.in_turn, self.expects_request = self.in_turn, False, False
                return [TurnEnded(ending, text(mapping(message.get("error")).get("message")))] if was_in_turn else []
            case "synthetic":
                said = text(message.get("text"))
                news = self._background_ended(mapping(message.get("metadata")), said)
                # Such a notice wakes the agent, whose request is logged only once the model begins to answer.
                woken = [TurnStarted()] if news and not self.in_turn else []
                self.in_turn |= bool(news)
                return [*news, *woken, *self._prompt([{"type": "text", "text": said, "synthetic": True}])]
            case "restart":  # The server has taken up a turn that it was stopped in.
                self.in_turn = True
                return [TurnStarted()]
            case "shell":
                return [Message(Voice.COMMAND, f"!{text(message.get('command'))}")]
            case "compaction":
                return [WentOn()] if self.in_turn else []
            case "system" | "skill" | "agent-switched" | "model-switched" | "location-switched":
                return []
        return unknown_record(kind)

    def _left_running(self, call: str, state: Record) -> list[Event]:
        """A sub-agent or a command that goes on in the background, after its call has ended."""
        details = mapping(state.get("metadata"))
        if details.get("status") != "running" or state.get("status") != "completed":
            return []
        if shell := text(details.get("shellID")):
            remember(self.shells, shell, call)
            return [Described(commands_running=len(self.shells))]
        return [Delegated(child)] if (child := text(details.get("sessionID"))) else []

    def _background_ended(self, details: Record, said: str) -> list[Event]:
        if child := text(details.get("childID")):
            return [Delegated(child, is_working=False)]
        if call := self.shells.pop(text(details.get("shellID")), ""):
            output = said.partition('">\n')[2].removesuffix("</shell>")
            return [Printed(call, output, exit_code(details.get("exit"))), Described(commands_running=len(self.shells))]
        return []

    def _prompt(self, parts: list[Record]) -> list[Event]:
        """OpenCode adds parts of its own, such as the content of a file that the prompt mentions."""
        typed = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
        said = "\n".join(filter(None, (text(part.get("text")) or text(part.get("prompt")) for part in typed)))
        added = "\n".join(text(part.get("text")) for part in parts if part.get("synthetic"))
        self.speaker = "user" if added == _USERS_COMMAND else "model"
        if any(part.get("type") == "compaction" and part.get("auto") for part in parts):
            return [WentOn()]
        if not any(part.get("type") in ("text", "file", "subtask") for part in typed):
            return [Message(Voice.INJECTED, added)] if added and self.speaker == "model" else []
        if self.expects_request:
            return [Message(Voice.INJECTED if self.subagent else Voice.QUEUED, said)]
        self.in_turn = True
        return [TurnStarted(), Message(Voice.INJECTED if self.subagent else Voice.HUMAN, said)]

    def _request(self, message: Record) -> list[Event]:
        self._work_in(text(mapping(message.get("path")).get("cwd")))
        self.has_called = self.was_refused = False
        self.speaker = "summary" if message.get("summary") is True else self.speaker
        if self.speaker != "model":
            return []
        self.model = text(message.get("modelID")) or self.model
        was_in_turn, self.in_turn = self.in_turn, True
        return [WentOn() if was_in_turn else TurnStarted(), Working()]

    def _response(self, message: Record) -> list[Event]:
        speaker, self.speaker = self.speaker, "model"
        ending = self._ending(message)
        if speaker == "user" or (speaker == "summary" and not message.get("error")):
            return []
        self.in_turn, self.expects_request = ending is None or ending.grace > 0, ending is None
        return [ending] if ending else []

    def _ending(self, message: Record) -> TurnEnded | None:
        error, finish = mapping(message.get("error")), message.get("finish")
        is_complete = "completed" in mapping(message.get("time"))
        if error.get("name") == "MessageAbortedError" or self.was_refused:
            return TurnEnded(Ending.INTERRUPTED)
        if error:
            reason = text(mapping(error.get("data")).get("message")) or text(error.get("name"))
            return TurnEnded(Ending.FAILED, reason, grace=_GRACE if error.get("mayGoOn") else 0.0)
        if not is_complete and not finish:  # Its process was killed.
            return TurnEnded(Ending.INTERRUPTED)
        if finish == "tool-calls":
            return None
        # Versions differ on whether they make another request after these.
        return TurnEnded(Ending.COMPLETED, grace=_GRACE if self.has_called or finish in (None, "unknown") else 0.0)

    def _call(self, call: str, tool: str, arguments: Record, version: str) -> Iterator[Event]:
        self.has_called = True
        if tool == _ASK:
            yield Question(call, tool, read_asks(arguments))
            return
        yield from self._begin(call, tool, arguments, steps_of(TOOLS, call, tool, arguments))
        release = _VERSION.match(version)
        if isinstance(TOOLS.get(tool), Plan):
            yield ApprovalAsked(call)
        elif isinstance(TOOLS.get(tool), Shell) and release and (int(release[1]), int(release[2])) >= _MARKS_STARTS:
            yield StartAwaited(call)

    def _result(self, call: str, tool: str, state: Record) -> list[Event]:
        error = text(state.get("error"))
        self.was_refused |= bool(_ENDS_THE_TURN.match(error)) or (tool, error) == _STOPPED_SUBTASK
        if tool == _ASK:
            return [_answer(call, state)]
        ended = _completed(call, tool, state) if state.get("status") == "completed" else _failed(call, tool, state)
        return [*_nested_calls(call, state), *self._finish(ended)]


def _nested_calls(call: str, state: Record) -> Iterator[Event]:
    """The calls that a script made. They are logged with its result, and a hook sees them under the script's id.

    Those that were done come last, since calls with one id share an alert, which takes the last outcome.
    """
    output, calls = text(state.get("output")), mappings(mapping(state.get("metadata")).get("toolCalls"))
    for nested in sorted(calls, key=lambda nested: nested.get("status") != "error"):
        yield from steps_of(TOOLS, call, text(nested.get("tool")).replace(".", "_"), nested.get("input"))
        if nested.get("status") != "error":
            yield StepEnded(call, Outcome.DONE)
        else:
            yield StepEnded(call, Outcome.NOT_RUN if _REFUSED_BY_GUARD in output else Outcome.FAILED, output)


def _answer(call: str, state: Record) -> Answer:
    prompts = (ask.prompt for ask in read_asks(mapping(state.get("input"))))
    replies = (", ".join(map(text, listed(reply))) for reply in listed(mapping(state.get("metadata")).get("answers")))
    return Answer(call, _ASK, tuple(zip(prompts, replies, strict=False)))


def _failed(call: str, tool: str, state: Record) -> StepEnded:
    kind, details, error = TOOLS.get(tool), mapping(state.get("metadata")), text(state.get("error"))
    if isinstance(kind, Shell) and "output" in details:  # It was running when the user stopped it.
        return StepEnded(call, Outcome.FAILED, error, printed=Printed(call, text(details["output"])))
    if _MAY_HAVE_RUN.search(error):
        return StepEnded(call, Outcome.UNKNOWN, error)
    took_no_effect = isinstance(kind, Shell | Write | Edit | Patch) or _NEVER_STARTED.match(error)
    return StepEnded(call, Outcome.NOT_RUN if took_no_effect else Outcome.FAILED, error)


def _completed(call: str, tool: str, state: Record) -> StepEnded:
    details, output = mapping(state.get("metadata")), text(state.get("output"))
    if isinstance(TOOLS.get(tool), Shell):  # A command is "completed" whatever its exit code. A killed one has null.
        is_cut = len(output) > _NOTE_LENGTH and bool(_END_CUT_OFF.search(output[-_NOTE_LENGTH:]))
        code, is_running = exit_code(details.get("exit")), details.get("status") == "running"
        printed = Printed(call, output, code, is_running, text(details.get("outputPath")), is_cut)
        return StepEnded(call, Outcome.DONE if details.get("exit", 0) == 0 else Outcome.FAILED, output, printed=printed)
    if isinstance(existed := details.get("exists"), bool):
        steps = steps_of(TOOLS, call, tool, state.get("input"))
        written = (step for step in steps if isinstance(step, Step) and step.tool == WRITE_FILE)
        return StepEnded(call, Outcome.DONE, output, tuple(step._replace(existed=existed) for step in written))
    return StepEnded(call, Outcome.NOT_RUN if tool == "invalid" else Outcome.DONE, output)
