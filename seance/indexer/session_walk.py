"""What a session's logs can add to a turn's snapshots. They are read whole, so this is for a turn that needs it."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.alerts import Alert, RecordPosition
from seance.events import FILE_TOOLS, READ_FILE, Event, Outcome, Step, StepEnded
from seance.indexer.turn_changes import EndedTurn
from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import is_under
from seance.rules.attention.context import Context
from seance.rules.context import SessionContext
from seance.rules.engine import action_of
from seance.sessions.past import subagent_logs
from seance.sessions.reader import SessionReader, record_position
from seance.shell.actions import FileChange, Kind, Place
from seance.turns.hints import may_write, only_reads
from seance.turns.recent_runs import TestState

_BRINGS_CHANGES = r"\bgit (?:stash (?:pop|apply)|merge|pull|rebase|cherry-pick|revert)(?![\w-])"
_STASHES = r"\bgit stash(?! (?:pop|apply|list|show|drop))"


class Call(NamedTuple):
    position: RecordPosition
    number: int
    step: Step
    tests: TestState  # as they stood before it


class SessionWalk:
    """It holds unmasked text. Making one may raise OSError."""

    def __init__(self, turn: EndedTurn, ended: float) -> None:
        self._turn, self._ended, self._context = turn, ended, SessionContext()
        self._calls: list[Call] = []
        reader, number = SessionReader(turn.log), 0
        for entry in reader.entries():
            if (time := reader.time_of(entry) or self._read_at(entry.line)) > ended and self._calls:
                break
            self._context.take(reader.parser, entry.events, entry.line, number)
            for step in (event for event in entry.events if type(event) is Step):
                if time >= turn.key.started and step.tool != READ_FILE:
                    position = record_position(turn.log, reader.parser, entry, time)
                    self._calls.append(Call(position, number, step, self._context.tests()))
                number += 1

    def _read_at(self, line: int) -> float:
        """In a log that has no times, the lines before the turn get 0, and those after it infinity."""
        read_at = self._turn.spans.read_at
        return read_at.get(line) or (inf if read_at and line > next(iter(read_at)) else 0.0)

    def call_at(self, time: float = inf) -> Call | None:
        """The call that most likely wrote a file at this time: the last command begun by then."""
        calls = [call for call in self._calls if call.step.command and not only_reads(call.step.command)]
        calls = calls or self._calls
        begun = bisect_right(calls, time + FILE_CLOCK_LAG, key=lambda call: call.position.time)
        return calls[max(begun - 1, 0)] if calls else None

    def call_with(self, word: str) -> Call | None:
        return next((call for call in reversed(self._calls) if word in call.step.command), None) or self.call_at()

    def brings_changes(self, call: Call) -> bool:
        """Whether git lays out changes that were made before the turn. What the turn itself stashed is its own."""
        has_stashed = any(re.search(_STASHES, one.step.command) for one in self._calls if one.number <= call.number)
        return bool(re.search(_BRINGS_CHANGES, call.step.command)) and not has_stashed

    def context_of(self, alert: Alert) -> Context:
        tests = next(call.tests for call in self._calls if call.number == alert.step)
        return self._context.context_of(alert)._replace(tests=lambda: tests, result=())

    def account_of(self, paths: Sequence[str]) -> dict[str, str | None]:
        """For each file, the text that the session wrote there earlier, or that this turn's edits took out by name.

        None is for a file that the turn moved or copied, or knowingly wrote anew.
        """
        accounts: dict[str, str | None] = dict.fromkeys(paths, "")
        for change, is_in_turn, was_seen in self._changes({os.path.basename(path) for path in paths}):
            for path in (path for path in paths if accounts[path] is not None):
                is_rewritten = change.path == path and change.kind is Kind.WRITE and change.new and was_seen
                if is_in_turn and (is_rewritten or (change.source and is_under(path, change.source))):
                    accounts[path] = None
                elif change.path == path and change.writes:
                    old, new = (change.old or "").splitlines(), change.new.splitlines()
                    these, those = (old, set(new)) if is_in_turn else (new, set(old))
                    accounts[path] = "\n".join([accounts[path] or "", *(line for line in these if line not in those)])
        return accounts

    def _changes(self, names: set[str]) -> Iterator[tuple[FileChange, bool, bool]]:
        """Each logged change, whether it is this turn's, and whether the agent had looked at the file."""
        turn, place, seen = self._turn, Place.of(self._turn.project), set[str]()
        for log in (turn.log, *subagent_logs(get_client(turn.log.client), turn.log, turn.key.session_id)):
            for time, event in self._events(log):
                is_in_turn = time >= turn.key.started
                if time > self._ended:
                    break
                # A diff that the client took around a command is no sign that this turn meant the change.
                diff = event.changes if type(event) is StepEnded and not is_in_turn else ()
                for step in [event] if type(event) is Step else diff:
                    if step.outcome is not Outcome.NOT_RUN and (step.tool in FILE_TOOLS or may_write(step.command)):
                        for change in action_of([step], place).changes:
                            yield change, is_in_turn, not step.command or os.path.basename(change.path) in seen
                    seen.update(name for name in names if name in (step.command or step.path))

    def _events(self, log: Log) -> Iterator[tuple[float, Event]]:
        with suppress(OSError):
            reader = SessionReader(log)
            for entry in reader.entries():
                yield from ((reader.time_of(entry) or self._read_at(entry.line), event) for event in entry.events)
