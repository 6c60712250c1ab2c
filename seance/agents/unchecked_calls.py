"""A parser for clients that run any model, and log its calls as the model sent them."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from zlib import crc32

from seance.agents.base import Log, Parser
from seance.agents.fields import Record
from seance.agents.tools import Steps
from seance.bounded import remember
from seance.events import (
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Event,
    Outcome,
    Printed,
    Question,
    StartAwaited,
    Step,
    StepEnded,
    StepStarted,
    Unread,
)

# Some models, such as Kimi, number their calls afresh in each session or turn, as in `bash:0`. The id of a nested
# call is its parent's with a number added.
_REUSED_ID = re.compile(r"[\w.-]{1,100}:\d{1,6}(?:[/:][\w/:]{1,50})?")
_ABOUT_A_CALL = (Step, Question, StepEnded, Answer, Printed, ApprovalAsked, ApprovalAnswered, StartAwaited, StepStarted)


def stable_id(call: str) -> str:
    """The id if it is unique, or else "", so that the hook's call is looked up in the log."""
    return "" if _REUSED_ID.fullmatch(call) else call


class LenientParser(Parser):
    """Models do send calls with no command or path, which the client turns down.

    Such a call is a gap in what we understand only if its result shows that the client carried it out.
    """

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.malformed: dict[str, str] = {}  # call -> what it lacks
        self.call_times: dict[str, str] = {}  # an id that the model reuses -> when its latest call was made
        self.foreseen: dict[str, int] = {}  # a call that was read in a script, until it is logged -> what it does

    @abstractmethod
    def _events_in(self, record: Record) -> Sequence[Event]:
        """The events in one record, with the calls' ids as they are logged."""

    def feed(self, record: Record) -> Sequence[Event]:
        return [self._with_unique_id(event, record) for event in self._events_in(record)]

    def _with_unique_id(self, event: Event, record: Record) -> Event:
        """The call's time tells it from the others with its id, and is the same in a fork."""
        if not isinstance(event, _ABOUT_A_CALL) or not _REUSED_ID.fullmatch(event.id):
            return event
        if isinstance(event, Step | Question):
            remember(self.call_times, event.id, self.time_of(record)[:40])
        unique = f"{event.id}@{self.call_times.get(event.id, '')}"
        if isinstance(event, StepEnded):
            changes = tuple(change._replace(id=unique) for change in event.changes)
            event = event._replace(changes=changes, printed=event.printed and event.printed._replace(id=unique))
        return event._replace(id=unique)

    def _begin(self, call: str, name: str, arguments: object, steps: Steps) -> list[Step]:
        """The call's steps. One that could not be read becomes a step under the tool's own name."""
        for step in steps:
            if isinstance(step, Unread):
                remember(self.malformed, call, step.what)
        return [step if isinstance(step, Step) else Step(call, name, name, arguments) for step in steps]

    def _finish(self, ended: StepEnded) -> list[Event]:
        lacking = self.malformed.pop(ended.id, "")
        has_run = ended.outcome is Outcome.DONE or (ended.printed and ended.printed.exit_code)
        return [*self._end_of_script(ended), ended, *([Unread(lacking)] if lacking and has_run else [])]

    def _predict(self, steps: Steps) -> list[Step]:
        """Emit a script's calls early, because each is logged only once it has ended, and never after a kill."""
        if not (known := [step for step in steps if isinstance(step, Step) and (step.command or step.path)]):
            return []
        remember(self.foreseen, known[0].id, _fingerprint(known))
        return known

    def _nested(self, steps: Steps, name: str, arguments: object, ended: StepEnded) -> list[Event]:
        """A call that another made, and that is logged together with its result."""
        begun, foreseen = self._begin(ended.id, name, arguments, steps), self.foreseen.pop(ended.id, None)
        if foreseen == _fingerprint(begun):
            return self._finish(ended)
        misread = [] if foreseen is None else [StepEnded(ended.id, Outcome.NOT_RUN)]
        return [*misread, *begun, *self._finish(ended)]

    def _end_of_script(self, ended: StepEnded) -> list[Event]:
        """A predicted call that was never logged did not run, if its script failed."""
        unlogged = [call for call in self.foreseen if call.startswith((f"{ended.id}/", f"{ended.id}:"))]
        self.foreseen = {call: does for call, does in self.foreseen.items() if call not in unlogged}
        outcome = Outcome.UNKNOWN if ended.outcome is Outcome.DONE else Outcome.NOT_RUN
        return [StepEnded(call, outcome) for call in unlogged]


def _fingerprint(steps: list[Step]) -> int:
    return crc32(repr([(step.tool, step.command, step.path, step.new) for step in steps]).encode())
