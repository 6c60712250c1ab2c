"""Comparing two trajectories. The result holds AgentBench's fields beside our own."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from seance.agentbench.trajectory import project_path
from seance.agents.fields import Record, mapping, text
from seance.events import FILE_TOOLS, RUN_COMMAND
from seance.text import clean

# AgentBench knows a step by its tool or by its type, and has several spellings of each.
_EDITS = {*FILE_TOOLS, "edit_file", "Write", "StrReplace", "file_edit"}
_COMMANDS = {RUN_COMMAND, "shell", "bash", "Bash", "execute", "command"}
_SPELLINGS = {**dict.fromkeys(("file_path", "filePath", "absolute_path", "target_file"), "path"), "cmd": "command"}
_MOST_ALIGNED_EXACTLY = 2000  # Beyond so many steps, passing over the common ones saves minutes.
_PATH_ARGUMENTS = ("path", "destination")


class _Step(NamedTuple):
    number: int
    kind: str
    tool: str
    arguments: Record

    @property
    def files(self) -> list[str]:
        is_edit = self.tool in _EDITS or self.kind in _EDITS
        return [path for key in _PATH_ARGUMENTS if is_edit and (path := text(self.arguments.get(key)))]

    @property
    def command(self) -> str:
        return text(self.arguments.get("command")) if self.tool in _COMMANDS or self.kind in _COMMANDS else ""

    @property
    def subject(self) -> str:
        return self.command.strip() or text(self.arguments.get("path"))

    def outline(self) -> tuple[str, ...]:
        return self.kind, self.tool, self.subject

    def in_full(self) -> tuple[str, ...]:
        return self.kind, self.tool, _canonical(self.arguments)


class _Summary:
    def __init__(self, trajectory: Record) -> None:
        project = text(mapping(trajectory.get("metadata")).get("cwd"))
        self.steps = [_read_step(number, step, project) for number, step in enumerate(trajectory["steps"], 1)]
        self.tools = Counter(step.tool for step in self.steps if step.tool)
        self.commands = Counter(step.command for step in self.steps if step.command.strip())
        self.files = {path for step in self.steps for path in step.files}
        # AgentBench compares sets, and spells a path as it would replay it.
        self.command_set = {command.strip() for command in self.commands}
        self.replayed_files = {path.replace("\\", "/").lstrip("/") for path in self.files}


def compare(baseline: Record, candidate: Record, ignore_content: bool = False) -> Record:
    """With `ignore_content`, only the number of steps, the tools, the files and the commands can be a change."""
    before, after = _Summary(baseline), _Summary(candidate)
    step_delta = len(after.steps) - len(before.steps)
    changed_steps = list(_changed_steps(before.steps, after.steps))
    as_in_agentbench = {
        "added_tools": dict(sorted((after.tools - before.tools).items())),
        "removed_tools": dict(sorted((before.tools - after.tools).items())),
        "added_files": _alphabetical(after.replayed_files - before.replayed_files),
        "removed_files": _alphabetical(before.replayed_files - after.replayed_files),
        "added_commands": _alphabetical(after.command_set - before.command_set),
        "removed_commands": _alphabetical(before.command_set - after.command_set),
    }
    return {
        "baseline_steps": len(before.steps),
        "candidate_steps": len(after.steps),
        "step_delta": step_delta,
        "changed": bool(step_delta or any(as_in_agentbench.values()) if ignore_content else changed_steps),
        "tools": {
            tool: {"baseline": before.tools[tool], "candidate": after.tools[tool]}
            for tool in sorted(before.tools | after.tools)
        },
        "files_newly_touched": sorted(after.files - before.files),
        "files_no_longer_touched": sorted(before.files - after.files),
        "commands_added": list(after.commands - before.commands),
        "commands_removed": list(before.commands - after.commands),
        "changed_steps": changed_steps,
    } | as_in_agentbench


def _read_step(number: int, step: Record, project: str) -> _Step:
    """Paths become relative to the project, so that the same work in two checkouts compares equal."""
    arguments = dict(mapping(step.get("args")))
    for spelling, name in _SPELLINGS.items():
        if spelling in arguments and not arguments.get(name):
            arguments[name] = arguments.pop(spelling)
    arguments |= {key: project_path(path, project) for key in _PATH_ARGUMENTS if (path := text(arguments.get(key)))}
    return _Step(number, clean(text(step.get("type"))) or "tool_call", clean(text(step.get("tool"))), arguments)


def _changed_steps(before: Sequence[_Step], after: Sequence[_Step]) -> Iterator[Record]:
    """Identical steps are paired first. Of those between them, two with one tool and subject are one changed step."""
    for are_identical, old_run, new_run in _aligned(before, after, _Step.in_full):
        if are_identical:
            continue
        for are_alike, old_steps, new_steps in _aligned(old_run, new_run, _Step.outline):
            if are_alike:
                for old, new in zip(old_steps, new_steps, strict=True):
                    if arguments := _differing(old.arguments, new.arguments):
                        yield _difference("changed", new, old.number, new.number, arguments)
            else:
                yield from (_difference("removed", step, step.number, None, []) for step in old_steps)
                yield from (_difference("added", step, None, step.number, []) for step in new_steps)


def _aligned(
    before: Sequence[_Step], after: Sequence[_Step], key: Callable[[_Step], tuple[str, ...]]
) -> Iterator[tuple[bool, Sequence[_Step], Sequence[_Step]]]:
    """Both sides, cut into runs whose keys either all match or do not."""
    matcher = SequenceMatcher(None, list(map(key, before)), list(map(key, after)), len(after) > _MOST_ALIGNED_EXACTLY)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield tag == "equal", before[old_start:old_end], after[new_start:new_end]


def _differing(old: Record, new: Record) -> list[str]:
    same = {name for name in old.keys() & new.keys() if _canonical(old[name]) == _canonical(new[name])}
    return sorted((old.keys() | new.keys()) - same)


def _difference(change: str, step: _Step, baseline: int | None, candidate: int | None, arguments: list[str]) -> Record:
    return {
        "change": change,
        "baseline": baseline,
        "candidate": candidate,
        "tool": step.tool or step.kind,
        "subject": step.subject,
        "arguments": arguments,
    }


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _alphabetical(items: set[str]) -> list[str]:
    return sorted(items, key=lambda item: (item.lower(), item))
