"""All that follows from a log alone: its session, its steps, and the context for its alerts.

None of it can be stored as it is, since it holds unmasked text. A process that follows a log keeps it in memory, and
any other works it out again from the log's last two turns.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import takewhile

import msgspec

from seance.agents.base import Log, Parser
from seance.events import Step
from seance.indexer.step_rows import StepRecorder, change_rows, edit_rows
from seance.rules.alert_tracker import recall_commands
from seance.rules.context import SessionContext
from seance.rules.net_change import TurnEdits
from seance.sessions.past import PastSession
from seance.sessions.reader import Checkpoint, Entry, SessionReader
from seance.store.rows import EditRow, PhaseRow, StepRow, TurnRow
from seance.store.usual_checks import commands_of
from seance.turns.turn import Turn

Replays = dict[str, "Replay"]  # by each log's key


class Replay:
    def __init__(self, log: Log, start: Checkpoint) -> None:
        self.reader = SessionReader(log, start)
        self.session, self.steps = PastSession(log), StepRecorder()
        self.turns: list[TurnRow] = []  # those that have passed since `begin`
        self.changes: list[StepRow] = []
        self.edits: list[EditRow] = []
        self.turn_edits = TurnEdits()  # of the open turn, or else the last
        self.commands: dict[str, str] = {}  # shared with the alerts' tracker
        self.first_line = 0  # of the first turn that may differ from the stored one
        self._context = None if self.reader.position.line else SessionContext()
        self._steps_seen = 0

    def can_reach(self, reader: SessionReader) -> bool:
        """Whether the log still holds what this has read, and the reader is no less far. May raise OSError."""
        line = self.reader.position.line
        return not self.reader.realign() and self.reader.position.line == line <= reader.position.line

    def begin(self, reader: SessionReader) -> None:
        """Catch up with a reader, and go on from there. What lies before it is stored already. May raise OSError."""
        if self.reader.position != (end := reader.position):
            late = _late_lines(reader) if end.bookmark else set()
            for entry in takewhile(lambda entry: entry.line <= end.line, self.reader.entries(end.offset)):
                if entry.line not in late:
                    self.take(self.reader.parser, entry, self._steps_seen, is_stored=True)
                    recall_commands(self.commands, entry.events)
        self.reader, self.first_line = reader, self.session.turn.first_line if self.session.turn else 0
        self.turns, self.changes, self.edits = [], [], []
        self.steps.clear()

    def take(self, parser: Parser, entry: Entry, number: int, is_stored: bool = False) -> None:
        """`number` is that of the entry's first step."""
        turn = self.session.turn
        self.session.take(parser, entry)
        if self.session.turn is not turn:
            self.turn_edits = TurnEdits()
        if entry.events:
            self.turn_edits.take(entry.events)
            self._steps_seen = number + sum(type(event) is Step for event in entry.events)
            if self._context:
                self._context.take(parser, entry.events, entry.line, number)
            self.steps.take(parser, entry, self.session, number, is_stored)
        if self.session.passed and not is_stored:
            self.add_turns(self.session.passed)

    def add_turns(self, turns: Iterable[Turn]) -> None:
        for turn in (turn for turn in turns if not turn.is_empty):
            work, ending = turn.work(), turn.ending and turn.ending.ending
            if said_line := self.steps.line_that_says(work.receipt.message, turn):
                work = work.with_message("")
            lines, stored = (turn.first_line, turn.last_line), msgspec.json.encode(work).decode()
            self.turns.append(
                TurnRow(*lines, turn.started, turn.latest, ending, commands_of(work.runs), stored, said_line)
            )
            self.changes += change_rows(turn.first_line, turn.started, work)
            self.edits += edit_rows(turn)

    def phases(self) -> list[PhaseRow]:
        phases = self.session.phases
        first = bisect_left(phases, self.first_line, key=lambda phase: phase[0])
        self.session.phases = phases[max(first - 1, 0) :]  # No earlier one is needed again.
        return list(map(PhaseRow._make, phases[first:]))

    def context_at(self, parser: Parser, entry: Entry, number: int) -> SessionContext:
        """The context of the entry that was taken last. A replay that began in mid-log reads its past now, once."""
        if not self._context:
            context, reader, steps = SessionContext(), SessionReader(self.reader.log), 0
            for earlier in takewhile(lambda earlier: earlier.line < entry.line, reader.entries()):
                context.take(reader.parser, earlier.events, earlier.line, steps)
                steps += sum(type(event) is Step for event in earlier.events)
            context.take(parser, entry.events, entry.line, number)
            self._context = context
        return self._context


def _late_lines(reader: SessionReader) -> set[int]:
    """The lines before a reader's position that it has yet to give. In a database, results can come out of order."""
    ahead = SessionReader(reader.log, Checkpoint(reader.position)).entries()
    return {entry.line for entry in takewhile(lambda entry: entry.line <= reader.position.line, ahead)}
