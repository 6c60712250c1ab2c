"""Claude Code's transcript records as events."""

import re
from collections.abc import Iterator, Sequence

from seance.agents.base import APPROVED_AT_A_PROMPT, Log, Parser
from seance.agents.claude_code.tools import TOOLS
from seance.agents.fields import (
    UUID_PATTERN,
    Record,
    between,
    exit_code,
    first_text,
    flatten,
    listed,
    mapping,
    mappings,
    read_asks,
    slug,
    text,
    unknown_record,
    usage_apart_from_cache,
)
from seance.agents.tools import steps_of
from seance.bounded import remember
from seance.events import (
    DELETE_FILE,
    PROPOSE_PLAN,
    STR_REPLACE,
    WRITE_FILE,
    Answer,
    ApprovalAsked,
    Delegated,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Printed,
    Question,
    Seen,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Unread,
    Usage,
    Voice,
)
from seance.shell.patches import diff_sides

_ASK = "AskUserQuestion"
_APPROVED_PLAN = "Implement the following plan:"
_ORDERS = (_APPROVED_PLAN, "<command-message>")  # A slash command that the model never sees has its name first.
_UUID = re.compile(UUID_PATTERN)
_BOOKKEEPING = re.compile(
    r"progress|summary|queue-operation|call-started|declined-call|api-request.*|file-history-.*|.*-(?:title|name|state)"
    r"|last-prompt|mode|permission-mode|tools-used|atis-latch|pr-link|bridge-session|relocated|tag"
)
# The client writes these on the human's order. An approved plan is among them.
_COMMAND = re.compile(
    r"<(?:command-(?:name|message|args)|local-command-std\w+|bash-(?:input|stdout|stderr))>"
    f"|{_APPROVED_PLAN}"
)
_INJECTED = re.compile(
    r"<(?:task-notification|local-command-caveat|system-reminder|ide_\w+|teammate-message|user-prompt-submit-hook)\b"
    r"|This session is being continued from|Caveat: The messages below|Stop hook feedback"
    r"|# AGENTS\.md instructions for |<(?:environment_context|skill|permissions instructions|apps_instructions)>"
    r"|<[a-z]+-profile |Tool loaded\.$|Another Claude session sent a message:"
)
_NEVER_STARTED = re.compile(
    r"<tool_use_error>|The user doesn't want to|Hook PreToolUse|PreToolUse:|Claude requested permissions"
    r"|Permission (?:to use|for this)|This (?:Bash )?command (?:requires approval|contains multiple)"
)
_MARKS_END = ("end_turn", "stop_sequence", "refusal")
_POLLS = ("TaskOutput", "BashOutput")
_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b")
_POLLED_EXIT_CODE = re.compile(r"<exit_code>(\d{1,3})</exit_code>")
_NOTIFIED_EXIT_CODE = re.compile(r"exit code (\d{1,3})\)?$")
_TASK_ID = re.compile(r"<task-id>([\w-]{1,100})</task-id>")
_OUTPUT_FILE = re.compile(r"(?:being written|output saved) to: (/\S{1,1000}[^\s.])")
_ALIAS = re.compile(r"\[rerun: (\w{1,20})\]\s*$")


