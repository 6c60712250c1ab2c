"""What a session was doing at each moment, by the very state machine that says what it is doing now."""

from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import Printed, StepEnded
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import Phase
from seance.sessions.reader import Entry, SessionReader, read_since
from seance.sessions.tracker import Status
from seance.settings import AgentSettings
from seance.text import clean
from seance.turns.runs import Verdict


class FailedRun(NamedTuple):
    time: float
    command: str


class Course(FollowedSession):
    """A `Session` that begins before a given time, goes by the log's own clock, and keeps every change of phase."""

    def __init__(self, log: Log, settings: AgentSettings, since: float) -> None:
        super().__init__(get_client(log.client), log, settings, Owner())
        self.agent = log.client  # Where two clients share a folder, the records correct this.
        self.phases: list[tuple[float, Phase]] = []  # when each began, in order
        self.failed_runs: dict[str, FailedRun] = {}  # of tests, by call
        self._reach, self._clock = since, 0.0

    def first_reader(self) -> SessionReader:
        self.phases, self.failed_runs, self._clock, self.last_event = [], {}, 0.0, 0.0
        return read_since(self.log, self.client, self._reach)

    def take(self, reader: SessionReader, entry: Entry, when: float) -> None:
        self.agent = reader.parser.client
        if entry.events:
            self._clock = max(self._clock, min(reader.time_of(entry), when))
        turn, last_event, when = self.turn, self.last_event, self._clock or when
        was_open = turn and not turn.ending
        super().take(reader, entry, when)
        if was_open and self.turn is not turn:  # The log has no end for it, so it ended in silence.
            self._enter(Phase.IDLE, last_event)
            self._enter(Phase.of(self.status.state, None), when)
        for call in (event.id for event in entry.events if isinstance(event, StepEnded | Printed)):
            run = self.turn and self.turn.runs.get(call)
            if run and run.has_run_tests and run.verdict is Verdict.FAILED:
                self.failed_runs.setdefault(call, FailedRun(when, clean(run.command, 200)))

    def record_change(self, status: Status, when: float) -> None:
        self._enter(Phase.of(status.state, status.ended and status.ended.ending), when)

    def _enter(self, phase: Phase, when: float) -> None:
        while self.phases and self.phases[-1][0] >= when:
            self.phases.pop()
        if not self.phases or self.phases[-1][1] is not phase:
            self.phases.append((when, phase))
