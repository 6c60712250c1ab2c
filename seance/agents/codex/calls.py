"""The many forms in which Codex logs a command or an edit, and how it words their results."""

import json
import os
import re
import shlex
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

from seance.agents.fields import Record, checked, exit_code, first_text, listed, mapping, text
from seance.events import DELETE_FILE, RUN_COMMAND, WRITE_FILE, Outcome, Printed, Step, Unread
from seance.shell.patches import read_patch, update_steps

_COMMAND_TOOLS = frozenset({"exec_command", "shell", "shell_command", "local_shell", "container.exec"})
_PATCH_PROGRAMS = ("apply_patch", "applypatch")
# A command that is nothing but a patch. One that does more is left to the shell analysis.
_ONLY_A_PATCH = re.compile(r"\s*(?:cd ([\w./-]+) && )?apply_?patch <<-? ?(['\"]?)(\w+)\2\n(?=\*\*\* Begin Patch)")
_REFUSAL = re.compile(
    r"(?i)apply_patch verification failed|exec_command failed|write_stdin failed|approval (?:request failed|policy)"
    r"|unsupported (?:custom tool )?call|(?:patch|exec command) rejected|rejected[ (:]|execution error|invalid patch"
    r"|failed to parse function arguments|SyntaxError|.{0,40}blocked by PreToolUse hook"
)
# Each starts with a literal, which makes a search many times quicker. A line's start is written as "\n".
_FAILURES = (
    re.compile(r"\n(?:(?:Exit code: |Process exited with code )-?[1-9]|failed in sandbox)"),
    re.compile(r'"exit_code":(?<!\\"exit_code":) ?-?[1-9]'),
)
_ABORTED = re.compile(r"(?:Wall time: .*\n)?aborted")
_OUTPUT_HEADING = re.compile(r"^Output:\n?", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code: |Process exited with code )(-?\d{1,9})", re.MULTILINE)
# A script words the id as it likes, and may print it after the output.
_PROCESS = re.compile(r"^(?:Process running with )?\W?session[ _]?id\W{1,3}(\d{1,12})", re.MULTILINE | re.IGNORECASE)
_SCRIPTS_EXIT_CODE = re.compile(r"^\W?exit(?:[ _]?code)?[=: ]{1,2}(\d{1,3})\W?$", re.MULTILINE | re.IGNORECASE)
_OBJECT_START, _DECODER = re.compile(r'\{\s*"'), json.JSONDecoder()
_HEADER_LENGTH, _MOST_OBJECTS = 400, 64


def call_steps(call_id: str, name: str, arguments: Record, logged: object) -> list[Step | Unread]:
    """The steps of one call. `arguments` holds a free-text input under "input"."""
    cwd = first_text(arguments, "workdir", "working_directory")
    if name in _COMMAND_TOOLS:
        return _command(
            Step(call_id, RUN_COMMAND, name, logged, cwd=cwd), arguments.get("cmd") or arguments.get("command")
        )
    call = Step(call_id, name, name, logged, cwd=cwd)
    if name == "apply_patch":
        return _patch(call, first_text(arguments, "input", "patch"))
    if name == "write_stdin" and (typed := text(arguments.get("chars")).strip("\0\3\4\x1b\r\n ")):
        return [call._replace(tool=RUN_COMMAND, command=typed)]
    return [call]


def item_steps(item: Record) -> list[Step | Unread]:
    """The steps of a completed CommandExecution or FileChange."""
    call_id = text(item.get("id"))
    if item.get("type") == "CommandExecution":
        cwd = text(item.get("cwd"))
        cwd = unquote(cwd.removeprefix("file://")) if cwd.startswith("file://") else cwd
        return _command(Step(call_id, RUN_COMMAND, "exec_command", item.get("command"), cwd=cwd), item.get("command"))
    steps: list[Step | Unread] = []
    for path, value in mapping(item.get("changes")).items():
        change = mapping(value)
        call = Step(call_id, WRITE_FILE, "apply_patch", {path: change}, path=path)
        if change.get("type") == "add":  # also an overwrite: the log cannot tell them apart
            steps.append(call._replace(new=text(change.get("content"))))
        elif change.get("type") == "delete":
            steps.append(call._replace(tool=DELETE_FILE, old=text(change.get("content")) or None))
        else:
            steps += update_steps(
                call, path, text(change.get("unified_diff")).split("\n"), text(change.get("move_path"))
            )
    return steps


