"""Qwen Code's records: Claude Code's envelope around Gemini's parts, with telemetry that repeats most of them."""

import os
import re
from collections.abc import Iterator, Sequence

from seance.agents.base import APPROVED_AT_A_PROMPT, Log
from seance.agents.fields import (
    Record,
    amount,
    embedded,
    first_text,
    flatten,
    mapping,
    mappings,
    read_asks,
    text,
    unknown_record,
)
from seance.agents.gemini import tools as gemini
from seance.agents.qwen import subagents_folder
from seance.agents.scripts import first_calls
from seance.agents.tools import Edit, Shell, Steps, ToolTable, steps_of
from seance.agents.unchecked_calls import LenientParser
from seance.bounded import remember
from seance.events import (
    Answer,
    ApprovalAsked,
    Delegated,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Question,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Unread,
    Usage,
    Voice,
    WentOn,
)

_ASK, _PLAN, _CODE_MODE, _ENVELOPE = "ask_user_question", "exit_plan_mode", "exec", "tool_call"


class _Envelope:
    def steps(self, call: Step, arguments: Record) -> Steps:
        name, inner = _unwrapped(call.name, arguments)
        return [call] if name == _ENVELOPE else steps_of(TOOLS, call.id, name, inner, call.cwd)


TOOLS: ToolTable = {
    **gemini.TOOLS,
    _ENVELOPE: _Envelope(),
    "monitor": Shell(folder="directory"),
    "notebook_edit": Edit("notebook_path", "", "new_source"),
}
# No record ends a turn. The model may be asked again without one, as after a Stop hook or a failed request.
_GRACE, _GRACE_FOR_A_RETRY = 0.3, 10.0
_OWN_PROMPT = re.compile(r".*########\d+|[0-9a-f]*")  # Sub-agents and side queries have prompt ids of other forms.
_SUBAGENT_PROMPT = re.compile(r"[^#]+#([^#/]+)#\d+")
_NOTIFIED = re.compile(r"<task-id>([^<]{1,200})</task-id>(?:\s*<tool-use-id>([^<]{1,200})<)?")
_NEVER_STARTED = ("execution_denied", "invalid_tool_params", "tool_not_registered")
_APPROVALS = {
    "accept": APPROVED_AT_A_PROMPT,
    "modify": "You changed it at a prompt, and approved it.",
    "auto_accept": 'The approval mode, a rule or an answer of "always" allowed it.',
}


