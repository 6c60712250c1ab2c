"""What a session was doing at each moment, by the very state machine that says what it is doing now."""

from enum import StrEnum
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import Ending, Printed, State, StepEnded, TurnStarted
from seance.sessions.live import needs_user
from seance.sessions.reader import Entry, SessionReader
from seance.sessions.session import Owner, Session
from seance.sessions.tracker import Status
from seance.settings import AgentSettings
from seance.text import clean
from seance.text.times import parse_time
from seance.turns.runs import Verdict

_WINDOWS = (2**21, 2**24, 2**27)  # Each is a number of bytes at a log's end that may reach back far enough.


class Phase(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"  # It needs the user.
    IDLE = "idle"

    @classmethod
    def of(cls, state: State, ending: Ending | None) -> "Phase":
        return cls.WAITING if needs_user(state, ending) else cls.RUNNING if state is State.RUNNING else cls.IDLE


class FailedRun(NamedTuple):
    time: float
    command: str


class Course(Session):
    """A `Session` that begins before a given time, goes by the log's own clock, and keeps every change of phase."""

    def __init__(self, log: Log, settings: AgentSettings, since: float) -> None:
        super().__init__(get_client(log.client), log, settings, Owner())
        self.phases: list[tuple[float, Phase]] = []  # when each began, in order
        self.failed_runs: dict[str, FailedRun] = {}  # of tests, by call
        self._reach, self._clock = since, 0.0

    @property
    def agent(self) -> str:
        """The client that wrote it. Where two share a folder, only the records tell which."""
        return self._reader.parser.client if self._reader else self.log.client

    def _open(self, now: float) -> SessionReader:
        super()._open(now)
        self.phases, self.failed_runs, self._clock, self.last_event = [], {}, 0.0, 0.0
        for window in _WINDOWS:
            trial, reader = SessionReader(self.log), SessionReader(self.log)
            if not trial.source.seek_near_end(window):
                break
            reader.source.position = trial.position
            turns = (entry for entry in trial.entries() if TurnStarted() in entry.events)
            if (first := next(turns, None)) and 0 < _time_of(trial, first) <= self._reach:
                return reader
        return SessionReader(self.log)

    def _take(self, entry: Entry, when: float) -> None:
        assert self._reader
        if entry.events:
            self._clock = max(self._clock, min(_time_of(self._reader, entry), when))
        turn, last_event, when = self.turn, self.last_event, self._clock or when
        super()._take(entry, when)
        if turn and not turn.ending and self.turn is not turn:  # The log has no end for it, so it ended in silence.
            self._enter(Phase.IDLE, last_event)
            self._enter(Phase.of(self.status.state, None), when)
        for call in (event.id for event in entry.events if isinstance(event, StepEnded | Printed)):
            run = self.turn and self.turn.runs.get(call)
            if run and run.has_run_tests and run.verdict is Verdict.FAILED:
                self.failed_runs.setdefault(call, FailedRun(when, clean(run.command, 200)))

    def _note(self, status: Status | None, when: float, cause: str) -> None:
        """This leaves out what `Session` does here for its listeners, such as working out each turn's receipt."""
        if status:
            self._enter(Phase.of(status.state, status.ended and status.ended.ending), when)
            if status.ended:
                self._recorder.end(status.ended, when)

    def _enter(self, phase: Phase, when: float) -> None:
        while self.phases and self.phases[-1][0] >= when:
            self.phases.pop()
        if not self.phases or self.phases[-1][1] is not phase:
            self.phases.append((when, phase))


def _time_of(reader: SessionReader, entry: Entry) -> float:
    return parse_time(reader.parser.time_of(entry.record or {})) or 0.0
