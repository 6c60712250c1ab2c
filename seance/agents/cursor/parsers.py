"""Cursor's transcript lines and database bubbles as events."""

import os
import re
from collections.abc import Iterator, Sequence
from zlib import crc32

from seance.agents.base import Log, Parser
from seance.agents.cursor.projects import project_above, project_on_disk
from seance.agents.fields import (
    Record,
    between,
    checked,
    edit_step,
    embedded,
    exit_code,
    first_text,
    flatten,
    mapping,
    mappings,
    read_asks,
    text,
    unknown_record,
)
from seance.events import (
    DELETE_FILE,
    READ_FILE,
    RUN_COMMAND,
    STR_REPLACE,
    WRITE_FILE,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Question,
    Step,
    TurnEnded,
    TurnStarted,
    Unread,
    Voice,
)
from seance.shell.patches import read_patch

_ENDINGS = {"success": Ending.COMPLETED, "aborted": Ending.INTERRUPTED, "cancelled": Ending.INTERRUPTED}
_PATH_KEYS = ("path", "relativeWorkspacePath", "file_path", "target_file", "targetFile")
_GENERATED = re.compile(r"\s*<[a-z_]+>")


class _CursorParser(Parser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.occurrences: dict[str, int] = {}
        self.last_counted: list[str] = []

    def retract(self) -> None:
        for key in self.last_counted:
            self.occurrences[key] -= 1
        self.last_counted = []

    def _call(self, name: str, logged: object, outcome: Outcome) -> Iterator[Event]:
        """Transcripts have no call ids. "The nth call on this subject" is the same in both stores."""
        if name in ("AskQuestion", "ask_question"):
            yield Question(
                "", name, read_asks(mapping(logged)), blocking=False, note="Cursor does not record the choice"
            )
            return
        for step in _steps(Step("", name, name, logged, outcome=outcome), mapping(logged)):
            if isinstance(step, Step) and step.tool != READ_FILE and (step.command or step.path):
                key = f"{crc32((step.command or os.path.basename(step.path)).encode(errors='replace')):x}"
                self.occurrences[key] = self.occurrences.get(key, 0) + 1
                self.last_counted.append(key)
                step = step._replace(id=f"{key}.{self.occurrences[key]}")
            yield step


class TranscriptParser(_CursorParser):
    def feed(self, record: Record) -> Sequence[Event]:
        self.last_counted = []
        content = mapping(record.get("message")).get("content")
        if record.get("type") == "turn_ended":
            status = text(record.get("status"))
            return [TurnEnded(_ENDINGS.get(status, Ending.FAILED), text(record.get("error")), label=status)]
        if record.get("role") == "user":
            said = flatten(content)
            typed = between(said, "user_query")
            voice = Voice.INJECTED if self.subagent or (typed is None and _GENERATED.match(said)) else Voice.HUMAN
            return [TurnStarted(), Message(voice, said if typed is None else typed)]
        if record.get("role") == "assistant":
            return list(self._assistant([{"text": content}] if isinstance(content, str) else mappings(content)))
        return unknown_record(record.get("type"))

    def _assistant(self, blocks: list[Record]) -> Iterator[Event]:
        for block in blocks:
            if block.get("type") == "tool_use":
                self._find_project(mapping(block.get("input")))
                yield from self._call(text(block.get("name")), block.get("input"), Outcome.UNKNOWN)
            else:  # Cursor writes [REDACTED] in place of hidden reasoning
                yield Message(Voice.ASSISTANT, text(block.get("text")).removesuffix("[REDACTED]").strip())

    def _find_project(self, arguments: Record) -> None:
        if not self.cwd:
            name = os.path.basename(self._log.path.rpartition("/agent-transcripts/")[0])
            path = first_text(arguments, "working_directory", "path", "target_directory")
            self._work_in(project_above(path, name) or project_on_disk(name))


class BubbleParser(_CursorParser):
    """Reads what `Database.records` gives: the chat's header, then its bubbles."""

    def time_of(self, record: Record) -> str:
        return text(record.get("createdAt"))

    def feed(self, record: Record) -> Sequence[Event]:
        if "composerFolder" in record:
            self._work_in(text(record["composerFolder"]))
            self.model = text(mapping(record.get("modelConfig")).get("modelName"))
            return []
        said = text(record.get("text")).strip()
        if record.get("type") == 1:
            return [TurnStarted(), Message(Voice.HUMAN, said)]
        if record.get("type") != 2 and "toolFormerData" not in record:
            return [Unread("a chat bubble of no known shape")]
        events: list[Event] = [Message(Voice.ASSISTANT, said)] if said else []
        tool = mapping(record.get("toolFormerData"))
        # While a call is still being streamed, its arguments are incomplete.
        arguments = embedded(tool.get("rawArgs")) | embedded(tool.get("params")) | mapping(record.get("contents"))
        if (name := text(tool.get("name"))) and arguments:
            events += self._call(name, arguments, _outcome(tool))
            result = embedded(tool.get("result"))
            if events and isinstance(step := events[-1], Step) and step.command and "output" in result:
                events.append(Printed(step.id, text(result["output"]), exit_code(result.get("exitCode"))))
        return events


def _outcome(tool: Record) -> Outcome:
    result, status = embedded(tool.get("result")), text(tool.get("status"))
    if result.get("rejected") or tool.get("userDecision") == "rejected":
        return Outcome.NOT_RUN
    if status == "error" or result.get("exitCode"):
        return Outcome.FAILED
    return {"completed": Outcome.DONE, "cancelled": Outcome.UNKNOWN, "": Outcome.UNKNOWN}.get(status, Outcome.PENDING)


def _steps(call: Step, arguments: Record) -> Sequence[Step | Unread]:
    path = first_text(arguments, *_PATH_KEYS)
    match call.name:
        case "Shell" | "run_terminal_cmd" | "run_terminal_command" | "run_terminal_command_v2":
            cwd = first_text(arguments, "working_directory", "cwd")
            return [checked(call._replace(tool=RUN_COMMAND, command=first_text(arguments, "command", "cmd"), cwd=cwd))]
        case "ApplyPatch" | "apply_patch":
            patch = text(call.arguments) or first_text(arguments, "patch", "input")
            return read_patch(patch, call) or [checked(call._replace(tool=STR_REPLACE, path=path))]
        case "Write" | "write" | "create_file":
            return [
                checked(call._replace(tool=WRITE_FILE, path=path, new=first_text(arguments, "contents", "content")))
            ]
        case "StrReplace" | "search_replace" | "MultiEdit":
            edits = mappings(arguments.get("edits")) or [arguments]
            return [edit_step(call, path, [(text(e.get("old_string")), text(e.get("new_string"))) for e in edits])]
        case "edit_file" | "edit_file_v2" if "before" in arguments and "after" in arguments:
            return [edit_step(call, path, [(text(arguments["before"]), text(arguments["after"]))])]
        case "edit_file" if "old_string" in arguments:
            return [edit_step(call, path, [(text(arguments["old_string"]), text(arguments.get("new_string")))])]
        case "edit_file" | "edit_file_v2":
            new = first_text(arguments, "after", "code_edit", "streamingContent", "new_string", "content")
            return [checked(call._replace(tool=STR_REPLACE, path=path, new=new))]
        case "Delete" | "delete_file":
            return [checked(call._replace(tool=DELETE_FILE, path=path))]
        case "Read" | "read_file" | "read_file_v2":
            return [call._replace(tool=READ_FILE, path=path)]
    return [call]
