"""The saved transcript. It can show a call before the log does, and is the only record of one that was cut off."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from seance.agents.codebuff.calls import ASK, call_steps
from seance.agents.fields import UUID_PATTERN, Record, mapping, mappings, read_asks, text
from seance.events import Event, Outcome, Question, Step, Working

# A call that an agent's script makes has a UUID, and never reaches the log under it.
_SCRIPTED_ID = re.compile(UUID_PATTERN)
_MAX_DEPTH = 8


class _SavedCall(NamedTuple):
    id: str
    name: str
    arguments: Record
    is_finished: bool
    is_running: bool


def unlogged_steps(messages: list[Record], logged: Container[str]) -> Iterator[Step]:
    """The calls that the log lacks: those cut off in any turn, and in the last all that follow the log's latest."""
    for message in messages:
        calls = list(_calls(mappings(message.get("blocks"))))
        known = max((index for index, call in enumerate(calls) if call.id in logged), default=-1)
        for index, call in enumerate(calls):
            is_unlogged = not call.is_finished or (message is messages[-1] and index > known)
            if is_unlogged and call.id not in logged:
                yield from (step for step in _steps(call, Outcome.UNKNOWN) if step.command or step.path)


def call_in_hand(blocks: list[Record], logged: Container[str]) -> list[Event]:
    """The question or the tool that the last message waits on."""
    calls = list(_calls(blocks))
    waiting = [call for call in calls if call.is_running and call.id not in logged]
    if question := next((call for call in waiting if call.name == ASK), None):
        return [Question(question.id, ASK, read_asks(question.arguments))]
    if waiting:
        return [Working(step) for step in _steps(waiting[-1], Outcome.PENDING)[-1:]]
    return [Working()] if calls or any(block.get("type") == "ask-user" for block in blocks) else []


def _calls(blocks: list[Record], depth: int = 0) -> Iterator[_SavedCall]:
    for block in blocks:
        if block.get("type") == "tool" and not _SCRIPTED_ID.fullmatch(call := text(block.get("toolCallId"))):
            is_finished = "output" in block
            yield _SavedCall(
                call, text(block.get("toolName")), mapping(block.get("input")), is_finished, not is_finished
            )
        elif block.get("type") == "agent" and depth < _MAX_DEPTH:
            status, inner = block.get("status"), _calls(mappings(block.get("blocks")), depth + 1)
            if "command" in (params := mapping(block.get("params"))):
                call = text(block.get("spawnToolCallId")) or text(block.get("agentId"))
                yield _SavedCall(call, "basher", params, status == "complete", status == "running")
                inner = (nested for nested in inner if nested.arguments.get("command") != params["command"])
            yield from (call._replace(is_running=call.is_running and status == "running") for call in inner)


def _steps(call: _SavedCall, outcome: Outcome) -> list[Step]:
    steps = call_steps(Step(call.id, call.name, call.name, call.arguments, outcome=outcome), call.arguments)
    return [step for step in steps if isinstance(step, Step)]
