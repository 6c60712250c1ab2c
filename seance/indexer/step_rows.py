"""Turning a log's events into stored steps. Text is masked and cut, and no output or file body is stored."""

import os
from zlib import crc32

from seance.agents.base import Parser
from seance.agents.fields import mapping
from seance.bounded import remember
from seance.events import (
    APPROVAL_GRACE,
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Event,
    Message,
    Printed,
    Question,
    Step,
    StepEnded,
    Voice,
)
from seance.sessions.reader import Entry
from seance.sessions.session import Session
from seance.shell.heredocs import without_heredocs
from seance.store.rows import Approval, CallResult, EditRow, StepKind, StepRow
from seance.text import clean, clean_name, cut
from seance.turns.checks import CheckKind
from seance.turns.receipt import MESSAGE_BYTES, Work
from seance.turns.turn import Turn

_SPEECH_BYTES, _CALL_BYTES = 20_000, 600
_SPEECH_IN_A_TURN = 2_000_000  # Past this many characters, a turn's messages are not stored.
_LONGEST_ARGUMENT = 200  # A longer one, or one of several lines, may be the body of a file.


class StepRecorder:
    """Steps collect in `rows`. Results of calls that an earlier scan stored collect in `results`."""

    def __init__(self) -> None:
        self.rows: list[StepRow] = []
        self.results: list[CallResult] = []
        self._places: dict[str, list[int]] = {}  # where in `rows` each call's steps are
        self._asked: dict[str, float] = {}  # when each call was put to the user
        self._turn: Turn | None = None
        self._spoken = 0  # in that turn
        self._replies: dict[int, str] = {}  # the latest, by line

    def clear(self) -> None:
        self.rows, self.results, self._places = [], [], {}

    def take(self, parser: Parser, entry: Entry, session: Session, number: int, is_stored: bool) -> None:
        """`session` has just taken the entry, whose first step has this number."""
        line, time = entry.line, session.last_event
        if session.turn is not self._turn:
            self._turn, self._spoken = session.turn, 0
        for event in entry.events:
            if type(event) in (Message, Question, Answer):
                kind, text = _speech(event)
                self._spoken += min(len(text), _SPEECH_BYTES)
                if text.strip() and self._spoken <= _SPEECH_IN_A_TURN:
                    self._hear(StepRow(line, time, kind, text), is_stored)
            elif type(event) is ApprovalAsked:
                remember(self._asked, event.id, time)
            elif is_stored:
                continue
            elif type(event) is Step:
                places = self._places.get(event.id, [])
                self._places[event.id] = [*(place for place in places if self.rows[place].line == line), len(self.rows)]
                approval = Approval.TURNED_OFF if session.described.asks_approval is False else ""
                self.rows.append(_call_row(event, line, time, number, approval, parser.project))
                number += 1
            elif type(event) is StepEnded:
                self._note(event.id, event.outcome, parser.approval_in(entry.record or {}), _tests(session, event.id))
            elif type(event) is Printed:
                self._note(event.id, tests=_tests(session, event.id))
            elif type(event) is ApprovalAnswered and time - self._asked.pop(event.id, time) > APPROVAL_GRACE:
                self._note(event.id, approval=Approval.AT_A_PROMPT)

    def line_that_says(self, message: str, turn: Turn) -> int:
        """The line whose last reply is a receipt's message, once that is cut. It is 0 if there is none."""
        replies = (reply for reply in self._replies.items() if turn.first_line <= reply[0] <= turn.last_line)
        line, text = max(replies, default=(0, ""))
        return line if cut(text, MESSAGE_BYTES) == message else 0

    def _hear(self, speech: StepRow, is_stored: bool) -> None:
        if speech.kind == StepKind.REPLY:
            remember(
                self._replies, speech.line, speech.text[:_SPEECH_BYTES].strip().encode(errors="replace").decode(), 2
            )
        if not is_stored:
            self.rows.append(speech._replace(text=clean(speech.text, _SPEECH_BYTES, lines=True).strip()))

    def _note(self, call: str, outcome: str = "", approval: str = "", tests: str = "") -> None:
        if call not in self._places and (outcome or approval or tests):
            self.results.append(CallResult(call_checksum(call), outcome, approval, tests))
        for place in self._places.get(call, ()):
            *start, earlier_outcome, earlier_approval, earlier_tests = self.rows[place]
            self.rows[place] = StepRow._make(
                (*start, outcome or earlier_outcome, approval or earlier_approval, tests or earlier_tests)
            )


def call_checksum(call_id: str) -> int:
    return crc32(call_id.encode(errors="replace"))


def change_rows(line: int, started: float, work: Work) -> list[StepRow]:
    paths = (file.path for file in work.receipt.files)
    return [StepRow(line, started, StepKind.CHANGE, path, os.path.join(work.project, path)) for path in paths]


def edit_rows(turn: Turn) -> list[EditRow]:
    """A log that has no times cannot be compared with another, and a fork's copy of a turn edited nothing."""
    edits = turn.edits if turn.started and not turn.is_inherited else ()
    return [EditRow(turn.first_line, clean_name(edit.path), *edit[1:]) for edit in edits]


def _tests(session: Session, call: str) -> str:
    checked = session.turn.checks.calls.get(call) if session.turn else None
    return checked.verdicts.get(CheckKind.TESTS, "") if checked else ""


def _call_row(step: Step, line: int, time: float, number: int, approval: str, project: str) -> StepRow:
    kind, text, path = StepKind.CALL, "", ""
    if step.command:
        kind, text = StepKind.COMMAND, without_heredocs(step.command)
    elif step.path:
        path = clean_name(os.path.normpath(os.path.join(project, step.cwd, step.path)))
    else:
        text = _plain_arguments(step)
    text, tool = text and clean(text, _CALL_BYTES, lines=True), clean_name((step.name or step.tool)[:80])
    return StepRow(line, time, kind, text, path, tool, number, call_checksum(step.id), step.outcome, approval)


def _plain_arguments(step: Step) -> str:
    arguments = ((name, str(value)) for name, value in mapping(step.arguments).items() if isinstance(value, str | int))
    return " ".join(
        f"{name}={value}" for name, value in arguments if len(value) <= _LONGEST_ARGUMENT and "\n" not in value
    )


def _speech(event: Event) -> tuple[StepKind, str]:
    match event:
        case Message(Voice.ASSISTANT, text):
            return StepKind.REPLY, text
        case Message(Voice.HUMAN | Voice.QUEUED | Voice.COMMAND, text, typed):
            return StepKind.PROMPT, typed or text
        case Question(asks=asks):
            lines = (line for ask in asks for line in (ask.prompt, *(f"- {option.label}" for option in ask.options)))
            return StepKind.REPLY, "\n".join(lines)
        case Answer(choices=choices, note=note):
            return StepKind.ANSWER, "\n".join([*(reply for _, reply in choices), note])
    return StepKind.PROMPT, ""  # The client put it in the user's place.
