"""Antigravity's steps as events."""

import re
from collections.abc import Iterator, Sequence

from seance.agents.antigravity import SHORT_TRANSCRIPT
from seance.agents.base import Log, Parser
from seance.agents.fields import (
    Record,
    between,
    exit_code,
    mapping,
    mappings,
    parse_json,
    text,
    unknown_record,
)
from seance.agents.tools import Edit, Read, Shell, ToolTable, Write, steps_from
from seance.bounded import remember
from seance.events import (
    Delegated,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Voice,
    WentOn,
)
from seance.paths import is_under

_REPLACE = Edit("TargetFile", "TargetContent", "ReplacementContent", edits="ReplacementChunks")
_TOOLS: ToolTable = {
    "run_command": Shell("CommandLine", folder="Cwd"),
    "view_file": Read("AbsolutePath"),
    "write_to_file": Write("TargetFile", "CodeContent"),
    "replace_file_content": _REPLACE,
    "multi_replace_file_content": _REPLACE,
}
_HOLDS_MANY_PROJECTS = re.compile(r"/[^/]*/?|/(?:home|Users)/[^/]+/?")
_EXIT_CODE = re.compile(r"The command failed with exit code: (\d{1,3})")
_SPAWNED = re.compile(r'"conversationId": *"([\w-]{1,100})"')
_SENDER = re.compile(r"\[Message\] timestamp=\S+ sender=([\w-]{1,100})")
# The client asks the model again after an error, and counts a response with neither words nor calls as one.
_GRACE_FOR_AN_ERROR, _GRACE_FOR_A_RETRY = 10.0, 60.0
_OUTCOMES = {"DONE": Outcome.DONE, "RUNNING": Outcome.DONE, "ERROR": Outcome.FAILED}


class AntigravityParser(Parser):
    """Calls have no ids. A call's result is the step whose index follows it, and may be written first."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.results: dict[str, str] = {}

    def time_of(self, record: Record) -> str:
        return text(record.get("created_at"))

    def feed(self, record: Record) -> Sequence[Event]:
        kind, index, content = text(record.get("type")), record.get("step_index"), text(record.get("content"))
        if not kind or not isinstance(index, int):
            return unknown_record(kind)
        if kind == "USER_INPUT":
            voice = Voice.HUMAN if record.get("source") == "USER_EXPLICIT" else Voice.INJECTED
            return [TurnStarted(), Message(voice, between(content, "USER_REQUEST") or content)]
        if kind == "PLANNER_RESPONSE":
            return list(self._response(index, content, mappings(record.get("tool_calls"))))
        if kind == "ERROR_MESSAGE":
            return [WentOn(), TurnEnded(Ending.FAILED, content, grace=_GRACE_FOR_A_RETRY)]
        if kind == "SYSTEM_MESSAGE" and (sender := _SENDER.search(content, 0, 1000)):
            return [TurnStarted(), Message(Voice.INJECTED, content), Delegated(sender[1], is_working=False)]
        if record.get("source") != "MODEL":
            return []
        outcome = (
            Outcome.FAILED if record.get("exit_code") else _OUTCOMES.get(text(record.get("status")), Outcome.UNKNOWN)
        )
        remember(self.results, f"step-{index}", outcome)
        ended = StepEnded(f"step-{index}", outcome, content, printed=_printed(f"step-{index}", record, content))
        spawned = _SPAWNED.findall(content) if "\nCreated the following subagents" in f"\n{content[:200]}" else []
        return [ended, *map(Delegated, spawned)]

    def _response(self, index: int, said: str, calls: list[Record]) -> Iterator[Event]:
        yield WentOn()
        if said.strip():
            yield Message(Voice.ASSISTANT, said)
        for position, call in enumerate(calls, index + 1):
            arguments = mapping(call.get("args"))
            if self._log.path.endswith(SHORT_TRANSCRIPT):
                arguments = {name: _decoded(value) for name, value in arguments.items()}
            name, call_id = text(call.get("name")), f"step-{position}"
            outcome = Outcome(self.results.get(call_id, Outcome.PENDING))
            existed = False if arguments.get("Overwrite") is False else None
            if name == "run_command":
                self._widen_project(text(arguments.get("Cwd")))
            yield from steps_from(_TOOLS, Step(call_id, name, name, arguments, existed=existed, outcome=outcome))
        if not calls:
            yield TurnEnded(Ending.COMPLETED, grace=0.0 if said.strip() else _GRACE_FOR_AN_ERROR)

    def _widen_project(self, folder: str) -> None:
        """No record names the project. It is taken to be the first command's folder, or a later one above that."""
        if not self.cwd or (is_under(self.cwd, folder) and not _HOLDS_MANY_PROJECTS.fullmatch(folder)):
            self.cwd = self.project = folder


def _printed(call: str, record: Record, content: str) -> Printed:
    head = content[:300]
    code = exit_code(_EXIT_CODE.search(head) or record.get("exit_code"))
    code = 0 if code is None and "The command completed successfully" in head else code
    is_running = record.get("status") == "RUNNING"
    return Printed(call, content.replace("\n\t\t\t\t", "\n"), code, is_running, is_cut="truncated_fields" in record)


def _decoded(value: object) -> object:
    """The short transcript encodes each argument a second time, then may cut it short of its closing quote."""
    if not isinstance(value, str) or (decoded := parse_json(value)) is None:
        if isinstance(value, str) and value[:1] == '"':
            return value[1:].replace("\\n", "\n").replace('\\"', '"')
        return value
    return decoded
