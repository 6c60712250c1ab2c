"""Pool's records as events.

That each turn ends in `session.exit` is inferred, as are the shapes of an approval request and of a question,
because no real log has been seen.
"""

from collections.abc import Sequence

from seance.agents.base import Log, Parser
from seance.agents.fields import (
    Record,
    embedded,
    exit_code,
    first_text,
    listed,
    mapping,
    read_asks,
    text,
    unknown_record,
    usage_apart_from_cache,
)
from seance.agents.tools import Delete, Edit, Read, Shell, ToolTable, Write, steps_from
from seance.bounded import remember
from seance.events import (
    RUN_COMMAND,
    WRITE_FILE,
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Question,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
    Working,
)
from seance.paths import is_under

_TOOLS: ToolTable = {
    "shell": Shell("cmd command"),
    "read": Read("path"),
    "write": Write("path", "contents content"),
    "edit": Edit("path", "old_string", "new_string"),
    "remove": Delete("path"),
}
_BOOKKEEPING = frozenset(
    {"thought.start", "thought.end", "assistant_message.start", "tool_call.start", "tool_call.inference.end"}
    | {"model_reminder", "session.rewind"}
)


class PoolParser(Parser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.undecided: dict[str, bool] = {}  # call -> whether its approval was asked for
        self.folders: list[str] = []
        self.unprocessed_inputs = 0
        self.exits_to_confirm = 0
        self.gave_up = False

    def usage_of(self, record: Record) -> Usage | None:
        counts = mapping(record.get("tool_call_inference_end"))
        return usage_apart_from_cache(text(record.get("id")), counts, "cache_write_input_tokens")

    def feed(self, record: Record) -> Sequence[Event]:
        kind = text(record.get("type"))
        payload = mapping(record.get(kind.replace(".", "_")))
        if kind.startswith("session.") and kind not in _BOOKKEEPING:
            return self._session(kind, payload)
        match kind:
            case "tool_call.inference.start":
                self.model = self.model or text(mapping(payload.get("chat_completion_request")).get("model"))
                return [Working()]
            case "assistant_message.end":
                said = text(payload.get("assistant_message"))
                return [Message(Voice.ASSISTANT, said)] if said.strip() else []
            case "tool_call.parsed":
                return self._call(payload)
            case "tool_call.approval.request":
                return [self._request(first_text(payload, "tool_call_id", "id") or text(record.get("step_id")))]
            case "tool_call.approval":
                return self._decision(payload)
            case "tool_call.result":
                return self._result(payload)
        return [] if kind in _BOOKKEEPING else unknown_record(kind)

    def _session(self, kind: str, payload: Record) -> Sequence[Event]:
        match kind:
            case "session.start":
                self.folders = [text(folder) for folder in listed(payload.get("working_directories"))[:16]]
                self._work_in(next(iter(self.folders), ""))
                return []
            case "session.input":
                self.unprocessed_inputs += 1
                self.gave_up = False
                return [TurnStarted(), Message(Voice.HUMAN, text(payload.get("prompt")))]
            case "session.exit":
                return self._end(self._ending(text(payload.get("reason"))))
            case "session.error":
                error = payload.get("error")
                return self._end(TurnEnded(Ending.FAILED, text(error) or text(mapping(error).get("message"))))
            case "session.input.processed":
                return self._processed()
        return unknown_record(kind)

    def _ending(self, reason: str) -> TurnEnded:
        if "cancel" in reason:
            return TurnEnded(Ending.INTERRUPTED)
        if "error" in reason or self.gave_up:
            return TurnEnded(Ending.FAILED, "The agent gave up" if self.gave_up else reason.replace("_", " "))
        return TurnEnded(Ending.COMPLETED)

    def _end(self, ended: TurnEnded) -> list[Event]:
        self.unprocessed_inputs, self.exits_to_confirm, self.undecided = 0, 1, {}
        return [ended]

    def _processed(self) -> list[Event]:
        """This follows an exit, perhaps after the next prompt. Only without an exit does it end the turn."""
        if self.exits_to_confirm:
            self.exits_to_confirm = 0
            return []
        self.unprocessed_inputs = max(0, self.unprocessed_inputs - 1)
        return [] if self.unprocessed_inputs else [TurnEnded(Ending.COMPLETED)]

    def _call(self, payload: Record) -> Sequence[Event]:
        call, name = text(payload.get("id")), text(payload.get("name"))
        arguments = mapping(payload.get("args")) or embedded(payload.get("raw_args"))
        if name == "exit":
            self.gave_up = arguments.get("success") is False
            return []
        invalid = bool(payload.get("validation_error"))
        if not invalid:
            remember(self.undecided, call, False)
        if name == "question" and not invalid:
            return [Question(call, name, read_asks(arguments))]
        step = Step(call, name, name, arguments, outcome=Outcome.NOT_RUN if invalid else Outcome.PENDING)
        path = text(arguments.get("path"))
        self.project = next((folder for folder in self.folders if is_under(path, folder)), self.cwd)
        if name == "shell_send" and (typed := first_text(arguments, "input", "text", "cmd").strip()):
            return [step._replace(tool=RUN_COMMAND, command=typed)]
        return steps_from(_TOOLS, step)

    def _request(self, call: str) -> ApprovalAsked:
        """A request need not name its call. It is then for the oldest one that has had none."""
        if call not in self.undecided:
            call = next((call for call, asked in self.undecided.items() if not asked), "")
        remember(self.undecided, call, True)
        return ApprovalAsked(call)

    def _decision(self, payload: Record) -> list[Event]:
        call = text(payload.get("tool_call_id"))
        answered = (
            call if call in self.undecided else next((key for key, asked in self.undecided.items() if asked), call)
        )
        self.undecided.pop(answered, None)
        refusal = [StepEnded(call, Outcome.NOT_RUN, text(payload.get("reason")))] if payload.get("denied") else []
        return [ApprovalAnswered(answered), *refusal]

    def _result(self, payload: Record) -> list[Event]:
        call, name, output = text(payload.get("id")), text(payload.get("tool_name")), text(payload.get("observation"))
        self.undecided.pop(call, None)
        if name == "exit":
            return []
        if name == "question":
            return [Answer(call, name, (("", output),) if output and not payload.get("is_error") else ())]
        if payload.get("execution_error_kind") == "approval_denied":
            return [StepEnded(call, Outcome.NOT_RUN, output)]
        code = exit_code(mapping(payload.get("shell_run_tool_result")).get("exit_code"))
        printed = Printed(call, output, code, is_running="\nstatus: running" in output[:200])
        failed = payload.get("is_error") or code
        written = mapping(payload.get("write_tool_result"))
        changes: tuple[Step, ...] = ()
        if isinstance(existed := written.get("updated"), bool):
            content = "\n".join(map(text, listed(written.get("lines"))))
            changes = (Step(call, WRITE_FILE, path=text(written.get("path")), new=content, existed=existed),)
        return [StepEnded(call, Outcome.FAILED if failed else Outcome.DONE, output, changes, printed)]
