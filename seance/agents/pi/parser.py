"""Pi's entries as events. They form a tree, but are read in the order written: an abandoned branch's calls ran too."""

import re
from collections.abc import Iterator, Sequence

from seance.agents.base import Log
from seance.agents.fields import (
    Record,
    amount,
    decode_record,
    embedded,
    flatten,
    mapping,
    mappings,
    text,
    unknown_record,
)
from seance.agents.pi import parent_named_in
from seance.agents.scripts import first_calls
from seance.agents.sources.document import Document
from seance.agents.tools import Edit, Read, Shell, Steps, ToolTable, Write, steps_of
from seance.agents.unchecked_calls import LenientParser
from seance.events import (
    Answer,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Seen,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Unread,
    Usage,
    Voice,
    WentOn,
    Working,
)
from seance.shell.patches import read_unified_diff
from seance.text.times import parse_time

TOOLS: ToolTable = {
    "bash": Shell(),
    "powershell": Shell(powershell=True),
    "read": Read("path file_path"),
    "write": Write("path file_path"),
    "edit": Edit("path file_path", "oldText", "newText"),
}
_BOOKKEEPING = frozenset(
    {"thinking_level_change", "compaction", "branch_summary", "context_edit", "custom", "label", "usage"}
)
_UNSPOKEN_ROLES = frozenset({"system", "branchSummary", "compactionSummary"})
_COMMAND_END = re.compile(r"Command (?:exited with code (\d{1,3})|aborted|timed out after .*|terminated .*)\s*\Z")
_NEVER_STARTED = re.compile(r"seance-monitor|Tool execution was blocked|Tool \S+ not found|Skipped due to|Validation ")
_FULL_OUTPUT = re.compile(r"Full output: (/[^\]\n]+)\]")
_TRANSIENT_ERROR = re.compile(
    r"(?i)\b(?:429|50[0234]|529)\b|overloaded|rate.?limit|too many requests|unavailable|timed? ?out|terminated"
    r"|(?:server|internal|network|connection|returned).?error|connection.?(?:refused|lost)|fetch failed|socket"
    r"|context.(?:length|window)|prompt is too long"
    r"|other side closed|upstream.?connect|reset before headers|retry delay"
)
_NESTED_CALLS_KEPT, _NESTED_ERROR_KEPT = 256, 500  # Pi logs no more calls, and no more characters of an error.
_RETRIES = 3  # Pi's default
_RETRY_GRACE = 60.0  # A retry is logged only once the model has finished its answer.
_MOST_ANCESTORS = 8
_LONGEST_HEADER = 16 * 1024


