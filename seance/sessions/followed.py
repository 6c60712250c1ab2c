"""A session that is followed as it is written. The pill, `status`, `top` and the service all read this."""

import re
from collections import deque
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from seance.agents.base import Client, Log
from seance.agents.fields import Record
from seance.agents.sources import Stamp
from seance.bounded import remember
from seance.events import (
    FILE_TOOLS,
    Activity,
    Delegated,
    Described,
    Ending,
    Event,
    Limit,
    LogMoved,
    Outcome,
    Question,
    Reported,
    Seen,
    State,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Unread,
    Working,
)
from seance.linux.birth import FILE_CLOCK_LAG, birth_time
from seance.sessions.past import StoredWork, subagent_work
from seance.sessions.reader import Entry, SessionReader, read_head, read_last_turn
from seance.sessions.session import Session
from seance.sessions.tracker import Status
from seance.settings import AgentSettings
from seance.text.times import parse_time
from seance.turns.files import FileFacts
from seance.turns.receipt import Receipt, Work, receipt_of
from seance.turns.spans import Spans
from seance.turns.standing import Tree, Usual
from seance.turns.turn import Turn

_SILENCE_BEFORE_A_LOOK = 0.5
_START_UP = 20.0  # A dialog that holds up a launch has come this long after the launch, or after the last dialog.
_LIMITS_KEPT = 8
_UNFINISHED_KEPT = 64
_UNKNOWN_IN_A_ROW = 5  # This many unknown records with no event between them are more than new bookkeeping.
_LAUNCH_SLACK = 1.0  # A log may be begun just before the process that we take for its writer.


class StatusChange(NamedTuple):
    status: Status
    time: float
    worked_for: float  # how long the agent had been busy
    receipt: Receipt | None = None  # set on a change that ends a turn


class Owner(NamedTuple):
    """The launch that a session belongs to."""

    started: float = 0.0
    resumes: bool = False
    pids: set[int] | None = None  # if given, records that name any other writer are passed over


