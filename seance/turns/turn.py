"""The facts of one turn, gathered from its events. However long the turn is, they take a bounded amount of memory."""

import os
import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from seance.bounded import remember
from seance.events import (
    DELETE_FILE,
    FILE_TOOLS,
    RUN_COMMAND,
    WRITE_FILE,
    Event,
    Message,
    Outcome,
    Printed,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
)
from seance.paths import is_under
from seance.text import clean, clean_name
from seance.text.times import format_time
from seance.turns.check_log import CheckLog
from seance.turns.checks import PLACES_IN_A_CALL, Effect, Moment
from seance.turns.edits import (
    changes_behaviour,
    is_by_product,
    is_code,
    is_scratch,
    kind_of,
    lines_changed,
    needs_check,
)
from seance.turns.files import FILES_KEPT, ChangedFile, Edit, Sign, add_change, in_project, seen_from
from seance.turns.hints import may_commit_or_push, may_write
from seance.turns.receipt import (
    COMMITS_KEPT,
    MESSAGE_BYTES,
    Commit,
    Context,
    Receipt,
    Work,
    receipt_of,
)

_COMMITTED = re.compile(r"^\[[^\[\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_CALLS_KEPT = 128


class FileEdit(NamedTuple):
    file: ChangedFile  # Its paths are absolute, if the project is known.
    changes_behaviour: bool
    needs_check: bool
    sign: Sign


class _OpenCall(NamedTuple):
    """What a call will have done, unless its result says otherwise."""

    started: Moment
    edits: tuple[FileEdit, ...] = ()
    is_command: bool = False
    is_unconfirmed: bool = True  # It may still wait for approval.
    commit: str | None = None
    is_commit_proved: bool = False  # by an exit code of 0
    moves_tree: bool = False


class Turn:
    """A time of 0 stands for a log that has none. What is said is cleaned only when it is asked for."""

    def __init__(self, started: float, first_line: int = 0) -> None:
        self.first_line = self.last_line = first_line  # in its log, up to where the next turn begins
        self.started = self.latest = started
        self.ending: TurnEnded | None = None
        self.has_answered = False  # whether the agent has said something since its last call
        self.is_inherited, self.first_record = False, ""
        self.calls = self._first_call = 0
        self.files: dict[str, ChangedFile] = {}
        self.edits: deque[Edit] = deque(maxlen=FILES_KEPT)
        self.checks = CheckLog()
        self.last_edit: Moment | None = None  # of code
        self._prompt = self._said = ""
        self._open: dict[str, _OpenCall] = {}
        self._events = self._commands = self._more_files = self._tokens = 0
        self._commits: dict[str, Commit] = {}
        self._usage: Usage | None = None
        self._context: Context | None = None
        self.project = ""

    @property
    def prompt(self) -> str:
        return clean(self._prompt, MESSAGE_BYTES)

    @property
    def said(self) -> str:
        """The agent's latest message so far."""
        return clean(self._said, 4 * MESSAGE_BYTES, lines=True).strip()

    @property
    def has_prompt(self) -> bool:
        return bool(self._prompt)

    @property
    def is_empty(self) -> bool:
        return not (self._prompt or self.calls or self.has_answered)

    @property
    def closing_words(self) -> str:
        """They have not been cleaned."""
        return self._said or (self.ending.message if self.ending else "")

    @property
    def checks_ended(self) -> int:
        """It grows whenever the result of a check comes."""
        return self.checks.ended

    @property
    def _moment(self) -> Moment:
        return self.latest, self._events

    def feed(self, event: Event | Usage, time: float, project: str) -> None:
        self.project, self._events = project, self._events + PLACES_IN_A_CALL
        if not self.ending and not isinstance(event, TurnStarted):
            self.latest = max(self.latest, time)
        match event:
            case Step():
                self._begin_call(event)
            case StepEnded():
                self.checks.end(event, (max(self.latest, time), self._events))
                self._end_call(event)
            case Printed():
                self.checks.poll(event, (max(self.latest, time), self._events))
            case Message():
                self._hear(event)
            case Usage():
                self._count(event)

    def end(self, ending: TurnEnded, time: float) -> None:
        self.ending, self.latest = ending, max(self.latest, time)

    def work(self) -> Work:
        """The turn so far. A call that may have run counts, although its result has not come."""
        unsettled = [call for call in self._open.values() if not call.is_unconfirmed]
        files = dict(self.files)
        edits = [(edit, call.started) for call in unsettled for edit in call.edits]
        more_files = sum(not _add_edit(files, edit) for edit, _ in edits)
        receipt = Receipt(
            prompt=self.prompt,
            started=format_time(self.started) if self.started else None,
            ended=format_time(self.latest) if self.ending and self.latest else None,
            duration=round(self.latest - self.started, 3) if self.started else None,
            ending=self.ending.ending if self.ending else None,
            message=clean((self.ending and self.ending.message) or self._said, MESSAGE_BYTES, lines=True).strip(),
            files=tuple(_cleaned(seen_from(self.project, file)) for file in files.values()),
            commands=self._commands,
            commits=tuple(self._commits.values()),
            tokens=self._tokens or None,
            context=self._context,
            more_files=more_files + self._more_files,
        )
        results, upsets = tuple(self.checks.results(has_edited=bool(self.last_edit))), self.checks.upsets()
        if changed := [started for edit, started in edits if edit.changes_behaviour]:
            upsets = upsets.after(Effect.CHANGES, max(changed))
        to_check = (started for edit, started in edits if edit.needs_check)
        last_edit = max(filter(None, [self.last_edit, *to_check]), default=None)
        identity = self._first_call or crc32(self.first_record.encode(errors="replace"))
        return Work(receipt, clean_name(self.project), results, last_edit, identity, self.is_inherited, upsets)

    def all_edits(self) -> list[Edit]:
        """With those of the calls that have no result yet, since any of them may have run."""
        unsettled = ((edit, call.started[0]) for call in self._open.values() for edit in call.edits)
        return [*self.edits, *(Edit(edit.file.path, began, self.latest, edit.sign) for edit, began in unsettled)]

    def receipt(self) -> Receipt:
        return receipt_of(self.work(), [])

    def _hear(self, message: Message) -> None:
        text = (message.typed or message.text)[: 8 * MESSAGE_BYTES]
        if message.voice is Voice.ASSISTANT and text and not self.ending:
            self._said, self.has_answered = text, True
        elif message.voice in (Voice.HUMAN, Voice.COMMAND) and not self.ending:
            self._prompt = self._prompt or text
        elif message.voice is Voice.INJECTED:  # It may bring a sub-agent's result.
            self.checks.note_unseen(self._moment)

    def _count(self, usage: Usage) -> None:
        earlier, self._usage = self._usage, usage
        self._tokens += usage.tokens - (earlier.tokens if earlier and usage.id and usage.id == earlier.id else 0)
        if usage.context:
            self._context = Context(usage.context, usage.window or None)

    def _begin_call(self, step: Step) -> None:
        self.calls += 1
        self._first_call = self._first_call or crc32(step.id.encode(errors="replace"))
        self.has_answered = False
        key = step.id or f"#{self.calls}"
        if step.outcome is Outcome.NOT_RUN or (step.outcome is Outcome.FAILED and step.tool in FILE_TOOLS):
            return
        call = self._open.get(key) or _OpenCall(self._moment)
        self.checks.begin(key, step, call.started, self.project)
        call = call._replace(is_unconfirmed=step.outcome is Outcome.PENDING)
        if step.tool in FILE_TOOLS:
            call = call._replace(edits=(*call.edits, *self._edits([step]))[:FILES_KEPT])
        elif step.tool == RUN_COMMAND or step.repeats:
            call = self._begin_command(step, call)
        if call.edits or call.is_command:
            self._open[key] = call
            if len(self._open) > _CALLS_KEPT:
                oldest = self._open.pop(next(iter(self._open)))
                self._apply(() if oldest.is_unconfirmed else oldest.edits, oldest.started)

    def _begin_command(self, step: Step, call: _OpenCall) -> _OpenCall:
        self._commands += 1
        call = call._replace(is_command=True)
        if may_commit_or_push(step.command) or may_write(step.command):
            from seance.turns.shell import read_command

            reading = read_command(step, self.project)
            edits, commit = call.edits + self._edits(reading.changes, by_command=True), reading.commit
            is_proved = bool(commit) and reading.succeeds_only_if_it_commits
            call = call._replace(edits=edits, commit=commit, is_commit_proved=is_proved, moves_tree=reading.moves_tree)
        return call

    def _end_call(self, ended: StepEnded) -> None:
        if not (call := self._open.get(ended.id)):
            return
        if ended.outcome is Outcome.UNKNOWN:  # A later record may tell more.
            self._open[ended.id] = call._replace(is_unconfirmed=False)
            return
        del self._open[ended.id]
        if ended.outcome is Outcome.NOT_RUN:
            self._commands -= call.is_command
            return
        if ended.changes and not call.moves_tree:
            edits = self._edits(ended.changes, call.is_command)
            self._apply([_as_shown_by(call, edit) for edit in edits], call.started)
        elif ended.outcome is Outcome.DONE or ended.id in self.checks.calls:
            self._apply(call.edits, call.started, is_judged=call.is_command)
        if call.commit is not None:
            self._note_commits(call, ended.printed or Printed(ended.id, ended.output))

    def _note_commits(self, call: _OpenCall, printed: Printed) -> None:
        made = [Commit(sha, clean(line, 200)) for sha, line in _COMMITTED.findall(printed.text)[:COMMITS_KEPT]]
        if not made and call.commit and call.is_commit_proved and printed.exit_code == 0:
            made = [Commit("", clean(call.commit, 200))]
        for commit in made:
            remember(self._commits, commit.sha or commit.subject, commit, COMMITS_KEPT)

    def _edits(self, steps: Sequence[Step], by_command: bool = False) -> tuple[FileEdit, ...]:
        edits = []
        for step in steps[:FILES_KEPT]:
            source, path = (
                os.path.normpath(os.path.join(self.project, step.cwd, name[:1000]))
                for name in (step.path, step.destination or step.path)
            )
            if path != source and is_scratch(path, self.project):  # It was moved out of the project.
                step, path = step._replace(tool=DELETE_FILE), source
            elif path != source and is_scratch(source, self.project):
                step, source = step._replace(tool=WRITE_FILE), path
            if not is_scratch(path, self.project):
                file = ChangedFile(path, *lines_changed(step), kind_of(step), source if path != source else "")
                sign = Sign.REPLACED if step.tool in (WRITE_FILE, DELETE_FILE) else Sign.NAMED
                name, is_change = in_project(path, self.project), changes_behaviour(step)
                is_due = is_change and needs_check(name) and not (by_command and is_by_product(name))
                edits.append(FileEdit(file, is_change, is_due, sign))
        return tuple(edits)

    def _apply(self, edits: Sequence[FileEdit], moment: Moment, is_judged: bool = False) -> None:
        """`is_judged` is for what a command only names, since `checks` has read that command itself."""
        for edit in edits:
            if _add_edit(self.files, edit):
                paths = filter(None, (edit.file.path, edit.file.old_path))
                self.edits += (Edit(path, moment[0], self.latest, edit.sign) for path in paths)
            else:
                self._more_files += 1
            if edit.needs_check:
                self.last_edit = max(self.last_edit or moment, moment)
            if edit.changes_behaviour and not is_judged:
                self.checks.note_edit(moment)
            elif not is_judged and is_code(edit.file.path):
                self.checks.note_comment(moment)


def _as_shown_by(call: _OpenCall, real: FileEdit) -> FileEdit:
    """A diff that the client takes around a command also holds whatever others changed meanwhile."""
    named = (
        edit for edit in call.edits for path in (edit.file.path, edit.file.old_path) if is_under(real.file.path, path)
    )
    return real._replace(sign=next((edit.sign for edit in named), Sign.SEEN if call.is_command else real.sign))


def _cleaned(file: ChangedFile) -> ChangedFile:
    return replace(file, path=clean_name(file.path), old_path=file.old_path and clean_name(file.old_path))


def _add_edit(files: dict[str, ChangedFile], edit: FileEdit) -> bool:
    """Returns whether there was room for it."""
    if has_room := len(files) < FILES_KEPT or edit.file.path in files:
        add_change(files, edit.file)
    return has_room
