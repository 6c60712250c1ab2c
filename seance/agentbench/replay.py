"""Fitting a trajectory to AgentBench's replay, which takes every edit as done and its new text as the whole file."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from seance.agents.fields import Record, mapping, text
from seance.errors import UserError, reason
from seance.events import FILE_TOOLS, MOVE_FILE, STR_REPLACE, WRITE_FILE, Outcome
from seance.text import clean, clean_json, clean_name
from seance.text.secret_files import hide_lines, names_secret_file


def task_files(path: str) -> dict[str, str]:
    """The files with which an AgentBench task begins, by their paths."""
    try:
        workspace = mapping(json.loads(Path(path).read_bytes())).get("workspace")
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"Cannot read the task {path}: {reason(error)}") from error
    if not isinstance(workspace, dict):
        raise UserError(f'{path} is no AgentBench task: it has no "workspace" of files.')
    return {name: text(content) for name, content in workspace.items()}


def with_whole_files(unmasked: Record, start: dict[str, str]) -> Record:
    """Each edit that applied gets the `content` that it left, when applied to the files in `start`."""
    files, steps = dict(start), list[Record]()
    task_lines = {line for content in start.values() for line in content.split("\n")}
    for number, step in enumerate(unmasked["steps"], 1):
        if text(step.get("tool")) not in FILE_TOOLS:
            steps.append(clean_json(step))
        elif step.get("outcome") not in (Outcome.NOT_RUN, Outcome.FAILED):
            for edit in list(_whole_edits(number, step, files)):
                files[text(edit["args"].get("path"))] = content = text(edit["args"].get("content"))
                shown = clean_json(edit | {"args": edit["args"] | {"content": ""}})
                shown["args"]["content"] = _cleaned_but_for(task_lines, content, text(edit["args"].get("path")))
                steps.append(shown)
    return unmasked | {"steps": steps}


def _cleaned_but_for(task_lines: set[str], content: str, path: str) -> str:
    """The task's own lines are not the log's, and its tests may need them exactly."""
    runs = ((is_own, "\n".join(lines)) for is_own, lines in groupby(content.split("\n"), task_lines.__contains__))
    is_secret = names_secret_file(path)
    return "\n".join(
        run if is_own else clean(hide_lines(run) if is_secret else run, lines=True) for is_own, run in runs
    )


def _whole_edits(number: int, step: Record, files: dict[str, str]) -> Iterator[Record]:
    arguments = mapping(step.get("args"))
    path, old, new = (text(arguments.get(name)) for name in ("path", "old_string", "new_string"))
    if step["tool"] in (STR_REPLACE, MOVE_FILE) and path not in files:
        raise UserError(f"Step {number} cannot be replayed: the task has no file {clean_name(path)}.")
    if step["tool"] == WRITE_FILE:
        yield step | {"args": arguments}
    elif step["tool"] == STR_REPLACE:
        # A patch ends each line, even a last one that had no end.
        if old.endswith("\n") and old not in files[path] and files[path].endswith(old[:-1]):
            old, new = old[:-1], new.removesuffix("\n")
        if (places := files[path].count(old)) != 1:
            found = "in more than one place" if places else "not in one piece"
            cause = f"the text that it replaces is {found} in {clean_name(path)}"
            raise UserError(f"Step {number} cannot be replayed: {cause}.")
        yield step | {"args": arguments | {"content": files[path].replace(old, new)}}
    else:  # AgentBench removes no file. An emptied one is the nearest thing that its oracles notice.
        if step["tool"] == MOVE_FILE:
            yield step | {"tool": WRITE_FILE, "args": {"path": arguments.get("destination"), "content": files[path]}}
        yield step | {"tool": WRITE_FILE, "args": {"path": path, "content": ""}}
