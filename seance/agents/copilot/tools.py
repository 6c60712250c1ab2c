"""Copilot CLI's tools, and how their results read."""

import re

from seance.agents.fields import Record, embedded, exit_code, first_text, listed, mapping, mappings, text
from seance.agents.tools import Edit, Patch, Plan, Read, Shell, Steps, ToolTable, Typing, Write, steps_of
from seance.events import WRITE_FILE, Ask, Option, Printed, Step
from seance.shell.patches import read_unified_diff

TOOLS: ToolTable = {
    "bash": Shell(),
    "powershell": Shell(powershell=True),
    "write_bash": Typing("input"),
    "write_powershell": Typing("input", powershell=True),
    "view": Read("path"),
    "create": Write("path", "file_text"),
    "edit": Edit("path", "old_str", "new_str"),
    "str_replace": Edit("path", "old_str", "new_str"),
    "insert": Edit("path", "", "new_str"),
    "apply_patch": Patch(),
    "exit_plan_mode": Plan("summary"),
}
_EDITOR = "str_replace_editor"  # Older versions have this one tool for files, and its `command` names the job.
_EXITED = re.compile(r"\n?<(?:[^<>\n]{0,200} )?(?:exited|completed) with exit code (\d{1,3})>\s*\Z")
_STILL_RUNS = re.compile(r"<command (?:started in [a-z ]*background )?with (?:shell|session)Id: ([^\s>]{1,100})")
_FULL_OUTPUT = re.compile(r"Output too large.{0,100}?Saved to: (/\S{1,1000})")


def steps_in(call: str, name: str, arguments: object, cwd: str = "") -> Steps:
    job = text(embedded(arguments).get("command")) if name == _EDITOR else name
    steps = steps_of({name: TOOLS[job]} if job in TOOLS else {}, call, name, arguments, cwd)
    # `create` refuses a path that exists.
    return [step._replace(existed=False) if job == "create" and isinstance(step, Step) else step for step in steps]


def ask_in(arguments: Record) -> Ask:
    """Newer versions describe the answer by a JSON schema, and older ones by a list of choices."""
    fields = mapping(mapping(arguments.get("requestedSchema")).get("properties")).values()
    choices = listed(arguments.get("choices")) or [
        one for field in fields for one in listed(mapping(field).get("enum"))
    ]
    return Ask(first_text(arguments, "message", "question"), options=tuple(Option(text(one)) for one in choices))


def printed_in(call: str, output: str, result: Record) -> Printed:
    """For a command that still runs, `alias` is the shell's id, by which a later call reads more of it."""
    exited, running = _EXITED.search(output[-300:]), _STILL_RUNS.search(output[-600:])
    code, file = exit_code(mapping(result.get("shellExecution")).get("exitCode", exited)), _FULL_OUTPUT.match(output)
    shell = running[1] if running and code is None else ""
    printed = output.removesuffix(exited[0]) if exited else output
    return Printed(call, printed, code, bool(shell), file[1] if file else "", bool(file), shell)


def changes_in(call: str, result: Record) -> tuple[Step, ...]:
    """Its diff joins `a` and `b` to absolute paths. It is used only if it names the files that were changed."""
    edited = {text(edit.get("path")) for edit in mappings(result.get("fileEdits"))}
    diff = text(mapping(result.get("result")).get("detailedContent")) if edited else ""
    hunks = (part.rstrip("\n").removesuffix("\n+") + "\n" for part in diff.split("\ndiff --git "))
    absolute = (re.sub(r"(?m)^--- a(/.*\n\+\+\+ )b/", r"--- \1/", hunk, count=1) for hunk in hunks)
    changes = [step for hunk in absolute for step in read_unified_diff(hunk, Step(call, WRITE_FILE))]
    return tuple(changes) if {step.path for step in changes} == edited else ()