class QwenParser(LenientParser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.calls: dict[str, str] = {}  # each call that has no result yet -> its tool
        self.response_was_whole = False  # telemetry has told of a response that is not logged yet
        self.decisions: dict[str, str] = {}  # call -> how it came to be allowed

    def usage_of(self, record: Record) -> Usage | None:
        counts = mapping(record.get("usageMetadata"))
        parts = amount(counts.get("promptTokenCount")) + amount(counts.get("candidatesTokenCount"))
        total = amount(counts.get("totalTokenCount")) or parts
        fresh, window = total - amount(counts.get("cachedContentTokenCount")), amount(record.get("contextWindowSize"))
        return Usage(text(record.get("uuid")), fresh, total, window) if fresh > 0 else None

    def approval_in(self, record: Record) -> str:
        call = text(mapping(record.get("toolCallResult")).get("callId"))
        return _APPROVALS.get(self.decisions.get(call, ""), "")

    def _events_in(self, record: Record) -> Sequence[Event]:
        if not self.cwd:
            self.session_id = text(record.get("sessionId")) or self.session_id
        self._work_in(text(record.get("cwd")))
        kind, parts = record.get("type"), mapping(record.get("message")).get("parts")
        match kind:
            case "system":
                return self._system(record, mapping(record.get("systemPayload")))
            case "user" | "assistant" | "tool_result" if "content" in mapping(record.get("message")):
                return [Unread(f"a {kind} record with no parts")]
            case "user":
                return [*self._user(record, mappings(parts)), *_notified(flatten(parts))]
            case "assistant":
                return list(self._assistant(record, mappings(parts)))
            case "tool_result":
                return list(self._results(mapping(record.get("toolCallResult")), mappings(parts)))
        return [*unknown_record(kind)]

    def _user(self, record: Record, parts: list[Record]) -> list[Event]:
        said = flatten([part for part in parts if not text(part.get("text")).startswith("<system-reminder>")])
        said = said.partition(gemini.ATTACHMENTS)[0]
        if record.get("subtype") == "mid_turn_user_message":
            return [Message(Voice.QUEUED, text(mapping(record.get("systemPayload")).get("displayText")) or said)]
        is_typed = record.get("provenance", "real_user") == "real_user" and not (record.get("subtype") or self.subagent)
        voice = Voice.HUMAN if is_typed else Voice.INJECTED
        return [TurnStarted(), Described(branch=text(record.get("gitBranch"))), Message(voice, said)]

    def _assistant(self, record: Record, parts: list[Record]) -> Iterator[Event]:
        """An answer that Esc cut short is logged like a whole one, except that it has no token counts or telemetry."""
        is_whole, self.response_was_whole = self.response_was_whole or "usageMetadata" in record, False
        self.model = text(record.get("model")) or self.model
        calls = [mapping(part["functionCall"]) for part in parts if "functionCall" in part]
        yield WentOn()
        if said := flatten([part for part in parts if not part.get("thought")]).strip():
            yield Message(Voice.ASSISTANT, said)
        for number, call in enumerate(calls):
            key = text(call.get("id")) or f"{text(record.get('uuid'))}-{number}"
            yield from self._call(key, *_unwrapped(text(call.get("name")), embedded(call.get("args"))), record)
        if calls or (self.subagent and not said):
            return
        if is_whole or self.subagent:  # The client may ask again when a response holds only thoughts.
            yield TurnEnded(Ending.COMPLETED, grace=_GRACE if said else _GRACE_FOR_A_RETRY)
        else:
            yield TurnEnded(Ending.INTERRUPTED, grace=_GRACE)

    def _call(self, call: str, name: str, arguments: Record, record: Record) -> Sequence[Event]:
        remember(self.calls, call, name)
        if name == _ASK:
            return [Question(call, name, read_asks(arguments))]
        origin = text(mapping(record.get("forkedFrom")).get("sessionId"))
        steps = self._begin(call, name, arguments, steps_of(TOOLS, call, name, arguments, text(record.get("cwd"))))
        if name == _CODE_MODE and not self.subagent:  # Only a parent's log has the telemetry that settles them.
            for number, inner in enumerate(first_calls(first_text(arguments, "source", "code")), 1):
                steps += self._predict(steps_of(TOOLS, f"{call}:code:{number}", *inner, text(record.get("cwd"))))
        own = [step._replace(session_id=origin) for step in steps]
        return [*own, ApprovalAsked(call)] if name == _PLAN else own

    def _results(self, result: Record, parts: list[Record]) -> Iterator[Event]:
        responses = [mapping(part["functionResponse"]) for part in parts if "functionResponse" in part]
        if named := text(result.get("callId")):
            responses = [next((one for one in responses if one.get("id") == named), responses[0] if responses else {})]
        for response in responses:
            logged, name = named or text(response.get("id")), text(response.get("name"))
            call = self._open_call(logged, name)
            name, output = self.calls.pop(call, name), gemini.output_in(parts, logged)
            status = text(result.get("status")) or (
                "error" if "error" in mapping(response.get("response")) else "success"
            )
            if name == _ASK:
                yield _answer(call, status, output, result)
            else:
                was_approved = self.decisions.get(logged) == "accept"
                yield from self._finish(_ended(call, name, status, output, result)._replace(was_approved=was_approved))
            if mapping(result.get("resultDisplay")).get("status") == "background":
                yield Delegated(call)
            if status == "cancelled":
                yield TurnEnded(Ending.INTERRUPTED, grace=_GRACE)

    def _open_call(self, logged: str, name: str) -> str:
        """Some providers give a call no id, and its result then has one that the client made up."""
        if logged in self.calls:
            return logged
        return next((call for call, tool in self.calls.items() if tool == name), logged)

    def _system(self, record: Record, payload: Record) -> Sequence[Event]:
        if record.get("subtype") == "custom_title":
            return [Described(title=text(payload.get("customTitle")))]
        event = mapping(payload.get("uiEvent"))
        kind, prompt = text(event.get("event.name")).rpartition(".")[2], text(event.get("prompt_id"))
        if kind == "tool_call":
            remember(self.decisions, text(event.get("call_id")), text(event.get("decision")))
            if event.get("parent_call_id") or self._is_of_a_subagent_with_no_log(prompt):
                return self._call_in_telemetry(record, event)
        if not _OWN_PROMPT.fullmatch(prompt) or event.get("subagent_name"):
            return []
        self.response_was_whole = self.response_was_whole or kind == "api_response"
        if kind == "api_error":
            return [_failure(event)]
        was_cancelled = kind == "tool_call" and event.get("status") == "cancelled"
        return [TurnEnded(Ending.INTERRUPTED, grace=_GRACE)] if was_cancelled else []

    def _is_of_a_subagent_with_no_log(self, prompt: str) -> bool:
        """In older versions none has a log."""
        helper = _SUBAGENT_PROMPT.fullmatch(prompt)
        return helper is not None and not os.path.exists(f"{subagents_folder(self._log)}/agent-{helper[1]}.jsonl")

    def _call_in_telemetry(self, record: Record, event: Record) -> Sequence[Event]:
        """Telemetry tells of a call afterwards, and has its output only if it failed."""
        call = text(event.get("call_id")) or text(record.get("uuid"))
        name, arguments = _unwrapped(text(event.get("function_name")), embedded(event.get("function_args")))
        status = text(event.get("status")) or ("success" if event.get("success") else "error")
        marks = {"executionStatus": event.get("execution_status"), "errorType": event.get("error_type")}
        if marks["executionStatus"] == "success" and name == "run_shell_command" and not arguments.get("is_background"):
            marks["resultDisplay"] = {"exitCode": 0}  # The versions that log this status count any other as an error.
        ended = _ended(call, name, status, text(event.get("error")), marks)
        outcome = Outcome.NOT_RUN if event.get("decision") == "reject" else ended.outcome
        ended = ended._replace(outcome=outcome, was_approved=event.get("decision") == "accept")
        return self._nested(steps_of(TOOLS, call, name, arguments, text(record.get("cwd"))), name, arguments, ended)


def _unwrapped(name: str, arguments: Record) -> tuple[str, Record]:
    """A tool that the model has had to search for is called through an envelope, by its name in any case."""
    if name != _ENVELOPE or not (inner := text(arguments.get("name"))):
        return name, arguments
    return inner.lower() if inner.lower() in (*TOOLS, _ASK) else inner, embedded(arguments.get("arguments"))


def _notified(said: str) -> list[Delegated]:
    """A sub-agent's id is its type and then the id of the call that began it."""
    ended = _NOTIFIED.findall(said) if "<task-notification>" in said else []
    return [Delegated(call or task.rpartition("-")[2], is_working=False) for task, call in ended]


def _ended(call: str, name: str, status: str, output: str, result: Record) -> StepEnded:
    if result.get("executionStatus") == "not_started" or result.get("errorType") in _NEVER_STARTED:
        return StepEnded(call, Outcome.NOT_RUN, output)
    has_run = result.get("executionStatus") == "error"
    return gemini.ended(call, TOOLS.get(name), status, output, result.get("resultDisplay"), has_run)


def _answer(call: str, status: str, output: str, result: Record) -> Answer:
    answers = mappings(mapping(result.get("resultDisplay")).get("answers"))
    choices = tuple((text(answer.get("question")), text(answer.get("answer"))) for answer in answers)
    return Answer(call, _ASK, choices or ((("", output),) if status == "success" else ()))


def _failure(event: Record) -> TurnEnded:
    """Each attempt is logged. The client tries again unless the server has found fault with the request itself."""
    if "Abort" in text(event.get("error_type")):
        return TurnEnded(Ending.INTERRUPTED, grace=_GRACE)
    code = amount(event.get("status_code"))
    is_final = 400 <= code < 500 and code != 429
    reason = first_text(event, "error_message", "error")
    return TurnEnded(Ending.FAILED, reason, grace=_GRACE if is_final else _GRACE_FOR_A_RETRY)
