"""Gemini CLI's tools, and how their results read. Qwen Code began as a fork, and has kept most of both."""

import re

from seance.agents.fields import Record, exit_code, first_text, flatten, mapping, mappings, text
from seance.agents.tools import Edit, Plan, Read, ReadMany, Shell, ToolTable, Write
from seance.events import STR_REPLACE, WRITE_FILE, Outcome, Printed, Step, StepEnded
from seance.shell.patches import diff_sides

TOOLS: ToolTable = {
    "run_shell_command": Shell(folder="dir_path directory"),
    "read_file": Read("file_path absolute_path"),
    "read_many_files": ReadMany("include paths"),
    "write_file": Write("file_path"),
    "replace": Edit("file_path", "old_string", "new_string"),
    "edit": Edit("file_path", "old_string", "new_string"),
    "exit_plan_mode": Plan(),
}
ATTACHMENTS = "\n--- Content from referenced files ---"  # The files that a prompt names with @ follow this.
# The client stopped the call before it began, by a rule, a hook or the check of its arguments.
_TURNED_DOWN = re.compile(
    r"Tool execution (?:blocked|denied|for .* denied)|Agent execution stopped by hook|params\b"
    r'|Tool "[^"]*" not found|.{0,200}permission was declined'
)
_NEVER_BEGAN = re.compile(r"User (?:denied execution|did not allow)|before it could start|Cancelled\] User cancelled")
_REFUSED_OR_STOPPED = "User cancelled the operation."  # Older versions say this of both.
_OUTPUT_BEGINS = re.compile(r"\A(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.DOTALL)
_TRAILER = re.compile(r"(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*)+\Z")
_EXIT_CODE = re.compile(r"\nExit Code: (\d{1,3})\b(?!.*\nExit Code: )", re.DOTALL)
_IN_BACKGROUND = re.compile(r"Command (?:is running in|moved to) background|Background (?:shell|command) started")
_WAS_STOPPED = re.compile(r"Command (?:was (?:automatically )?cancelled|timed out)")
_FULL_OUTPUT = re.compile(r"(?:full output see|output available at|has been saved to|output file): (/\S{1,1000})")
_CUT = ("Output too large", "Tool output was too large", "<tool_output_masked>")
_FILE_NAMED = re.compile(
    r"(?:new file|overwrote file|modified file|The file): (/.+?)(?:\.(?: |$)| has been| \(| with )"
)
NEW_FILE = ("Successfully created", "Created new file")


def output_in(parts: object, call: str) -> str:
    """What the model was told of a call. Older versions of Qwen repeat the results of its siblings beside it."""
    responses = [mapping(part.get("functionResponse")) for part in mappings(parts) if "functionResponse" in part]
    own = next((response for response in responses if response.get("id") == call), responses[0] if responses else {})
    output = first_text(mapping(own.get("response")), "output", "error") or flatten(parts)
    return output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def ended(call: str, tool: object, status: str, output: str, display: object, has_run: bool = False) -> StepEnded:
    """`tool` is the call's entry in a `ToolTable`. "success" says only that a command ran, whatever its exit code."""
    if status == "cancelled":
        return StepEnded(call, _outcome_of_cancelled(tool, output[:200]), output)
    if status != "success" and (isinstance(tool, Edit | Write) or _TURNED_DOWN.match(output)):
        return StepEnded(call, Outcome.NOT_RUN, output)
    if isinstance(tool, Shell):
        result = _command_ended(call, status == "success", output, display)
        return result._replace(outcome=Outcome.FAILED) if has_run else result
    if status != "success":
        return StepEnded(call, Outcome.FAILED, output)
    shown = mapping(display)
    original = None if shown.get("originalContentTruncated") else text(shown.get("originalContent")) or None
    changes = _changes(call, isinstance(tool, Write), output, shown)
    return StepEnded(call, Outcome.DONE, output, changes, original=original)


def _outcome_of_cancelled(tool: object, reason: str) -> Outcome:
    """An edit takes no time, so one that was cancelled had not begun."""
    if isinstance(tool, Edit | Write) or _NEVER_BEGAN.search(reason):
        return Outcome.NOT_RUN
    return Outcome.UNKNOWN if _REFUSED_OR_STOPPED in reason else Outcome.FAILED


def _command_ended(call: str, is_success: bool, output: str, display: object) -> StepEnded:
    head, is_cut = output[:2000], output.startswith(_CUT)
    report = _without_notes(output)
    begins, trailer = _OUTPUT_BEGINS.match(report), _TRAILER.search(report[-2000:])
    is_running, was_stopped = bool(_IN_BACKGROUND.match(head)), bool(_WAS_STOPPED.match(head))
    if not (is_success or begins or trailer or was_stopped or is_cut):
        return StepEnded(call, Outcome.NOT_RUN, output)
    facts = trailer[0] if trailer else ""
    code = exit_code(_EXIT_CODE.search(facts) or mapping(display).get("exitCode"))
    if code is None and is_success and (begins or facts) and "\nSignal: " not in facts:
        code = 0  # Newer versions leave out an exit code of 0.
    printed = report.removesuffix(facts)[begins.end() if begins else 0 :]
    printed = (is_cut and text(display)) or ("" if printed == "(empty)" else printed)
    file = _FULL_OUTPUT.search(head) if is_cut or is_running else None
    outcome = Outcome.FAILED if code or was_stopped or not is_success else Outcome.DONE
    return StepEnded(
        call, outcome, output, (), Printed(call, printed, code, is_running, file[1] if file else "", is_cut)
    )


def _without_notes(output: str) -> str:
    """A hook's context, a hint about a slow command or the end of a mask may follow the trailer's last line."""
    before, last_line, rest = output.rpartition("\nProcess Group PGID: ")
    return before + last_line + rest.partition("\n")[0] if last_line else output


def _changes(call: str, is_write: bool, output: str, display: Record) -> tuple[Step, ...]:
    """The diff is what reached the disk, which the user or the client may have corrected."""
    named = _FILE_NAMED.search(output[:2000])
    path = text(display.get("filePath")) or (named[1] if named else "")
    old, new = diff_sides(text(display.get("fileDiff")).partition("\n@@")[2].removesuffix("\n").split("\n")[1:])
    if not (path and "fileDiff" in display) or display.get("fileDiffTruncated"):  # Qwen logs a stand-in for a long one.
        return ()
    if display.get("isNewFile") is True or output.startswith(NEW_FILE):
        return (Step(call, WRITE_FILE, path=path, new=new, existed=False),)
    return (Step(call, WRITE_FILE if is_write else STR_REPLACE, path=path, old=old, new=new, existed=True),)
