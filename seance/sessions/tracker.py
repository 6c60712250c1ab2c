"""Events and time in; Idle, Running or Needs input out. Pure: no clock and no I/O of its own."""

import os
from typing import NamedTuple

from seance.events import (
    READ_FILE,
    RUN_COMMAND,
    STR_REPLACE,
    WRITE_FILE,
    Activity,
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Ending,
    Event,
    Message,
    Outcome,
    Question,
    State,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Voice,
    Working,
)

# A call that is allowed automatically may log a request too. Its answer follows within this time.
APPROVAL_GRACE = 0.25
# How long a turn has to show signs of life after a tentative ending.
ENDING_GRACE = 10.0
_VERBS = {
    RUN_COMMAND: ("Running", "run"),
    STR_REPLACE: ("Editing", "edit"),
    WRITE_FILE: ("Writing", "write"),
    READ_FILE: ("Reading", "read"),
}


class Status(NamedTuple):
    state: State = State.IDLE
    step: Step | None = None  # the current tool, or the one that waits for approval
    question: str | None = None  # what an agent that needs input asks; None for an approval
    ended: TurnEnded | None = None  # set on the one status that ends a turn


def describe(status: Status) -> str:
    """Its step in a few words, such as "Running pytest -q" or "Wants to edit calc.py". Empty if it has none."""
    if not (step := status.step):
        return ""
    subject = step.command or os.path.basename(step.path)
    if step.tool not in _VERBS or not subject:
        return step.name or step.tool
    doing, do = _VERBS[step.tool]
    return f"Wants to {do} {subject}" if status.state is State.NEEDS_INPUT else f"{doing} {subject}"


class Tracker:
    """Follows one agent. `feed` and `tick` return the new status when it changed, else None."""

    def __init__(self, idle_after: float = 5.0, quiet: bool = False) -> None:
        self.status = Status()
        self._idle_after = idle_after
        self._silence = TurnEnded(Ending.INTERRUPTED if quiet else Ending.COMPLETED)
        self._in_turn = False
        self._last_message = ""
        self._steps: dict[str, Step] = {}
        self._questions: dict[str, str] = {}
        self._approvals_due: dict[str, float] = {}
        self._approvals: dict[str, None] = {}
        self._ending_due: tuple[float, TurnEnded] | None = None

    @property
    def deadline(self) -> float | None:
        """When `tick` next has something to do. None while only an event can change the status."""
        times = [*self._approvals_due.values(), *([self._ending_due[0]] if self._ending_due else [])]
        return min(times, default=None)

    @property
    def open_steps(self) -> list[Step]:
        return list(self._steps.values())

    def feed(self, event: Event, now: float) -> Status | None:
        match event:
            case Activity():
                self._in_turn, self._ending_due = True, (now + self._idle_after, self._silence)
            case TurnStarted():
                self._in_turn, self._ending_due, self._last_message = True, None, ""
            case _ if not self._in_turn:
                return None
            case TurnEnded(tentative=True):
                self._ending_due = (now + ENDING_GRACE, event)
            case TurnEnded():
                return self._end_turn(event)
            case _:
                self._follow_turn(event, now)
        return self._settle()

    def tick(self, now: float) -> Status | None:
        if self._ending_due and self._ending_due[0] <= now:
            return self._end_turn(self._ending_due[1])
        for call in [call for call, due in self._approvals_due.items() if due <= now]:
            del self._approvals_due[call]
            self._approvals[call] = None
        return self._settle()

    def _follow_turn(self, event: Event, now: float) -> None:
        match event:
            case Message(Voice.ASSISTANT, text):
                self._last_message = text
            case Working(step):
                self._forget_calls()
                self._steps = {step.id: step} if step else {}
            case Step(outcome=Outcome.PENDING):
                self._steps[event.id] = event
            case Question(blocking=True):
                self._questions[event.id] = event.asks[0].prompt if event.asks else ""
            case ApprovalAsked(call) if call not in self._approvals:
                self._approvals_due.setdefault(call, now + APPROVAL_GRACE)
            case ApprovalAnswered(call):
                self._stop_waiting(call)
            case StepEnded(call) | Answer(call):
                self._stop_waiting(call)
                self._steps.pop(call, None)
                self._questions.pop(call, None)

    def _stop_waiting(self, call: str) -> None:
        self._approvals.pop(call, None)
        self._approvals_due.pop(call, None)

    def _forget_calls(self) -> None:
        self._steps, self._questions, self._approvals, self._approvals_due = {}, {}, {}, {}
        self._ending_due = None

    def _end_turn(self, event: TurnEnded) -> Status:
        if event.ending is Ending.COMPLETED and not event.message:
            event = event._replace(message=self._last_message)
        self._in_turn, self._last_message, self.status = False, "", Status()
        self._forget_calls()
        return Status(ended=event)

    def _settle(self) -> Status | None:
        if not self._in_turn:
            status = Status()
        elif self._questions:
            status = Status(State.NEEDS_INPUT, question=next(iter(self._questions.values())))
        elif self._approvals:
            status = Status(State.NEEDS_INPUT, self._steps.get(next(iter(self._approvals))))
        else:
            status = Status(State.RUNNING, next(reversed(self._steps.values()), None))
        if status == self.status:
            return None
        self.status = status
        return status
