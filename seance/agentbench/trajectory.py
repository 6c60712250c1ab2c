"""A session's calls in the trajectory format that AgentBench replays."""

import json
import os
import stat
from collections import Counter
from contextlib import suppress
from itertools import chain

from seance.agents.base import Log
from seance.agents.fields import Record, decode_record, mapping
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
from seance.sessions.continuations import spoken_parts
from seance.sessions.discovery import Discovery
from seance.sessions.ids import find_pinned
from seance.sessions.reader import SessionReader
from seance.sessions.recognition import SAMPLE_BYTES, recognise
from seance.shell.actions import Place, resolve
from seance.tail.lines import open_regular
from seance.text import clean, clean_json, clean_name


def load_trajectory(source: str, discovery: Discovery) -> Record:
    """From a trajectory file, a log or a pin."""
    trajectory = load_unmasked(source, discovery)
    return trajectory | {"steps": list(map(clean_json, trajectory["steps"]))}


def load_unmasked(source: str, discovery: Discovery) -> Record:
    """Its steps are as they were logged, and must pass `clean_json` before they are shown."""
    try:
        may_be_saved = os.path.lexists(source) and not discovery.client_of(os.path.abspath(source))
        return (may_be_saved and _saved_trajectory(source)) or _of_logs(find_logs(source, discovery))
    except OSError as error:
        raise UserError(f"Cannot read {source}: {reason(error)}") from error


def find_logs(source: str, discovery: Discovery) -> list[Log]:
    """The logs that a path or a pin names, the oldest first. May raise OSError."""
    if os.path.lexists(source):
        path = os.path.abspath(source)
        if not (own := discovery.own_log_at(path)) and (chat := next(discovery.logs_at([path]), None)):
            raise UserError(f"{path} can hold many sessions. Name one, such as {chat.client}:{chat.session_id}.")
        return [own or recognise(path)]
    if ":" not in source:
        with suppress(FileNotFoundError):
            os.lstat(source)  # A folder on the way may be shut, which is then the cause to name.
        raise UserError(f"{source} is neither a file nor a pin such as claude-code:<session id>.")
    return spoken_parts(find_pinned(source, discovery))[::-1]


def _of_logs(logs: list[Log]) -> Record:
    """A rewind undoes no call, so those of the turns that it abandoned are here too."""
    parts = list(map(_of_log, logs))
    unread = sum((part["metadata"]["not_understood"] for part in parts), Counter[str]())
    metadata = parts[-1]["metadata"] | {"not_understood": unread}
    return {"metadata": metadata, "steps": [step for part in parts for step in part["steps"]]}


def _of_log(log: Log) -> Record:
    reader = SessionReader(log)
    steps: list[Step] = []
    positions: dict[str, list[int]] = {}  # where in `steps` each call's steps are
    seen: set[tuple[str, ...]] = set()
    unread: Counter[str] = Counter()
    for entry in chain(reader.entries(), (entry for entry, _ in reader.sidecar_entries())):
        for event in entry.events:
            if isinstance(event, Step):
                identity = event.id, event.tool, event.command, event.path
                if not event.id or identity not in seen:
                    seen.add(identity)
                    positions.setdefault(event.id, []).append(len(steps))
                    steps.append(_located(event, reader.parser.project))
            elif isinstance(event, Question):
                questions = [{"question": ask.prompt, "options": [o.label for o in ask.options]} for ask in event.asks]
                steps.append(Step(event.id, event.name, event.name, {"questions": questions}, outcome=Outcome.DONE))
            elif isinstance(event, StepEnded):
                for position in positions.get(event.id, ()):
                    steps[position] = steps[position]._replace(outcome=event.outcome)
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
        "steps": [_exported(step, parser.cwd) for step in steps],
    }


def gaps_in(trajectory: Record) -> Record:
    """How often each thing in the session's log was not understood."""
    return mapping(mapping(trajectory.get("metadata")).get("not_understood"))


def project_path(path: str, project: str) -> str:
    """A path inside the project is relative to it. Any other is absolute, so that no replay climbs out by `..`."""
    path, project = resolve(path, project), project and resolve(project, "/")
    return os.path.relpath(path, project) if is_under(path, project) else path


def _located(step: Step, project: str) -> Step:
    """The step with absolute paths, as far as the folder in which it ran is known."""
    folder = resolve(step.cwd, project) if step.cwd else project
    path, destination = (Place.of(project).absolute(name, folder) for name in (step.path, step.destination))
    return step._replace(path=path, destination=destination)


def _exported(step: Step, project: str) -> Record:
    path, destination = (name and project_path(name, project) for name in (step.path, step.destination))
    forms: dict[str, Record] = {
        RUN_COMMAND: {"command": step.command},
        WRITE_FILE: {"path": path, "content": step.new},
        STR_REPLACE: {"path": path, "old_string": step.old or "", "new_string": step.new},
        DELETE_FILE: {"path": path},
        MOVE_FILE: {"path": path, "destination": destination},
    }
    logged = step.arguments if isinstance(step.arguments, dict) else {"input": step.arguments}
    tool = step.tool if step.tool in forms else clean(step.name)
    return {"type": "tool_call", "tool": tool, "args": forms.get(step.tool, logged), "outcome": step.outcome}


def _saved_trajectory(path: str) -> Record | None:
    """None for a file that may be a log."""
    if stat.S_ISFIFO(os.stat(path).st_mode):
        return _parse_trajectory(_read_pipe(path), path)
    with open_regular(path) as file:
        # A log can be huge, and shows itself by a whole record on its first line.
        first = mapping(decode_record(next(iter(file.read(SAMPLE_BYTES).splitlines()), b"")))
        if first and "steps" not in first:
            return None
        file.seek(0)
        content = file.readall()
    try:
        return _parse_trajectory(content, path)
    except UserError:
        if path.lower().endswith(".json") and b'"steps"' in content:  # It was meant as one, so say what is wrong.
            raise
        return None


def _read_pipe(path: str) -> bytes:
    """Such as `<(git show main:run.json)`. A pipe that has no writer reads as empty, and does not hang."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        return pipe.read()


def _parse_trajectory(content: bytes, path: str) -> Record:
    try:
        trajectory = mapping(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is no trajectory: it is not valid JSON ({error}).") from error
    if not isinstance(steps := trajectory.get("steps"), list):
        raise UserError(f'{path} is no trajectory: it has no list of "steps".')
    for number, step in enumerate(steps, 1):
        if not isinstance(step, dict):
            raise UserError(f"{path} is no trajectory: step {number} is not an object.")
    return mapping(clean_json(trajectory | {"steps": []})) | {"steps": steps}
