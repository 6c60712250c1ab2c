"""A session's calls in the trajectory format that AgentBench replays, and comparing two of those."""

import os
import re
from collections import Counter
from itertools import chain
from typing import Any

from seance.agents import all_clients
from seance.agents.base import Log
from seance.agents.fields import Record, decode_record, mapping, mappings, text
from seance.errors import UserError, reason
from seance.events import (
    DELETE_FILE,
    MOVE_FILE,
    RUN_COMMAND,
    STR_REPLACE,
    WRITE_FILE,
    Outcome,
    Question,
    Step,
    StepEnded,
    Unread,
)
from seance.paths import is_under
from seance.sessions.discovery import Discovery
from seance.sessions.pins import find_pinned
from seance.sessions.reader import SessionReader
from seance.tail.lines import open_regular
from seance.text import clean, clean_name

_SAMPLE_BYTES = 2 * 1024 * 1024
_FREE_TEXT = ("command", "content", "old_string", "new_string")
_MAX_DEPTH = 30


def load_trajectory(source: str, discovery: Discovery) -> Record:
    """From a trajectory file, a log or a pin."""
    try:
        may_be_saved = os.path.lexists(source) and not discovery.client_of(os.path.abspath(source))
        return (may_be_saved and _saved_trajectory(source)) or export(find_log(source, discovery))
    except OSError as error:
        raise UserError(f"Cannot read {source}: {reason(error)}") from error


def find_log(source: str, discovery: Discovery) -> Log:
    """The log that a path or a pin names. May raise OSError."""
    if os.path.lexists(source):
        return _identify(os.path.abspath(source), discovery)
    if ":" not in source:
        raise UserError(f"{source} is neither a file nor a pin such as claude-code:<session id>.")
    return find_pinned(source, discovery)[0]


def export(log: Log) -> Record:
    reader = SessionReader(log)
    steps: list[Record] = []
    by_call: dict[str, list[Record]] = {}
    seen: set[int] = set()
    unread: Counter[str] = Counter()
    for entry in chain(reader.entries(), (entry for entry, _ in reader.sidecar_entries())):
        for event in entry.events:
            if isinstance(event, Step) and not (
                event.id and hash((event.id, event.tool, event.command, event.path)) in seen
            ):
                seen.add(hash((event.id, event.tool, event.command, event.path)))
                steps.append(_exported(event))
                by_call.setdefault(event.id, []).append(steps[-1])
            elif isinstance(event, Question):
                questions = [{"question": ask.prompt, "options": [o.label for o in ask.options]} for ask in event.asks]
                steps.append(
                    _exported(Step(event.id, event.name, event.name, {"questions": questions}, outcome=Outcome.DONE))
                )
            elif isinstance(event, StepEnded):
                for step in by_call.get(event.id, ()):
                    step["outcome"] = event.outcome
            elif isinstance(event, Unread):
                unread[clean(event.what)] += 1
    parser = reader.parser
    names = {
        "agent": parser.client,
        "session_id": parser.session_id,
        "cwd": parser.cwd,
        "model": parser.model,
        "source": log.path,
    }
    return {
        "metadata": {key: clean_name(name) for key, name in names.items()} | {"not_understood": unread},
        "steps": steps,
    }


def compare(baseline: Record, candidate: Record) -> Record:
    before, after = _Summary(baseline), _Summary(candidate)
    return {
        "baseline_steps": len(before.calls),
        "candidate_steps": len(after.calls),
        "step_delta": len(after.calls) - len(before.calls),
        "changed": before.calls != after.calls,
        "tools": {
            tool: {"baseline": before.tools[tool], "candidate": after.tools[tool]}
            for tool in sorted(before.tools | after.tools)
        },
        "files_newly_touched": sorted(after.files - before.files),
        "files_no_longer_touched": sorted(before.files - after.files),
        "commands_added": list(after.commands - before.commands),
        "commands_removed": list(before.commands - after.commands),
    }


class _Summary:
    def __init__(self, trajectory: Record) -> None:
        cwd = text(mapping(trajectory.get("metadata")).get("cwd")).rstrip("/")
        steps = [step for step in mappings(trajectory["steps"]) if step.get("type", "tool_call") == "tool_call"]
        self.calls = [
            (clean(text(step.get("tool"))), _relative(_cleaned(mapping(step.get("args"))), cwd)) for step in steps
        ]
        self.tools = Counter(tool for tool, _ in self.calls)
        self.commands = Counter(text(args.get("command")) for tool, args in self.calls if tool == RUN_COMMAND)
        edits = [args for tool, args in self.calls if tool in (WRITE_FILE, STR_REPLACE, DELETE_FILE, MOVE_FILE)]
        self.files = {path for args in edits for key in ("path", "destination") if (path := text(args.get(key)))}


def _relative(arguments: Record, cwd: str) -> Record:
    """So that the same work in two checkouts compares equal."""
    inside = [key for key in ("path", "destination", "file_path") if is_under(text(arguments.get(key)), cwd)]
    return arguments | {key: arguments[key][len(cwd) + 1 :] for key in inside}


def _exported(step: Step) -> Record:
    forms: dict[str, Record] = {
        RUN_COMMAND: {"command": step.command},
        WRITE_FILE: {"path": step.path, "content": step.new},
        STR_REPLACE: {"path": step.path, "old_string": step.old or "", "new_string": step.new},
        DELETE_FILE: {"path": step.path},
        MOVE_FILE: {"path": step.path, "destination": step.destination},
    }
    logged = step.arguments if isinstance(step.arguments, dict) else {"input": step.arguments}
    tool = step.tool if step.tool in forms else clean(step.name)
    return {"type": "tool_call", "tool": tool, "args": _cleaned(forms.get(step.tool, logged)), "outcome": step.outcome}


def _cleaned(value: Any, depth: int = 0, key: str = "") -> Any:
    if isinstance(value, str):
        # With its key in front, a bare password is recognised as one.
        prefix = f"{key}=" if re.fullmatch(r"[A-Za-z_-]{1,40}", key) and key not in _FREE_TEXT else ""
        return clean(prefix + value, lines=True).removeprefix(prefix)
    if isinstance(value, dict | list) and depth > _MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return {clean(name): _cleaned(item, depth + 1, name) for name, item in value.items()}
    return [_cleaned(item, depth + 1) for item in value] if isinstance(value, list) else value


def _saved_trajectory(path: str) -> Record | None:
    with open_regular(path) as file:
        # A log can be huge, and shows itself by a whole record on its first line.
        first = mapping(decode_record(file.read(_SAMPLE_BYTES).partition(b"\n")[0]))
        file.seek(0)
        saved = first if first and "steps" not in first else mapping(decode_record(file.readall()))
    return saved if isinstance(saved.get("steps"), list) else None


def _identify(path: str, discovery: Discovery) -> Log:
    """A log outside the usual folders goes to the client that makes the most of its first records."""
    if known := discovery.own_log_at(path):
        return known
    scores = {}
    for client in (client for client in all_clients() if not client.shares_logs_with):
        log = Log(client.id, path, os.path.basename(path).partition(".")[0])
        entries = SessionReader(log).entries(until=_SAMPLE_BYTES)
        scores[log] = sum(not isinstance(event, Unread) for entry in entries for event in entry.events)
    if not any(scores.values()):
        raise UserError(f"{path} is neither a trajectory nor a log of a client that is known here.")
    return max(scores, key=scores.__getitem__)
