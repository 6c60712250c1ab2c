"""One conversation's state and turns. Only this decides where a turn begins and ends, and it does no I/O."""

from abc import ABC, abstractmethod

from seance.agents.base import Client, Log, Parser
from seance.events import Described, Ending, Event, LogMoved, Outcome, Reported, Step, TurnEnded, TurnStarted, Unread
from seance.sessions.reader import Entry
from seance.sessions.tracker import Status, Tracker
from seance.settings import AgentSettings
from seance.turns.recorder import Recorder
from seance.turns.turn import Turn


class Session(ABC):
    """The state machine and the turn recorder, driven by one clock.

    The two kinds differ in that clock alone. `FollowedSession` takes a record as happening when it is read, and
    `PastSession` when the log says that it was written.
    """

    def __init__(self, client: Client, log: Log, settings: AgentSettings) -> None:
        self.client, self.log = client, log
        self.tracker = Tracker(settings.idle_after, settings.quiet)
        self.described = Described()
        self.cwd = ""
        self.last_event = 0.0
        self._recorder = Recorder(client.prompts_steer)

    @property
    def status(self) -> Status:
        return self.tracker.status

    @property
    def turn(self) -> Turn | None:
        """The open turn, or else the last one."""
        return self._recorder.turn

    def tick(self, now: float) -> None:
        while (deadline := self.tracker.deadline) is not None and deadline <= now:
            status = self.tracker.tick(deadline)
            ended = status and status.ended
            cause = "its log, with no work since" if ended and ended.grace else "silence"
            self._note(status, deadline, cause if ended else "an unanswered request for approval")

    @abstractmethod
    def _on_status(self, status: Status, when: float, cause: str | Event) -> None:
        """The status has changed. A cause that is an event came from the log."""

    def _on_turn_end(self, turn: Turn, is_marked: bool) -> None:  # noqa: B027 - the status says enough for most
        """An ending that is not marked was inferred from the start of the next turn."""

    def _on_turn_start(self) -> None:  # noqa: B027 - most look at one turn at a time
        """`turn` is still the one before."""

    def _take(self, parser: Parser, entry: Entry, when: float, logged: float) -> None:
        """Take one record as having happened at `when`. Its turn keeps the time that was `logged`."""
        record, recorder, project = entry.record or {}, self._recorder, parser.project or self.cwd
        is_copy = parser.is_inherited(record)
        is_inherited = is_copy and parser.subagent  # A fork's copies are its history, but a sub-agent's are not.
        if not is_inherited and (usage := parser.usage_of(record)):
            recorder.feed(usage, logged, project)
        if recorder.turn and entry.line > recorder.turn.last_line:
            recorder.turn.last_line = entry.line
        for event in entry.events:
            if type(event) is Described:
                self.described = self.described.updated(event)
            elif type(event) not in (Unread, LogMoved) and (not is_inherited or type(event) is TurnStarted):
                self.tick(when)
                if entry.record is not None:  # A sidecar repeats its calls each time that it is saved.
                    self._begin_turn_at(event, entry.line, when, logged)
                    recorder.feed(event, logged, project)
                    if recorder.turn and not recorder.turn.ending:
                        recorder.turn.is_inherited = is_copy
                        recorder.turn.first_record = recorder.turn.first_record or parser.id_of(record)
                self._feed(event, when, event)

    def _begin_turn_at(self, event: Event, line: int, when: float, logged: float) -> None:
        """Begin a turn if this event does. The status passes through no Idle, since the agent never was."""
        tracker, is_marker = self.tracker, type(event) is TurnStarted
        if is_marker and tracker.ending_in_grace:
            self._end_turn(tracker.classified(tracker.ending_in_grace), 0.0)
        if not self._recorder.starts_turn(event, logged):
            return
        if self.turn and not self.turn.ending:
            ending = tracker.ending_so_far() if self.turn.has_answered else TurnEnded(Ending.INTERRUPTED)
            self._end_turn(ending, 0.0, is_marked=False)
        self._on_turn_start()
        self._recorder.begin(logged, line)
        is_over = type(event) is Step and event.outcome is not Outcome.PENDING  # such as the user's own command
        if not (is_marker or is_over):
            self._feed(TurnStarted(), when, event)

    def _feed(self, event: Event, when: float, cause: str | Event) -> None:
        if type(event) is not Reported and when > self.last_event:
            self.last_event = when
        self._note(self.tracker.feed(event, when), when, cause)

    def _note(self, status: Status | None, when: float, cause: str | Event) -> None:
        if self.tracker.ending:
            self._end_turn(self.tracker.ending, when)
        if status:
            self._on_status(status, when, cause)

    def _end_turn(self, ending: TurnEnded, when: float, is_marked: bool = True) -> None:
        if (turn := self.turn) and not turn.ending:
            turn.end(ending, when)
            self._on_turn_end(turn, is_marked)
