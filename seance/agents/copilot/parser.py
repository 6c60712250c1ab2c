"""Copilot CLI's events. Its sub-agents write to the same log, and only their calls are taken from it."""

import re
from collections.abc import Iterator, Sequence

from seance.agents.base import APPROVED_AT_A_PROMPT, Log
from seance.agents.copilot import workspace_field
from seance.agents.copilot.tools import ask_in, changes_in, printed_in, steps_in
from seance.agents.fields import Record, amount, embedded, first_text, mapping, mappings, text, unknown_record
from seance.agents.unchecked_calls import LenientParser
from seance.bounded import remember
from seance.events import (
    PROPOSE_PLAN,
    READ_FILE,
    RUN_COMMAND,
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Delegated,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Question,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
    WentOn,
)

_ASK, _POLLS = "ask_user", ("read_bash", "write_bash", "read_powershell", "write_powershell")
_COMMAND, _EDIT, _OTHER = "command", "edit", "other"
_THE_USER = "human_response"
_GRACE = 0.3  # One response can be logged as several messages, the one with its calls last.
_CALLS_KEPT = 256
# Calls, prompts and endings have a few fixed types. Any other type in these families tells of no work, and nor does an
# event that is marked as ephemeral: the client itself does without those on a resume.
_BOOKKEEPING = re.compile(
    r"(?:assistant|capabilities|commands?|custom_agent|elicitation|exit_plan_mode|external_tool|hook|human_response"
    r"|mcp|model|pending_messages|permission|sampling|session|skill|subagent|system|tool_search|user_input)\.[\w.]+"
    r"|tool\.execution_(?:partial_result|progress)"
)
_TRUSTED = re.compile(r"Folder (/.+) has been added to trusted folders")