class ClaudeParser(Parser):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.questions: dict[str, bool] = {}
        self.tasks: dict[str, str] = {}  # a background task, or a call that polls it -> the call that began it
        self.started: dict[str, bool] = {}  # the latest calls that have started, or whose start is not logged
        self._has_custom_title = False

    def usage_of(self, record: Record) -> Usage | None:
        message = mapping(record.get("message"))
        counts = mapping(message.get("usage"))
        usage = usage_apart_from_cache(text(message.get("id")), counts, "cache_creation_input_tokens")
        return usage._replace(context=0) if usage and record.get("isSidechain") else usage

    def folder_at(self, record: Record) -> str:
        return "" if record.get("isSidechain") else first_text(record, "cwd", "relocatedCwd")

    def id_of(self, record: Record) -> str:
        return first_text(record, "uuid")

    def approval_in(self, record: Record) -> str:
        decision = mapping(record.get("permissionDecision"))
        if decision.get("decision") != "accept":
            return ""
        if _is_approved_by_user(record):
            return APPROVED_AT_A_PROMPT
        if decision.get("source") != "config":
            return ""
        allowed_by = {"mode": "the permission mode", "rule": "a permission rule"}.get(text(decision.get("reasonType")))
        return f"Nobody was asked: {allowed_by or 'the settings'} allowed it."

    def feed(self, record: Record) -> Sequence[Event]:
        kind = text(record.get("type"))
        if not self.cwd:
            self._work_in(self._project_of(text(record.get("cwd"))))
            if not _UUID.fullmatch(self.session_id):
                self.session_id = text(record.get("sessionId")) or self.session_id
        match kind:
            case "assistant" | "user" if not isinstance(mapping(record.get("message")).get("content"), str | list):
                return [Unread(f"a {kind} record with no content")]
            case "assistant":
                return list(self._assistant(record, record["message"]))
            case "user":
                return list(self._user(record, record["message"]["content"]))
            case "call-started":
                remember(self.started, text(record.get("toolUseId")), True)
            case "system":
                return _system(record)
            case "ai-title" | "custom-title":
                return self._title(record)
            case "attachment":
                return self._attachment(mapping(record.get("attachment")))
        return [] if _BOOKKEEPING.fullmatch(kind) else unknown_record(kind)

    def _attachment(self, attachment: Record) -> list[Event]:
        if "additionalWorkingDirectories" in (snapshot := mapping(attachment.get("snapshot"))):
            self._grant(listed(snapshot["additionalWorkingDirectories"]))
        return _queued(attachment)

    def _title(self, record: Record) -> list[Event]:
        """The client repeats both titles, and the user's own wins."""
        self._has_custom_title = self._has_custom_title or "customTitle" in record
        return [Described(title=text(record.get("customTitle" if self._has_custom_title else "aiTitle")))]

    def _project_of(self, cwd: str) -> str:
        """A sub-agent or a resume can start in a subfolder. The log's own folder is named after the project."""
        parts = cwd[:4096].split("/")
        ancestors = ("/".join(parts[:end]) for end in range(len(parts), 1, -1))
        return next((folder for folder in ancestors if f"/projects/{slug(folder)}/" in self._log.path), cwd)

    def _assistant(self, record: Record, message: Record) -> Iterator[Event]:
        content, model = message["content"], text(message.get("model"))
        if record.get("isApiErrorMessage"):
            yield TurnEnded(Ending.FAILED, flatten(content))
            return
        for block in _blocks(content):
            if block.get("type") == "tool_use":
                if (cwd := text(record.get("cwd"))) != self.project:
                    self._work_in(cwd)
                self.model = model or self.model
                yield (call := self._call(block, record))
                if isinstance(call, Step) and call.tool == PROPOSE_PLAN:
                    yield ApprovalAsked(call.id)
            elif block.get("type") == "text" and (said := text(block.get("text"))).strip():
                if model == "<synthetic>" or (record.get("isSidechain") and not self.subagent):
                    continue
                self.model = self.model or model
                yield Message(Voice.ASSISTANT, said)
                if message.get("stop_reason") in _MARKS_END:  # A headless run logs no other ending.
                    yield TurnEnded(Ending.COMPLETED)

    def _call(self, block: Record, record: Record) -> Event:
        call, name, arguments = text(block.get("id")), text(block.get("name")), mapping(block.get("input"))
        if self.subagent or name not in ("Bash", "Edit", "Write"):
            remember(self.started, call, True)
        if name == _ASK:
            remember(self.questions, call, True)
            return Question(call, name, read_asks(arguments))
        origin = text(mapping(record.get("forkedFrom")).get("sessionId")) or text(record.get("sessionId"))
        cwd = text(record.get("cwd"))
        if name in _POLLS and (polled := self.tasks.get(first_text(arguments, "task_id", "bash_id"))):
            remember(self.tasks, call, polled)
        if name == "Bash" and not arguments.get("command") and (alias := text(arguments.get("rerun"))):
            return Step(call, name, name, arguments, cwd=cwd, session_id=origin, repeats=alias)
        step = steps_of(TOOLS, call, name, arguments, cwd)[0]
        return step._replace(session_id=origin) if origin and type(step) is Step else step

    def _user(self, record: Record, content: object) -> Iterator[Event]:
        is_mid_turn = False
        for block in _blocks(content):
            if block.get("type") == "tool_result":
                is_mid_turn = True
                yield (result := self._result(block, record))
                if isinstance(result, StepEnded) and (polled := self.tasks.pop(result.id, None)):
                    yield _polled(polled, result.output)
                yield from _delegated(mapping(record.get("toolUseResult")))
            elif (said := text(block.get("text"))).startswith("[Request interrupted by user"):
                yield TurnEnded(Ending.INTERRUPTED)
            elif said.strip():
                said = _without_reminders(said) or said
                voice = _voice(said.lstrip(), record)
                if is_mid_turn and voice is Voice.HUMAN:  # It is a note that the user added to an approval.
                    voice = Voice.QUEUED
                wakes_it = "origin" in record or said.startswith("Stop hook feedback") or self.subagent
                if voice is Voice.HUMAN or (voice is Voice.INJECTED and wakes_it) or said.startswith(_ORDERS):
                    yield from (TurnStarted(), Described(branch=text(record.get("gitBranch"))))
                yield Message(voice, said, _as_typed(said) if voice is Voice.COMMAND else "")
                yield from _notified(said)

    def _result(self, block: Record, record: Record) -> Event:
        call, output = text(block.get("tool_use_id")), flatten(block.get("content"))
        result = mapping(record.get("toolUseResult"))
        if self.questions.pop(call, False):
            return _answer(call, result, () if block.get("is_error") else (("", output),))
        if task := text(result.get("backgroundTaskId")):
            remember(self.tasks, task, call)
        outcome = _error_outcome(record, output) if block.get("is_error") else Outcome.DONE
        if self.started.pop(call, False) and record.get("toolCallEnded") == "end_unknown":
            outcome = Outcome.UNKNOWN  # A resume writes this for a call that was open when the client was killed.
        changes, printed = tuple(_real_changes(call, result)), _printed(call, outcome, output, result)
        return StepEnded(call, outcome, output, changes, printed, _is_approved_by_user(record), _original(result))