def item_outcome(item: Record) -> Outcome:
    if item.get("status", "completed") == "completed":
        return Outcome.DONE
    return Outcome.NOT_RUN if item.get("exit_code") is None else Outcome.FAILED


def output_outcome(output: str, is_edit: bool) -> Outcome:
    if is_refusal(output):
        return Outcome.NOT_RUN
    if _ABORTED.match(output):  # Esc dismisses a patch, but does not stop a command
        return Outcome.NOT_RUN if is_edit else Outcome.UNKNOWN
    ends = f"\n{output[:400]}\n{output[-100:]}"
    return Outcome.FAILED if any(failure.search(ends) for failure in _FAILURES) else Outcome.DONE


def read_output(call_id: str, output: str, place: int = 0, of: int = 1) -> tuple[Printed, str]:
    """What a command printed, and the id by which it can be polled if it still runs.

    A script's output is that of all its commands, and this one has the given `place` among them.
    """
    heading = _OUTPUT_HEADING.search(output, 0, _HEADER_LENGTH)
    header, body = (
        (output[: heading.start()], output[heading.end() :]) if heading else (output[:_HEADER_LENGTH], output)
    )
    is_script = output.startswith("Script ")
    if (is_script or not heading) and '"output":' in body and (results := _results_in(body)):
        results, of = ([results[place]], 1) if len(results) == of else (results, of)
        codes = {exit_code((mapping(result.get("metadata")) or result).get("exit_code")) for result in results}
        code = codes.pop() if len(codes) == 1 and of == 1 else None
        process = next((str(result["session_id"]) for result in results if result.get("session_id")), "")
        return Printed(call_id, "\n".join(result["output"] for result in results), code, bool(process)), process
    ends = f"{body[:100]}\n{body[-100:]}"
    running = _PROCESS.search(ends if is_script else header)
    said = _SCRIPTS_EXIT_CODE.search(ends) if is_script else _EXIT_CODE.search(header)
    return Printed(call_id, body, exit_code(said) if of == 1 else None, bool(running)), running[1] if running else ""


def _results_in(body: str) -> list[Record]:
    """Old rollouts hold a result as JSON, and a script may print several, in any layout and inside other values."""
    results, end = [], 0
    for start in islice(_OBJECT_START.finditer(body), _MOST_OBJECTS):
        with suppress(ValueError, RecursionError):
            if start.start() >= end:
                found, found_end = _DECODER.raw_decode(body, start.start())
                if isinstance(found.get("output"), str):
                    results.append(found)
                    end = found_end
    return results


def is_refusal(output: str) -> bool:
    return _REFUSAL.match(output) is not None


def _command(call: Step, command: object) -> list[Step | Unread]:
    if isinstance(command, str):
        script = command
    else:
        words = [text(word) for word in listed(command)]
        if len(words) == 2 and words[0] in _PATCH_PROGRAMS:
            return _patch(call, words[1])
        through_shell = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
        script = words[2] if through_shell else shlex.join(words)
    if (patch := _ONLY_A_PATCH.match(script)) and not script.partition(f"\n{patch[3]}\n")[2].strip():
        return _patch(call._replace(cwd=os.path.join(call.cwd, patch[1]) if patch[1] else call.cwd), script)
    return [checked(Step(call.id, RUN_COMMAND, call.name, call.arguments, script, cwd=call.cwd))]


def _patch(call: Step, patch: str) -> list[Step | Unread]:
    return [*read_patch(patch, call)] or [Unread("a patch that names no file")]
