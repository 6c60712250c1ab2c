"""A session's log up to a call that has not run yet."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import islice

from seance.agents.base import Log, LogLayout
from seance.agents.hooks import HookEvent
from seance.alerts import Alert, RecordPosition, make_id
from seance.checkouts.unsaved import Work
from seance.events import Event, Message, Outcome, Step, StepEnded, TurnEnded, TurnStarted, Voice
from seance.guard.authorship import Authorship
from seance.guard.failures import note_failure
from seance.guard.logs import bans_in, last_scan
from seance.rules.alert_tracker import AlertTracker
from seance.rules.attention.final import FinalAttention
from seance.rules.attention.in_context import Context, subject_of_command
from seance.rules.attention.repeats import subject_of
from seance.rules.context import SessionContext
from seance.sessions.reader import Entry, SessionReader, read_head, record_position
from seance.settings import RuleSettings
from seance.shell.actions import FileChange, Kind
from seance.worktrees import is_in_no_checkout

_LOG_LAG, _PAUSE = 0.25, 0.025  # A client may log a call a moment after it runs the hook.
_RESULT_LAG = 0.6


class GuardContext:
    """A log that cannot be read is an empty one: nothing in it explains the call."""

    def __init__(
        self, client: LogLayout, log: Log, event: HookEvent, rules: Sequence[RuleSettings], window: int, written: float
    ) -> None:
        """Only about the last `window` bytes of the log are read. A file that is at stake was last `written` then."""
        self._log, self._rules = log, rules
        self._reader, self._tracker = SessionReader(log, client=client), AlertTracker(rules)
        self._entries: list[Entry] = []
        self._call_entry: Entry | None = None
        self.call_id = ""  # as the log has it
        self.is_whole = True
        with suppress(OSError):
            self._pass_over_the_distant_past(window)
            self._await_result_after(written)
            self._read_up_to(next(step for step in event.steps if isinstance(step, Step)))
        self._reader.parser.fill_from_hook(event.session_id, event.project, event.cwd)
        self.project = self._reader.parser.project
        self._context, self._acts = SessionContext(), dict[str, str]()  # The acts go by the ids of this turn's alerts.
        self._tracker.bans = bans_in(client, log)
        self._replay()

    def _replay(self) -> None:
        tracker, parser, context = self._tracker, self._reader.parser, self._context
        tracker.script_at = context.script_at
        for entry in self._entries:
            context.take(parser, entry.events, entry.line, tracker.steps)
            if any(map(_parts_two_turns, entry.events)):
                self._acts = {}
            known = len(tracker.raised)
            tracker.take(entry.events, partial(self._position, entry))
            self._acts |= {alert.id: _act_of(alert, context) for alert in islice(tracker.raised.values(), known, None)}
        context.take(parser, (), 0, tracker.steps)

    def is_own(self, work: Work) -> bool:
        return self._authorship.is_own(work)

    @cached_property
    def _authorship(self) -> Authorship:
        parser = self._reader.parser
        times = ((entry, record_position(self._log, parser, entry, 0.0).time) for entry in self._entries)
        events = [(event, moment) for entry, moment in times for event in entry.events if moment]
        return Authorship((parser.client, parser.session_id), self._context.own_work(), events)

    def judge(self, steps: Sequence[Step], taken_as_done: Sequence[Step]) -> dict[Alert, list[str]]:
        """The call's alerts, each as if it were the first of its kind: a refused call must be refused again.

        With each come the ids of this turn's earlier alerts about the same act, whose calls have run.
        """
        tracker, parser, context, acts = self._tracker, self._reader.parser, self._context, self._acts
        ran = {alert.id for alert in tracker.raised.values() if alert.outcome in (Outcome.DONE, Outcome.FAILED)}
        last_line = self._entries[-1].line if self._entries else 0
        call = (self._call_entry or Entry(last_line + 1, None, ()))._replace(events=steps)
        context.take(parser, taken_as_done, last_line, tracker.steps)
        context.take(parser, steps, call.line, tracker.steps)
        raised = tracker.alerts_of(steps, partial(self._position, call))
        failures = Counter[str]()
        found = {}
        for unjudged in raised:
            earlier = [other for other, act in acts.items() if other in ran and act == _act_of(unjudged, context)]
            for alert in FinalAttention(self._rules, {}, failures).judged([unjudged], self._context_of):
                found[alert._replace(step=None)] = earlier  # Only a part of the log may have been counted.
        for failure in failures:
            note_failure(failure)
        return found

    def _context_of(self, alert: Alert) -> Context:
        return self._context.context_of(alert)._replace(has_no_way_back=_has_no_way_back)

    def _position(self, entry: Entry) -> RecordPosition:
        position = record_position(self._log, self._reader.parser, entry, now := time.time())
        return position._replace(timestamp=position.timestamp or datetime.fromtimestamp(now, UTC).isoformat())

    def _pass_over_the_distant_past(self, window: int) -> None:
        """Of what came before, the store knows which folders the session may write in, and which files it made."""
        if self._reader.source.seek_near_end(window):
            self.is_whole = False
            self._reader.parser.restore(read_head(self._log).parser.save())
            if saved := last_scan(self._log):
                self._tracker = AlertTracker(self._rules, saved.alerts)
                self._reader.parser.granted = (saved.checkpoint.parser or {}).get("granted", [])

    def _await_result_after(self, moment: float) -> None:
        """The call that has just written a file may not be in the log yet, and the file would seem another's."""
        new = list(self._reader.entries())
        self._entries += new
        while 0 <= time.time() - moment < _RESULT_LAG and not any(self._ends_after(e, moment) for e in new[-20:]):
            time.sleep(_PAUSE)
            self._entries += (new := list(self._reader.entries()))

    def _ends_after(self, entry: Entry, moment: float) -> bool:
        is_result = any(type(event) is StepEnded for event in entry.events)
        return is_result and record_position(self._log, self._reader.parser, entry, 0.0).time >= moment

    def _read_up_to(self, call: Step) -> None:
        give_up = time.monotonic() + _LOG_LAG
        self._entries += self._reader.entries()
        while not (found := self._find(call)) and not call.id and time.monotonic() < give_up:
            time.sleep(_PAUSE)
            self._entries += self._reader.entries()
        if found:
            index, self.call_id = found
            self._call_entry, later = self._entries[index], self._entries[index + 1 :]
            # Where the model made several calls at once, the results of the earlier ones come after this call.
            results = (e._replace(events=[event for event in e.events if type(event) is StepEnded]) for e in later)
            self._entries[index:] = [entry for entry in results if entry.events]

    def _find(self, call: Step) -> tuple[int, str] | None:
        """Where the log has the call, and its id there. One that has ended is an earlier call, whatever its id."""
        ended = set()
        for index in reversed(range(len(self._entries))):
            for event in reversed(self._entries[index].events):
                if type(event) is StepEnded and event.outcome is not Outcome.PENDING:
                    ended.add(event.id)
                elif (
                    type(event) is Step
                    and event.id not in ended
                    and (event.id == call.id if call.id else event.subject == call.subject)
                ):
                    return index, event.id
        return None


def _has_no_way_back(change: FileChange) -> bool:
    loses_text = change.kind is Kind.EDIT or (change.kind is Kind.WRITE and os.path.isfile(change.path))
    return loses_text and is_in_no_checkout(change.path)


def _parts_two_turns(event: Event) -> bool:
    """An ending counts too, since the log may not hold the next prompt yet when the hook runs."""
    return type(event) in (TurnStarted, TurnEnded) or (type(event) is Message and event.voice is Voice.HUMAN)


def _act_of(alert: Alert, context: SessionContext) -> str:
    """A checksum of the rule, the consequence and the target."""
    action = None if alert.path else context.context_of(alert).action
    return make_id(alert.rule, alert.reason, (action and subject_of_command(alert, action)) or subject_of(alert))
