"""A parser for clients that run any model, and log its calls as the model sent them."""

import re
from abc import abstractmethod
from collections.abc import Sequence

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

# Some models, such as Kimi, number their calls afresh in each session or turn, as in `bash:0`.
_REUSED_ID = re.compile(r"[\w.-]{1,100}:\d{1,6}")
_ABOUT_A_CALL = (Step, Question, StepEnded, Answer, Printed, ApprovalAsked, ApprovalAnswered, StartAwaited, StepStarted)


def lasting_id(call: str) -> str:
    """The id, if it names one call for good. It is empty otherwise, so that a hook's call is sought in the log."""
    return "" if _REUSED_ID.fullmatch(call) else call


class LenientParser(Parser):
    """Models do send calls with no command or path, which the client turns down.

    Such a call is a gap in what we understand only if its result shows that the client carried it out.
    """

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.malformed: dict[str, str] = {}  # call -> what it lacks
        self.call_times: dict[str, str] = {}  # an id that the model reuses -> when its latest call was made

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
        return [ended, Unread(lacking)] if lacking and has_run else [ended]
