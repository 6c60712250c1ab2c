"""Codebuff's tool calls. The log has them only after they ran."""

import json
from collections.abc import Iterator

from seance.agents.fields import (
    Record,
    checked,
    edit_step,
    exit_code,
    first_text,
    listed,
    mapping,
    mappings,
    read_asks,
    text,
)
from seance.agents.tools import Edit, Shell, ToolTable, Write
from seance.events import (
    DELETE_FILE,
    WRITE_FILE,
    Answer,
    Event,
    Outcome,
    Printed,
    Question,
    Step,
    StepEnded,
    Unread,
)
from seance.shell.patches import diff_sides

ASK = "ask_user"
_SHELL = Shell(folder="cwd")
_TOOLS: ToolTable = {
    "run_terminal_command": _SHELL,
    "write_file": Write("path"),
    "str_replace": Edit("path", "oldString old", "newString new", edits="replacements"),
}


def finished_calls(calls: list[Record], results: list[Record]) -> Iterator[Event]:
    values = {
        text(result.get("toolCallId")): part.get("value")
        for result in results
        for part in mappings(result.get("content"))[:1]
    }
    for call in calls:
        call_id, name, arguments = text(call.get("toolCallId")), text(call.get("toolName")), mapping(call.get("input"))
        value = values.get(call_id)
        if name == ASK:
            question = Question(call_id, name, read_asks(arguments))
            yield from (question, Answer(call_id, name, tuple(_choices(question, mapping(value)))))
            continue
        result = mapping(value)
        outcome = Outcome.FAILED if result.get("errorMessage") or result.get("exitCode") else Outcome.DONE
        created = text(result.get("message")).startswith("Created")
        call_step = Step(call_id, name, name, arguments, existed=False if created else None, outcome=Outcome.UNKNOWN)
        yield from call_steps(call_step, arguments)
        if call_id in values:
            output = first_text(result, "errorMessage", "stdout", "message") + text(result.get("stderr"))
            yield StepEnded(call_id, outcome, output or _as_json(value), printed=_printed(call_id, value))


def _printed(call_id: str, value: object) -> Printed | None:
    """The commands of all the agents that one call spawned share its id, so they count as one."""
    results = [value] if isinstance(value, dict) else list(_bashers_results(value))
    if not any("stdout" in result or "exitCode" in result for result in results):
        return None
    output = "\n".join(text(result.get(stream)) for result in results for stream in ("stdout", "stderr"))
    codes = {exit_code(result.get("exitCode")) for result in results}
    return Printed(call_id, output, codes.pop() if len(codes) == 1 else None)


def _bashers_results(agents: object) -> Iterator[Record]:
    """A basher that was asked for a summary returns only that, which says nothing that can be relied on."""
    for agent in mappings(agents):
        if agent.get("agentType") == "basher":
            messages = mappings(mapping(agent.get("value")).get("value"))
            parts = (part for message in messages for part in mappings(message.get("content")))
            yield from [mapping(part.get("value")) for part in parts if part.get("type") == "json"] or [{}]


def call_steps(call: Step, arguments: Record) -> Iterator[Step | Unread]:
    match call.name:
        case "apply_patch":
            yield _patch(call, mapping(arguments.get("operation")))
        case "spawn_agents" | "spawn_agent_inline":
            yield call
            # A sub-agent that is handed a command runs it from a script, which logs no call of its own.
            for agent in mappings(arguments.get("agents")) or [arguments]:
                if "command" in (params := mapping(agent.get("params"))):
                    yield from _SHELL.steps(call, params)
        case "basher":
            yield from _SHELL.steps(call, mapping(arguments.get("params")) or arguments)
        case _:
            yield from _TOOLS[call.name].steps(call, arguments) if call.name in _TOOLS else [call]


def _patch(call: Step, operation: Record) -> Step | Unread:
    path, (old, new) = text(operation.get("path")), diff_sides(text(operation.get("diff")).split("\n"))
    match operation.get("type"):
        case "delete_file":
            return checked(call._replace(tool=DELETE_FILE, path=path))
        case "create_file":
            return checked(call._replace(tool=WRITE_FILE, path=path, new=new, existed=False))
    return edit_step(call, path, [(old, new)])


def _choices(question: Question, result: Record) -> Iterator[tuple[str, str]]:
    labels = {index: ask.header or ask.prompt for index, ask in enumerate(question.asks)}
    for answer in mappings(result.get("answers")):
        index = answer.get("questionIndex")
        picked = [answer.get("selectedOption"), *listed(answer.get("selectedOptions")), answer.get("otherText")]
        yield labels.get(index, "") if isinstance(index, int) else "", ", ".join(filter(None, map(text, picked)))


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