def _original(result: Record) -> str | None:
    """An edit logs the file that it found. A read gives the whole file only if it covers every line."""
    read = mapping(result.get("file"))
    is_whole = "totalLines" in read and read.get("numLines") == read["totalLines"]
    return text(read.get("content") if is_whole else result.get("originalFile")) or None


def _is_approved_by_user(record: Record) -> bool:
    decision = mapping(record.get("permissionDecision"))
    return decision.get("decision") == "accept" and text(decision.get("source")).startswith("user")


def _answer(call: str, result: Record, as_printed: tuple[tuple[str, str], ...]) -> Answer:
    """A note is filed under its question, which may have been left without an answer."""
    notes = {asked: text(mapping(note).get("notes")) for asked, note in mapping(result.get("annotations")).items()}
    choices = tuple((asked, text(reply)) for asked, reply in mapping(result.get("answers")).items())
    choice_notes = tuple(notes.pop(asked, "") for asked, _ in choices)
    return Answer(call, _ASK, choices or as_printed, " ".join(filter(None, notes.values())), choice_notes=choice_notes)


def _error_outcome(record: Record, output: str) -> Outcome:
    started = record.get("toolCallEnded") == "stopped_during_run"
    refused = not started and ("toolDenialKind" in record or _NEVER_STARTED.match(output))
    return Outcome.NOT_RUN if refused else Outcome.FAILED


def _printed(call: str, outcome: Outcome, output: str, result: Record) -> Printed:
    """An exit code is logged only if it counts as an error. One that the client explains away is not."""
    is_running = "backgroundTaskId" in result or output.startswith("Command running in background")
    is_cut = output.startswith("<persisted-output>") or "truncated] ..." in output[-60:]
    if outcome is not Outcome.DONE:
        code = exit_code(_EXIT_CODE.match(output))
    else:
        code = None if is_running or result.get("interrupted") or result.get("returnCodeInterpretation") else 0
    file = _OUTPUT_FILE.search(output, 0, 2000) if is_running or is_cut else None
    alias = _ALIAS.search(output[-40:])
    return Printed(call, output, code, is_running, file[1] if file else "", is_cut, alias[1] if alias else "")


def _polled(call: str, output: str) -> Printed:
    head = output[:500]
    printed = "\n".join(filter(None, (between(output, tag) for tag in ("output", "stdout", "stderr"))))
    return Printed(call, printed, exit_code(_POLLED_EXIT_CODE.search(head)), "<status>running" in head)