class FollowedSession(Session):
    """A session, with its log's reader and what its pane and status file add.

    An event happens when it is read. What was there before the first reading is replayed at its own times, so a
    session that is opened late comes to the same state as one that was followed all along.
    """

    def __init__(
        self, client: Client, log: Log, settings: AgentSettings, owner: Owner, stored_work: StoredWork | None = None
    ) -> None:
        super().__init__(client, log, settings)
        self._stored_work = stored_work
        self.session_id = log.session_id
        self.since: float | None = None  # when the state last changed
        self.decided_by = ""
        self.last_worked = 0.0  # when it was begun, or last did something other than finish
        self.last_call = 0.0  # when the latest command or edit that is known to have run was logged
        self.limits: dict[tuple[str, int], Limit] = {}  # by name and window
        self.spans = Spans(0.0, client.logs_calls_late)  # of `turn`
        self.facts: FileFacts | None = None  # of `turn`, once whoever has the store has found them there
        self.review: tuple[str, ...] = ()  # likewise, a line for each of its alerts for review
        self.usual: Usual | None = None  # likewise, the checks that agents ran in its project before it
        self.tree_now: tuple[TurnEnded, Tree] | None = None  # the checkout at some time after that ending
        self._has_times = False
        self.moved_to = ""
        self.by_activity = settings.mode == "activity"
        self.is_readable = True
        self.expects_reports = False
        self.has_been_seen = False  # whether the last look at its pane succeeded
        self._settings, self._owner = settings, owner
        self._has_markers = self._has_report = False
        self._reader: SessionReader | None = None
        self._stamp = Stamp("", 0, 0.0)
        self._changes: list[StatusChange] = []
        self._unfinished: deque[Turn] = deque(maxlen=_UNFINISHED_KEPT)
        self._receipt: tuple[object, Receipt | None] = (None, None)
        self._state, self._busy_since = State.IDLE, 0.0
        self._last_look = self._dialog_seen = 0.0
        self._understood = self._misread = self._misread_in_a_row = 0
        self._call = ("", 0.0)
        self._last_record_was_own = True  # Two panes can be in one chat, and its sidecars name no writer.

    @property
    def look_due(self) -> float | None:
        """When to read the agent's screen next. That is only while it works without logging, or is starting up."""
        interval, tracker = self.client.look_interval, self.tracker
        if not interval or self.by_activity:
            return None
        if tracker.dialog:
            return self._last_look + interval
        if tracker.reported.state in (State.IDLE, State.NEEDS_INPUT):
            return None
        if tracker.is_at_work:
            return max(self.last_event + _SILENCE_BEFORE_A_LOOK, self._last_look + interval)
        return self._look_for_a_dialog_due()

    def _look_for_a_dialog_due(self) -> float | None:
        """The pauses double, so an agent that nobody prompts costs a handful of looks."""
        began = max(self._owner.started, self._dialog_seen)
        waited = self._last_look - began
        if not self.client.opening_dialogs or self.last_event > self._owner.started or waited > _START_UP:
            return None
        return began + max(_SILENCE_BEFORE_A_LOOK, 2 * waited)

    @property
    def is_understood(self) -> bool:
        return not self._is_unknown_format and self._misread_in_a_row < _UNKNOWN_IN_A_ROW

    @property
    def _is_unknown_format(self) -> bool:
        return self._misread > self._understood and not self._has_markers

    @property
    def commands_running(self) -> int:
        return self.described.commands_running or 0

    def receipt(self) -> Receipt | None:
        """The receipt of `turn` as it stands."""
        if not self.turn:
            return None
        (own, *subagents), facts = self.team(), self.facts if self.turn.ending else None
        now = self.tree_now[1] if self.tree_now and self.tree_now[0] is self.turn.ending else None
        return replace(receipt_of(own, subagents, (), facts, self.usual or (), now), review=self.review)

    def team(self) -> list[Work]:
        """The work of `turn`, and then all that counts in it. Sub-agents' logs are read unless their work is stored."""
        turns = [self.turn, *self._unfinished] if self.turn else []
        first = min(turns, key=lambda turn: turn.started, default=None)
        subagents = self.subagent_work(first) if first and any(turn.calls for turn in turns) else []
        return [*(turn.work() for turn in turns), *subagents]

    def subagent_work(self, since: Turn) -> list[Work]:
        return subagent_work(self.client, self.log, self.session_id, since.started, self._stored_work)

    def latest_receipt(self) -> Receipt | None:
        """As `receipt`, but worked out again only when the log has more to say. A screen asks often."""
        if self._receipt[0] != (
            moment := (self._stamp, self.last_event, self.since, self.facts, self.review, self.usual, self.tree_now)
        ):
            self._receipt = moment, self.receipt()
        return self._receipt[1]

    def with_latest_receipt(self, change: StatusChange) -> StatusChange:
        """The facts of a turn come after the change that ends it."""
        is_its_end = change.receipt and self.turn and self.turn.ending is change.status.ended
        return change._replace(receipt=self.latest_receipt()) if is_its_end else change

    def take_changes(self) -> list[StatusChange]:
        """Each turn's start and end since the last call, and the latest status. Transient statuses are left out."""
        changes, self._changes = self._changes, []
        return changes

    def read(self, now: float) -> None:
        """Take in what the log and its sidecars have gained."""
        try:
            self._read(now)
            self.is_readable = True
        except OSError as error:
            self.is_readable = isinstance(error, FileNotFoundError)  # It has had no prompt yet, or was deleted.

    def move_clock(self, step: float) -> None:
        """The time of day has been set, so every time that is held here moves with it. Zero stays "never"."""
        self.tracker.move_clock(step)
        self._owner = self._owner._replace(started=self._owner.started + step)
        self.since = self.since and self.since + step
        self._dialog_seen += step if self._dialog_seen else 0.0
        self.last_worked, self.last_event, self._last_look, self._busy_since = (
            time and time + step for time in (self.last_worked, self.last_event, self._last_look, self._busy_since)
        )

    def report(self, reported: Reported, written: float, now: float) -> None:
        if reported != self.tracker.reported:
            if self.tracker.reported.state is State.NEEDS_INPUT:
                self.spans.hold_until(written)
            self._feed(reported, now if self._has_report else min(written, now), "its status file")
        self._has_report = True

    def hear(self, news: Delegated, when: float) -> None:
        self._feed(news, when, "a sub-agent's log")

    def begin_look(self, now: float) -> None:
        """Put off the next look, while this one is made on another thread."""
        self._last_look = now

    def see(self, seen: Seen | None, looked: float) -> None:
        """Take the result of a look that began at `looked`. It is stale if the log has moved on since."""
        self._last_look, self.has_been_seen = max(looked, self._last_look), seen is not None
        if seen is not None and looked >= self.last_event:
            if seen.waits:
                self.spans.hold_until(looked)
            self._dialog_seen = looked if seen.dialog else self._dialog_seen
            self._note(self.tracker.feed(seen, looked), looked, "its pane")

    def end(self, ending: Ending, now: float) -> None:
        """Close an open turn, because the process that ran it has gone."""
        self._note(self.tracker.skip_grace(), now, "the end of its process")
        if self.tracker.dialog:  # To exit is one of a dialog's choices.
            self._note(self.tracker.feed(Seen(), now), now, "the end of its process")
        was_idle = self.status.state is State.IDLE
        is_known_only_by_report = not was_idle and not self.tracker.in_turn and self.tracker.ending_is_told
        if is_known_only_by_report:
            self._feed(TurnStarted(), now, "its status file")
        self._feed(TurnEnded(Ending.INTERRUPTED if was_idle else ending), now, "the end of its process")
        self._feed(Reported(), now, "the end of its process")

    def _read(self, now: float) -> None:
        previous, self._stamp = self._stamp, self.client.source(self.log).stamp()
        if is_first := self._reader is None or self._reader.realign():
            self._reader = self._open(now)
        reader = self._reader
        assert reader
        if is_first:
            self._replay(reader, now)
        for entry in reader.entries(admit=self._admit):
            self._take_entry(reader, entry, now)
        self.cwd = self.cwd or reader.parser.cwd
        self.by_activity = self._settings.mode == "activity" or self._is_unknown_format
        _, size, modified = self._stamp
        if self.by_activity and self._stamp != previous and size and modified + FILE_CLOCK_LAG >= self._owner.started:
            self._feed(Activity(), min(modified, now) if is_first else now, "a write to the log")
        last_worked = self.last_worked  # A chat that is left gets one last save, which is no sign of work.
        for entry, written in reader.sidecar_entries():
            # A sidecar lags behind the log, so one that is older than the last record is ignored.
            if self._last_record_was_own and (not is_first or written + FILE_CLOCK_LAG >= self.last_event):
                self._take_entry(reader, entry, min(written, now) if is_first else now)
        self.last_worked = last_worked

    def _replay(self, reader: SessionReader, now: float) -> None:
        """Feed what was there already, each record at a time between the log's birth and its last change."""
        started, resumes, _ = self._owner
        is_all_new = not resumes and (birth_time(self.log.path) or 0.0) > started + FILE_CLOCK_LAG
        earliest, latest = started if is_all_new else 0.0, min(self._stamp.modified + FILE_CLOCK_LAG, now)
        launch = started - (0.0 if resumes else _LAUNCH_SLACK)
        for entry in reader.entries(admit=self._admit):
            when = max(earliest, min(reader.time_of(entry) or latest, latest))
            if entry.events and self.last_event < launch <= when:
                self._close_earlier_turn()
            self._take_entry(reader, entry, when)
        if self.last_event < launch:
            self._close_earlier_turn()

    def _close_earlier_turn(self) -> None:
        """A turn that an earlier process left open is over. A status file would say so itself."""
        self.described = self.described._replace(commands_running=None)
        self._note(self.tracker.skip_grace(), self.last_event, "a turn that is older than its process")
        self._note(self.tracker.drop_subagents(), self.last_event, "a turn that is older than its process")
        if not self.expects_reports:
            self._feed(TurnEnded(Ending.INTERRUPTED), self.last_event, "a turn that is older than its process")

    def _open(self, now: float) -> SessionReader:
        if self._reader:
            self._feed(TurnEnded(Ending.INTERRUPTED), now, "a log that was replaced")
        head = read_head(self.log, self.client)
        self.cwd, self.session_id, self.described = head.parser.cwd, head.parser.session_id, head.described
        self.last_worked = min(parse_time(head.started) or now, now)
        if self.client.rewrites_open_turn(self.log):  # It has no times, so its turns are known by their true lines.
            return SessionReader(self.log, client=self.client)
        return read_last_turn(self.log, self.client)

    def _admit(self, record: Record) -> bool:
        assert self._reader
        writer = self._reader.parser.writer_of(record)
        self._last_record_was_own = writer is None or self._owner.pids is None or writer in self._owner.pids
        return self._last_record_was_own

    def _take_entry(self, reader: SessionReader, entry: Entry, when: float) -> None:
        """Feed one record's events to the state machine, as having happened at `when`."""
        if entry.events and isinstance(entry.events[0], Unread):
            self._misread += 1
            self._misread_in_a_row += 1
        elif entry.record is not None:
            self._understood += 1
        parser, record, dated = reader.parser, entry.record or {}, reader.time_of(entry)
        self._has_times, logged = self._has_times or bool(dated), dated or when
        for limit in parser.limits_in(record):
            remember(self.limits, (limit.name, limit.window), limit, _LIMITS_KEPT)
        for event in entry.events:
            self._has_markers = self._has_markers or isinstance(event, TurnStarted)
            if isinstance(event, LogMoved):
                self.moved_to = event.path
            elif not isinstance(event, Unread | Described):
                self._misread_in_a_row = 0
                if isinstance(event, Step | StepEnded) and not parser.is_inherited(record):
                    self._follow_call(event, logged)
        if self._settings.mode == "activity":
            entry = entry._replace(events=[event for event in entry.events if isinstance(event, Described)])
        turn = self.turn
        self._take(parser, entry, when, logged)
        if self.turn and self.turn is not turn:
            self.spans = Spans(self.turn.started, self.client.logs_calls_late)
        if self.turn and not self._has_times:
            self.spans.read_at[entry.line] = when
        self.spans.logs_calls_late &= not parser.logs_calls_early
        for event in entry.events if entry.record is not None else ():
            self.spans.take(event, logged, when)

    def _follow_call(self, event: Step | StepEnded, logged: float) -> None:
        if isinstance(event, Step) and (event.command or event.tool in FILE_TOOLS):
            self._call = event.id, logged
        if event.id == self._call[0] and event.outcome in (Outcome.DONE, Outcome.FAILED):
            self.last_call = self._call[1]

    def _feed(self, event: Event, when: float, cause: str | Event) -> None:
        self.tick(when)
        if isinstance(event, TurnStarted | Working | Question | Activity) or (
            isinstance(event, Step) and event.outcome is Outcome.PENDING
        ):
            self.last_worked = max(self.last_worked, when)
        super()._feed(event, when, cause)

    def _on_turn_start(self) -> None:
        """A turn is unfinished while its sub-agents work on, so the receipt of the turn that they wake includes it."""
        self.facts, self.review, self.usual = None, (), None
        if self.turn and self.tracker.helpers:
            self._unfinished.append(self.turn)
        else:
            self._unfinished.clear()

    def _on_status(self, status: Status, when: float, cause: str | Event) -> None:
        if status.state is not self._state:
            self._busy_since = when if self._state is State.IDLE else self._busy_since
            self._state, self.since = status.state, when
        self.decided_by = cause if isinstance(cause, str) else f"its log ({_in_words(type(cause).__name__)})"
        last = self._changes[-1].status if self._changes else None
        if last and not last.ended and not status.ended:
            self._changes.pop()
        receipt = self.receipt() if status.ended and self.turn and self.turn.ending is status.ended else None
        self._changes.append(StatusChange(status, when, (self.since or when) - self._busy_since, receipt))


@cache
def _in_words(class_name: str) -> str:
    """Such as "turn ended"."""
    return re.sub(r"\B(?=[A-Z])", " ", class_name).lower()