class PiParser(LenientParser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.in_turn = False
        self.last_written = ""
        self.origins: list[tuple[str, str]] = []  # for a fork, see `folders_before`
        self.errors = 0  # how many requests in a row have failed in a way that Pi retries
        self.parent_id = parent_named_in(log.path)

    def is_inherited(self, record: Record) -> bool:
        return any(self.time_of(record) < forked for forked, _ in self.origins[:1])

    def usage_of(self, record: Record) -> Usage | None:
        message = mapping(record.get("message"))
        counts = mapping(message.get("usage"))
        fresh = sum(amount(counts.get(key)) for key in ("input", "cacheWrite", "output"))
        context = fresh + amount(counts.get("cacheRead")) if message.get("role") == "assistant" else 0
        return Usage(text(record.get("id")), fresh, context) if fresh else None

    def _events_in(self, record: Record) -> Sequence[Event]:
        match kind := text(record.get("type")):
            case "session":
                self._work_in(text(record.get("cwd")))
                self.session_id = text(record.get("id")) or self.session_id
                self.origins = _folders_before(record)
                return [Described(opened=self.time_of(record))]
            case "message":
                events = self._message(mapping(record.get("message")))
                if self.origins:
                    self._follow_fork(record, events)
                self.last_written = self.time_of(record)[:40]
                return events
            case "model_change":
                self.model = text(record.get("modelId")) or self.model
                return []
            case "session_info":
                return [Described(title=text(record.get("name")))]
            case "custom_message":
                return [Message(Voice.INJECTED, flatten(record.get("content")))]
        return [] if kind in _BOOKKEEPING else unknown_record(kind)

    def _follow_fork(self, record: Record, events: list[Event]) -> None:
        """A call that a fork has copied was made in its parent's folder, and is judged as it was there."""
        is_about_a_call = any(isinstance(event, Step | StepEnded) for event in events)
        earlier = [folder for until, folder in self.origins if is_about_a_call and self.time_of(record) < until]
        self.project = earlier[-1] if earlier else self.cwd

    def _message(self, message: Record) -> list[Event]:
        match role := text(message.get("role")):
            case "user":
                return self._prompt(message)
            case "assistant":
                return list(self._response(message))
            case "toolResult":
                return self._result(message)
            case "bashExecution":
                return [Message(Voice.COMMAND, f"!{text(message.get('command'))}")]
            case "custom" | "hookMessage":
                return [Message(Voice.INJECTED, flatten(message.get("content")))]
        return [] if role in _UNSPOKEN_ROLES else [Unread(f"a message whose role is {role[:40] or 'missing'}")]

    def _prompt(self, message: Record) -> list[Event]:
        """A prompt that steers a turn was typed before the entry that it follows."""
        said, typed = flatten(message.get("content")), amount(message.get("timestamp")) / 1000
        if self.in_turn and 0 < typed < (parse_time(self.last_written) or 0):
            return [Message(Voice.QUEUED, said)]
        self.in_turn, self.errors = True, 0
        return [TurnStarted(), Message(Voice.INJECTED if self.subagent else Voice.HUMAN, said)]

    def _response(self, message: Record) -> Iterator[Event]:
        if self.errors:
            yield WentOn()
        elif not self.in_turn:  # An extension has set it going, with no prompt.
            yield TurnStarted()
        yield Working()
        self.model = text(message.get("model")) or self.model
        if (said := flatten(message.get("content"))).strip():
            yield Message(Voice.ASSISTANT, said)
        calls = [block for block in mappings(message.get("content")) if block.get("type") == "toolCall"]
        reason, error = message.get("stopReason"), text(message.get("errorMessage"))
        will_retry = reason == "error" and self.errors < _RETRIES and _TRANSIENT_ERROR.search(error[:2000])
        self.errors = self.errors + 1 if will_retry else 0
        self.in_turn = reason not in ("error", "aborted") and (bool(calls) or reason == "toolUse")
        if self.in_turn:  # The calls in a response that broke off are never run.
            yield from (step for call in calls for step in self._steps(call))
        elif will_retry:
            yield Seen(note=f"retrying: attempt {self.errors} of {_RETRIES}")
            yield TurnEnded(Ending.FAILED, error, grace=_RETRY_GRACE)
        elif reason == "error":
            yield TurnEnded(Ending.FAILED, error)
        else:
            yield TurnEnded(Ending.INTERRUPTED if reason == "aborted" else Ending.COMPLETED)

    def _steps(self, block: Record) -> Iterator[Step]:
        call, name, arguments = text(block.get("id")), text(block.get("name")), block.get("arguments")
        yield from self._begin(call, name, arguments, _steps_of(call, name, arguments))
        if name == "codemode":
            for number, inner in enumerate(first_calls(text(mapping(arguments).get("code"))), 1):
                yield from self._predict(_steps_of(f"{call}/{number}", *inner))

    def _result(self, message: Record) -> list[Event]:
        call, output = text(message.get("toolCallId")), flatten(message.get("content"))
        details, is_error = mapping(message.get("details")), bool(message.get("isError"))
        ended = _ended(call, text(message.get("toolName")), output, is_error, text(details.get("patch")))
        # Pi has no tool for questions, but the extensions that add one report alike.
        choice = text(details.get("question")), text(details.get("answer"))
        answers = [Answer(call, text(message.get("toolName")), (choice,))] if all(choice) else []
        return [*self._nested_calls(mapping(message.get("nestedCalls")), details), *self._finish(ended), *answers]

    def _nested_calls(self, nested: Record, details: Record) -> Iterator[Event]:
        """Any tool can make them. Pi leaves out long arguments, but a script's details hold their beginning."""
        calls = mappings(nested.get("calls"))
        previews = {text(call.get("id")): text(call.get("args")) for call in mappings(details.get("calls"))}
        gaps = 0
        for call in calls:
            ended, name, arguments = _nested_result(call), text(call.get("name")), call.get("arguments")
            if arguments is None and self.foreseen.pop(ended.id, None) is not None:
                yield ended
                continue
            if arguments is None:
                gaps += name in TOOLS
                arguments = {"path": embedded(previews.get(ended.id, "").removesuffix("...") + '"}').get("path")}
            yield from self._nested(_steps_of(ended.id, name, arguments), name, arguments, ended)
        is_explained = any("arguments" not in call or call.get("status") == "unfinished" for call in calls)
        if gaps or (nested.get("complete") is False and (len(calls) >= _NESTED_CALLS_KEPT or not is_explained)):
            yield Unread("nested calls that Pi logged only in part")


def _steps_of(call: str, name: str, arguments: object) -> Steps:
    return without_mentions(steps_of(TOOLS, call, name, arguments))


def without_mentions(steps: Steps) -> Steps:
    """Pi drops the `@` with which a prompt mentions a file, should the model repeat it."""
    return [step._replace(path=step.path.removeprefix("@")) if isinstance(step, Step) else step for step in steps]


def _ended(call: str, name: str, output: str, is_error: bool, patch: str = "") -> StepEnded:
    if isinstance(tool := TOOLS.get(name), Shell):
        return _command_result(call, output, is_error)
    if is_error:
        took_no_effect = isinstance(tool, Write | Edit) or _NEVER_STARTED.match(output)
        return StepEnded(call, Outcome.NOT_RUN if took_no_effect else Outcome.FAILED, output)
    changes = read_unified_diff(patch if isinstance(tool, Edit) else "", Step(call, ""))
    return StepEnded(call, Outcome.DONE, output, tuple(changes))


def _nested_result(call: Record) -> StepEnded:
    """Its output is not logged, and its error may be cut short of the line which says that a command ran."""
    key, name, error = text(call.get("id")), text(call.get("name")), text(call.get("error"))
    if call.get("status") not in ("ok", "error"):
        return StepEnded(key, Outcome.UNKNOWN)
    ended = _ended(key, name, error, call["status"] == "error")
    is_command, is_whole = isinstance(TOOLS.get(name), Shell), 0 < len(error) < _NESTED_ERROR_KEPT
    if is_command and not (ended.printed or is_whole or _NEVER_STARTED.match(error)):
        return StepEnded(key, Outcome.FAILED, error, printed=Printed(key, error, is_cut=True))
    return ended


def _command_result(call: str, output: str, is_error: bool) -> StepEnded:
    """An error without Pi's own last line means that the command never ran: an extension refused it."""
    file = _FULL_OUTPUT.search(output[-2000:])
    printed = Printed(call, output, 0, file=file[1] if file else "")
    if not is_error:
        return StepEnded(call, Outcome.DONE, output, printed=printed)
    if not (end := _COMMAND_END.search(output, max(0, len(output) - 100))):
        return StepEnded(call, Outcome.NOT_RUN, output)
    printed = printed._replace(text=output[: end.start()], exit_code=int(end[1]) if end[1] else None)
    return StepEnded(call, Outcome.FAILED, output, printed=printed)


def _folders_before(header: Record) -> list[tuple[str, str]]:
    """For each ancestor that is still there, the nearest first: when it was forked, and its folder."""
    found: list[tuple[str, str]] = []
    while (path := text(header.get("parentSession"))) and len(found) < _MOST_ANCESTORS:
        parent = mapping(decode_record(Document(path).read(_LONGEST_HEADER).partition(b"\n")[0]))
        if folder := text(parent.get("cwd")):
            found.append((text(header.get("timestamp")), folder))
        header = parent if folder else {}
    return found