def _notified(said: str) -> Iterator[Event]:
    """The notice that a background task has ended gives a command's exit code, but none of its output."""
    if said.startswith("<task-notification>"):
        yield from (Delegated(task, is_working=False) for task in _TASK_ID.findall(said))
        if call := between(said, "tool-use-id"):
            code = exit_code(_NOTIFIED_EXIT_CODE.search(between(said, "summary") or ""))
            yield Printed(call, "", code, file=between(said, "output-file") or "")


def _delegated(result: Record) -> list[Delegated]:
    """No notice follows for a task that the agent has stopped, or whose end it has polled for."""
    if result.get("status") == "async_launched" and (helper := first_text(result, "agentId", "taskId")):
        return [Delegated(helper)]
    task = mapping(result.get("task")) or result
    has_ended = "task_type" in task and task.get("status") not in ("running", "pending")
    return [Delegated(text(task.get("task_id")), is_working=False)] if has_ended else []


def _system(record: Record) -> list[Event]:
    match record.get("subtype"):
        case "turn_duration":
            return [TurnEnded(Ending.COMPLETED)]
        case "compact_boundary" if mapping(record.get("compactMetadata")).get("trigger") == "manual":
            return [TurnEnded(Ending.INTERRUPTED)]  # /compact can be typed only between turns.
        case "api_error":
            return [Seen(note=f"retrying: attempt {record.get('retryAttempt', 1)} of {record.get('maxRetries', '?')}")]
    return []


def _blocks(content: object) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content)


def _without_reminders(said: str) -> str:
    """The client can put its own notes before or after what was typed, in the same block."""
    typed, *reminders = said.split("<system-reminder>")
    if reminders:
        return (typed + "".join(part.partition("</system-reminder>")[2] for part in reminders)).strip()
    return said


def _as_typed(said: str) -> str:
    return " ".join(filter(None, (between(said, tag) for tag in ("command-name", "command-args"))))


def _voice(said: str, record: Record) -> Voice:
    if _COMMAND.match(said):
        return Voice.COMMAND
    flagged = record.get("isMeta") or record.get("isCompactSummary") or record.get("isSidechain")
    from_elsewhere = mapping(record.get("origin")).get("kind", "human") != "human"
    return Voice.INJECTED if flagged or from_elsewhere or _INJECTED.match(said) else Voice.HUMAN


def _queued(attachment: Record) -> list[Event]:
    """A prompt typed in the middle of a turn gets no user record."""
    if attachment.get("type") != "queued_command" or not (said := flatten(attachment.get("prompt"))):
        return []
    voice = _voice(said.lstrip(), attachment) if attachment.get("commandMode", "prompt") == "prompt" else Voice.INJECTED
    return [Message(Voice.QUEUED if voice is Voice.HUMAN else voice, said), *_notified(said)]


def _real_changes(call: str, result: Record) -> Iterator[Step]:
    path, hunks = text(result.get("filePath")), mappings(result.get("structuredPatch"))
    if path and result.get("type") == "create":
        yield Step(call, WRITE_FILE, path=path, new=text(result.get("content")), existed=False)
    elif path and result.get("type") == "update":
        old, new = _sides(hunks) if hunks else (None, text(result.get("content")))
        yield Step(call, WRITE_FILE, path=path, old=old, new=new, existed=True)
    elif path and hunks:
        old, new = _sides(hunks)
        yield Step(call, STR_REPLACE, path=path, old=old, new=new)
    for file in mappings(mapping(result.get("bashEditDiff")).get("files")):
        path, hunks = text(file.get("filePath")), mappings(file.get("hunks"))
        old, new = _sides(hunks)
        if file.get("deleted"):
            yield Step(call, DELETE_FILE, path=path, old=old)
        elif file.get("created") or (hunks and all(hunk.get("oldLines") == 0 and not old for hunk in hunks)):
            yield Step(call, WRITE_FILE, path=path, new=new, existed=False)
        else:
            yield Step(call, STR_REPLACE, path=path, old=old, new=new)


def _sides(hunks: list[Record]) -> tuple[str, str]:
    return diff_sides(text(line) for hunk in hunks for line in listed(hunk.get("lines")))