class CopilotParser(LenientParser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.calls: dict[str, str] = {}  # each call that has no result yet -> its kind
        self.fates: dict[str, str] = {}  # call -> its outcome, should the turn be stopped before its result
        self.requests: dict[str, str] = {}  # a request for permission -> its call
        # A long command's result comes in a later call that polls its shell. This maps the shell's id, and the
        # polling call's, to the call that ran the command.
        self.shells: dict[str, str] = {}
        self.was_sent_back = False
        self.approvers: dict[str, str] = {}  # call -> who approved it
        self.helpers: dict[str, str] = {}  # a sub-agent -> the call that began it, until its first task is done
        self._has_sought_project = False

    def usage_of(self, record: Record) -> Usage | None:
        if record.get("type") != "session.usage_record":
            return None
        counts = mapping(mapping(record.get("data")).get("usage"))
        total = amount(counts.get("inputTokens")) + amount(counts.get("outputTokens"))
        fresh, context = total - amount(counts.get("cacheReadTokens")), 0 if _is_a_subagents(record) else total
        return Usage(text(record.get("id")), fresh, context, amount(counts.get("maxPromptTokens"))) if total else None

    def approval_in(self, record: Record) -> str:
        source = self.approvers.get(text(mapping(record.get("data")).get("toolCallId")))
        if not source:
            return ""
        return APPROVED_AT_A_PROMPT if source == _THE_USER else "The client approved it for you."

    def _events_in(self, record: Record) -> Sequence[Event]:
        kind, data = text(record.get("type")), mapping(record.get("data"))
        return [*self._work(record, kind, data), *self._delegation(kind, data, text(record.get("agentId")))]

    def _delegation(self, kind: str, data: Record, helper: str) -> list[Delegated]:
        """A sub-agent can be given more to do. Then only its own messages tell when it begins and ends."""
        call, ended = text(data.get("toolCallId")), []
        match kind:
            case "subagent.started" if data.get("executionMode") != "sync":
                remember(self.helpers, helper or call, call)
                return [Delegated(helper or call)]
            case "user.message" if helper in self.helpers:
                return [Delegated(helper)]
            case "subagent.completed" | "subagent.failed" | "abort":
                ended = [one for one, began in self.helpers.items() if one == helper or began == call != ""]
            case "system.notification":
                ended = [text(mapping(data.get("kind")).get("agentId"))]
            case "assistant.message" if self.helpers.get(helper) == "" and not data.get("toolRequests"):
                ended = [helper]
            case "session.shutdown" | "session.resume":
                ended = list(self.helpers)
        ended = [one for one in ended if one in self.helpers]
        self.helpers |= dict.fromkeys(ended, "")
        return [Delegated(one, is_working=False) for one in ended]

    def _work(self, record: Record, kind: str, data: Record) -> Sequence[Event]:
        if not (self.cwd or self._has_sought_project or "context" in data):
            self._has_sought_project = True
            self._work_in(workspace_field(self._log.path, "cwd"))
        match kind:
            case "assistant.message":
                return list(self._response(data, _is_a_subagents(record)))
            case "tool.execution_start":
                return self._start(data)
            case "tool.execution_complete":
                return [] if data.get("isUserRequested") else list(self._result(data))
            case "permission.requested" | "permission.completed":
                return self._permission(data)
            case "abort" | "user.message" | "tool.user_requested":
                pass
            case _ if not (record.get("ephemeral") or _BOOKKEEPING.fullmatch(kind)):
                return [*unknown_record(kind)]
        return [] if _is_a_subagents(record) else self._turn(kind, data) or self._session(kind, data)

    def _turn(self, kind: str, data: Record) -> list[Event]:
        match kind:
            case "user.message":
                return self._prompt(data)
            case "tool.user_requested":
                return [Message(Voice.COMMAND, f"!{text(mapping(data.get('arguments')).get('command'))}")]
            case "assistant.turn_start":
                return [WentOn()]
            case "session.task_complete":
                return [TurnEnded(Ending.COMPLETED, text(data.get("summary")), grace=_GRACE)]
            case "session.error":
                return [TurnEnded(Ending.FAILED, text(data.get("message")), grace=_GRACE)]
            case "abort":
                return [*self._stop_calls(), TurnEnded(Ending.INTERRUPTED)]
            case "session.shutdown" if self.calls:
                return [*self._stop_calls(), TurnEnded(Ending.INTERRUPTED)]
        return []

    def _session(self, kind: str, data: Record) -> list[Event]:
        match kind:
            case "session.start" | "session.resume" | "session.context_changed":
                context = mapping(data.get("context")) or data
                self._work_in(text(context.get("cwd")))
                self.session_id = text(data.get("sessionId")) or self.session_id
                self.model = text(data.get("selectedModel")) or self.model
                described = Described(branch=text(context.get("branch")), opened=text(data.get("startTime")))
                return [described, *(self._stop_calls() if kind == "session.resume" else ())]
            case "session.model_change":
                self.model = text(data.get("newModel")) or self.model
            case "session.title_changed":
                return [Described(title=text(data.get("title")))]
            case "session.info" if not self.cwd and (trusted := _TRUSTED.match(text(data.get("message")))):
                self._work_in(trusted[1])  # The oldest logs name their folder nowhere else.
            case "hook.end" if data.get("hookType") == "agentStop":
                self.was_sent_back = mapping(data.get("output")).get("decision") == "block"
        return []

    def _prompt(self, data: Record) -> list[Event]:
        """A hook's reason for keeping the turn going is logged as if the user had typed it."""
        said, was_sent_back, self.was_sent_back = text(data.get("content")), self.was_sent_back, False
        if was_sent_back or data.get("source") not in (None, "user") or data.get("isAutopilotContinuation"):
            return [WentOn() if was_sent_back else TurnStarted(), Message(Voice.INJECTED, said)]
        if data.get("delivery") == "steering":
            return [WentOn(), Message(Voice.QUEUED, said)]
        return [TurnStarted(), Message(Voice.HUMAN, said)]

    def _response(self, data: Record, is_a_subagents: bool) -> Iterator[Event]:
        requests, said = mappings(data.get("toolRequests")), text(data.get("content")).strip()
        if not is_a_subagents:
            self.model = text(data.get("model")) or self.model
            yield from (WentOn(), *([Message(Voice.ASSISTANT, said)] if said else ()))
            if not requests and data.get("phase") != "commentary":
                yield TurnEnded(Ending.COMPLETED, grace=_GRACE)
        for request in requests:
            yield from self._call(text(request.get("toolCallId")), text(request.get("name")), request.get("arguments"))

    def _call(self, call: str, name: str, arguments: object) -> Sequence[Event]:
        if name == _ASK:
            remember(self.calls, call, _ASK, _CALLS_KEPT)
            return [Question(call, name, (ask_in(embedded(arguments)),))]
        if name in _POLLS and (polled := self.shells.get(first_text(embedded(arguments), "shellId", "sessionId"))):
            remember(self.shells, call, polled)
        steps = self._begin(call, name, arguments, steps_in(call, name, arguments))
        first = steps[0]
        is_edit = bool(first.path) and first.tool != READ_FILE
        remember(self.calls, call, _COMMAND if first.tool == RUN_COMMAND else _EDIT if is_edit else _OTHER, _CALLS_KEPT)
        return [*steps, ApprovalAsked(call)] if first.tool == PROPOSE_PLAN else steps

    def _start(self, data: Record) -> Sequence[Event]:
        """This is written before any prompt for permission, so it does not prove that the call began."""
        call = text(data.get("toolCallId"))
        events = [] if call in self.calls else self._call(call, text(data.get("toolName")), data.get("arguments"))
        if call not in self.fates and self.calls[call] != _EDIT:  # Only a permission prompt delays an edit.
            remember(self.fates, call, Outcome.UNKNOWN, _CALLS_KEPT)
        return events

    def _permission(self, data: Record) -> list[Event]:
        request = text(data.get("requestId"))
        if "result" not in data:
            call = text(mapping(data.get("permissionRequest")).get("toolCallId")) or request
            remember(self.requests, request, call)
            remember(self.fates, call, Outcome.NOT_RUN, _CALLS_KEPT)
            return [] if data.get("resolvedByHook") else [ApprovalAsked(call)]
        call = self.requests.pop(request, "") or text(data.get("toolCallId"))
        if text(mapping(data["result"]).get("kind")).startswith("approved"):
            remember(self.fates, call, Outcome.FAILED, _CALLS_KEPT)
            remember(self.approvers, call, text(data.get("decisionSource")))
        return [ApprovalAnswered(call)]

    def _result(self, data: Record) -> Iterator[Event]:
        call, error = text(data.get("toolCallId")), mapping(data.get("error"))
        kind, fate = self.calls.pop(call, ""), self.fates.pop(call, "")
        output = text(mapping(data.get("result")).get("content")) or text(error.get("message") or data.get("error"))
        has_failed = data.get("success") is False
        if kind == _ASK:
            reply = output.removeprefix("User responded: ").removeprefix("User selected: ")
            yield Answer(call, _ASK, () if has_failed else (("", reply),))
        elif has_failed:
            was_refused = error.get("code") in ("denied", "rejected") or fate == Outcome.NOT_RUN
            yield from self._end(
                StepEnded(call, Outcome.NOT_RUN if was_refused or kind == _EDIT else Outcome.FAILED, output)
            )
        elif kind == _COMMAND:
            printed = printed_in(call, output, data)
            if printed.alias and call not in self.shells:  # What is typed into a shell did not begin it.
                remember(self.shells, printed.alias, call)
            outcome = Outcome.FAILED if printed.exit_code else Outcome.DONE
            yield from self._end(StepEnded(call, outcome, output, printed=printed._replace(alias="")))
        else:
            yield from self._end(StepEnded(call, Outcome.DONE, output, changes_in(call, data)))
        if (polled := self.shells.pop(call, "")) and not has_failed:
            yield printed_in(polled, output, data)._replace(alias="")
        if error.get("code") == "rejected":  # A refusal that comes with no advice stops the turn.
            yield TurnEnded(Ending.INTERRUPTED, grace=_GRACE)

    def _end(self, ended: StepEnded) -> list[Event]:
        return self._finish(ended._replace(was_approved=self.approvers.get(ended.id) == _THE_USER))

    def _stop_calls(self) -> list[Event]:
        """After Esc, or a crash, a call gets no result. Its request for permission tells whether it had begun."""
        stopped = [
            event
            for call, kind in self.calls.items()
            if kind != _ASK
            for event in self._end(StepEnded(call, Outcome(self.fates.get(call, Outcome.NOT_RUN)), "It was stopped."))
        ]
        self.calls, self.fates, self.requests = {}, {}, {}
        return stopped


def _is_a_subagents(record: Record) -> bool:
    return bool(record.get("agentId") or mapping(record.get("data")).get("parentToolCallId"))
