"""The state machine: events and times go in, and Idle, Running or Needs input comes out. It does no I/O."""

import os
import re
from typing import NamedTuple

from seance.bounded import remember
from seance.events import (
    APPROVAL_GRACE,
    PROPOSE_PLAN,
    READ_FILE,
    RUN_COMMAND,
    STR_REPLACE,
    WRITE_FILE,
    Activity,
    Answer,
    ApprovalAnswered,
    ApprovalAsked,
    Delegated,
    Ending,
    Event,
    LeftOpen,
    Message,
    Outcome,
    Question,
    Reported,
    Seen,
    StartAwaited,
    State,
    Step,
    StepEnded,
    StepStarted,
    TurnEnded,
    TurnStarted,
    Voice,
    WentOn,
    Working,
)
from seance.text.prose import closing_request, is_offer, speaks_of_a_refusal

START_GRACE = 3.0  # A call that needs no approval has started within this time.
ENDING_GRACE = 10.0  # A turn has this long to show signs of life after a tentative ending.
REPORT_GRACE = 1.5  # A client can report that it is idle this long before it logs how the turn ended.
_NEXT_LOOK = 2.0  # The next look at a pane has come within this time.
_CUT_LOOKS = 2  # After this many cut screens in a row, the silence is more than a pause between two steps.
_WAKING = 2.0  # An agent that its sub-agent's end wakes is back at work within this time.
_LONGEST_DELEGATION = 2 * 3600.0  # After this long, the record of a sub-agent's end is taken to have been lost.
_CALLS_KEPT = 256
_GUARDS_REASON = re.compile(r"seance-monitor (?:stopped|holds) this call")
_REASON_WITHIN = 2000  # A client puts only a few words of its own before a hook's reason.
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
    may_be_waiting: bool = False  # Its turn has been silent for a while, and the bottom of its pane cannot be seen.

    @property
    def doing(self) -> str:
        """The step in a few words, such as "Running pytest -q" or "Wants to edit calc.py"."""
        if not (step := self.step):
            return ""
        subject = step.command or os.path.basename(step.path)
        if step.tool not in _VERBS or not subject:
            return step.name or step.tool
        doing, do = _VERBS[step.tool]
        return f"Wants to {do} {subject}" if self.state is State.NEEDS_INPUT else f"{doing} {subject}"

    @property
    def request(self) -> str:
        """What an agent that needs input is waiting for."""
        if self.step and self.step.tool == PROPOSE_PLAN:
            return "A plan waits for approval"
        if self.question is None:
            return self.doing or "A tool call waits for approval"
        return self.question or "A question waits for your answer"

    def starts_waiting(self, before: "Status") -> bool:
        """Whether this is a new request. The screen and the files may word one question differently."""
        is_another_call = (self.step and self.step.id) != (before.step and before.step.id)
        if before.step is None and before.question is None:  # The screen showed this request before the log did.
            is_another_call = False
        return self.state is State.NEEDS_INPUT and (before.state is not self.state or is_another_call)


def needs_user(state: State, ending: Ending | None) -> bool:
    return state is State.NEEDS_INPUT or ending in (Ending.ASKED, Ending.FAILED, Ending.DIED)


class Tracker:
    """Follows one session. `feed` and `tick` return the new status when it changed, else None.

    The client's own report decides the state where there is one. Otherwise the log does, and the screen can
    only add that an open turn is waiting, or that a dialog holds up the first. A turn's completion is held back
    while a sub-agent works on in the background.
    """

    def __init__(self, idle_after: float = 5.0, quiet: bool = False) -> None:
        self.status = Status()
        self.in_turn = False
        self.turn_started = 0.0
        self.ending: TurnEnded | None = None  # how the last turn ended, until the next one starts
        self.reported = Reported()
        self.seen: Seen | None = None  # the last look at the screen in this turn
        self.dialog = ""
        self._subagents: dict[str, float] = {}  # a sub-agent in the background -> until when it counts as working
        self._cut_looks = 0  # since the log last moved
        self._has_worked_since_look = False
        self._idle_after = idle_after
        self._silence = TurnEnded(Ending.INTERRUPTED if quiet else Ending.COMPLETED)
        self.ending_is_told = True
        self._ending_due: tuple[float, TurnEnded] | None = None
        self._last_message = self._open_question = ""
        self._ending_before_restart = TurnEnded(Ending.COMPLETED)  # A marker comes before the prompt that it is for.
        self._stopped: Step | None = None  # the last call of this turn that the guard stopped
        self._has_worked_since = False
        self._steps: dict[str, Step] = {}
        self._questions: dict[str, str] = {}
        self._approvals_due: dict[str, float] = {}
        self._approvals: dict[str, None] = {}
        self._starts_due: dict[str, float] = {}
        self._late_starts: dict[str, None] = {}

    @property
    def deadline(self) -> float | None:
        """When `tick` next has something to do. None while only an event can change the status."""
        if not (self._ending_due or self._approvals_due or self._starts_due or self._subagents):
            return None  # This is asked for every event of a scan.
        ending = [self._ending_due[0]] if self._ending_due else []
        waits = (self._approvals_due, self._starts_due, self._subagents)
        return min([*(due for awaited in waits for due in awaited.values()), *ending], default=None)

    @property
    def helpers(self) -> list[str]:
        return list(self._subagents)

    @property
    def awaits_subagents(self) -> bool:
        is_held_back = self.ending and self.ending.ending is Ending.COMPLETED and not self.ending_is_told
        return bool(is_held_back and self._subagents)

    @property
    def is_at_work(self) -> bool:
        return self.in_turn or self.awaits_subagents

    @property
    def open_steps(self) -> list[Step]:
        return list(self._steps.values())

    @property
    def unapproved_call(self) -> str:
        """The call that the client itself says is held for approval. A screen is seen too seldom to be sure."""
        is_held = self._approvals or self.reported.state is State.NEEDS_INPUT
        return next(iter(self._steps)) if is_held and len(self._steps) == 1 and not self._questions else ""

    def feed(self, event: Event, now: float) -> Status | None:
        match event:
            case Activity():
                self._start_turn(now)
                self._ending_due = (now + self._idle_after, self._silence)
            case TurnStarted():
                self._start_turn(now)
            case Reported(state):
                self.reported, self._subagents = event, {} if state is State.IDLE else self._subagents
                if state is State.IDLE and self.in_turn and now >= self.turn_started:
                    self._ending_due = self._ending_due or (now + REPORT_GRACE, TurnEnded(Ending.INTERRUPTED))
                elif state is not None:
                    self._ending_due = None
            case WentOn() if self.ending and self.ending.grace:
                self.in_turn, self.ending, self.ending_is_told = True, None, True
            case Delegated():
                self._follow_subagent(event, now)
            case Seen(dialog=dialog) if not self.is_at_work:
                self.dialog = dialog
            case _ if not self.is_at_work:
                return None
            case TurnEnded(tentative=tentative, grace=grace) if tentative or grace:
                self._ending_due = (now + (ENDING_GRACE if tentative else grace), event)
            case TurnEnded():
                self._end_turn(event)
            case _:
                self._follow_turn(event, now)
        return self._settle()

    def tick(self, now: float) -> Status | None:
        if self._ending_due and self._ending_due[0] <= now:
            self._end_turn(self._ending_due[1])
        for awaited, overdue in ((self._approvals_due, self._approvals), (self._starts_due, self._late_starts)):
            for call in [call for call, due in awaited.items() if due <= now]:
                del awaited[call]
                overdue[call] = None
        self._subagents = {subagent: until for subagent, until in self._subagents.items() if until > now}
        return self._settle()

    def move_clock(self, step: float) -> None:
        self.turn_started += step
        self._subagents = {subagent: until + step for subagent, until in self._subagents.items()}
        self._ending_due = self._ending_due and (self._ending_due[0] + step, self._ending_due[1])
        for awaited in (self._approvals_due, self._starts_due):
            awaited.update({call: due + step for call, due in awaited.items()})

    def drop_subagents(self) -> Status | None:
        """The process that ran them has gone."""
        self._subagents = {}
        return self._settle()

    def skip_grace(self) -> Status | None:
        """Apply a pending ending without waiting for its grace period, because nothing more will come in time."""
        if not (ending := self.ending_in_grace):
            return None
        self._end_turn(ending)
        return self._settle()

    @property
    def ending_in_grace(self) -> TurnEnded | None:
        return self._ending_due[1] if self._ending_due and self._ending_due[1].grace else None

    def classified(self, ended: TurnEnded) -> TurnEnded:
        """The ending as the user sees it. A completion that leaves a request open counts as asked."""
        if ended.ending is not Ending.COMPLETED:
            return ended
        message = ended.message or self._last_message
        request = self._open_question or self._request_in(message)
        return ended._replace(ending=Ending.ASKED if request else ended.ending, message=request or message)

    def ending_so_far(self) -> TurnEnded:
        """How a turn that the agent has answered ends, if the log goes on to the next prompt without saying."""
        return self.classified(TurnEnded(Ending.COMPLETED)) if self._last_message else self._ending_before_restart

    def _start_turn(self, now: float) -> None:
        self._ending_before_restart = self.ending_so_far() if self.in_turn else TurnEnded(Ending.COMPLETED)
        if not self.is_at_work or self.reported.state is State.IDLE:
            self._forget_calls()
            self.turn_started, self.dialog = now, ""
        self.in_turn, self.ending, self.ending_is_told, self._ending_due = True, None, True, None
        self._last_message, self._open_question, self._stopped = "", "", None

    def _follow_subagent(self, event: Delegated, now: float) -> None:
        if event.is_working:
            remember(self._subagents, event.id, now + _LONGEST_DELEGATION, _CALLS_KEPT)
        elif not self.awaits_subagents:
            self._subagents.pop(event.id, None)
        elif event.id in self._subagents:
            self._subagents[event.id] = min(self._subagents[event.id], now + _WAKING)

    def _follow_turn(self, event: Event, now: float) -> None:
        self._cut_looks = self._cut_looks + 1 if isinstance(event, Seen) and event.is_cut and not event.command else 0
        self._follow_guard(event)
        match event:
            case Message(Voice.ASSISTANT, text):
                self._last_message = text
            case WentOn() if self.ending_in_grace:
                self._ending_due = None
            case Working(step):
                self._forget_calls()
                self._steps = {step.id: step} if step else {}
            case Step(outcome=Outcome.PENDING):
                self._has_worked_since_look |= event.id not in self._steps
                self.seen = self.seen and self.seen._replace(note="")
                remember(self._steps, event.id, event, _CALLS_KEPT)
            case Question(blocking=True):
                self._questions[event.id] = event.prompt
            case LeftOpen(text):
                self._open_question = text
            case ApprovalAsked(call) if call not in self._approvals:
                self._approvals_due.setdefault(call, now + APPROVAL_GRACE)
            case StartAwaited(call):
                self._starts_due[call] = now + START_GRACE
            case ApprovalAnswered(call) | StepStarted(call):
                self._stop_waiting(call)
                self.seen = self.seen and self.seen._replace(waits=False)
            case StepEnded(call) | Answer(call):
                self._stop_waiting(call)
                self._steps.pop(call, None)
                self._questions.pop(call, None)
                if self.seen and (isinstance(event, Answer) or not self.seen.question):
                    self.seen = Seen()
            case Seen():
                self._see(event, now)

    def _follow_guard(self, event: Event) -> None:
        match event:
            case StepEnded(call, outcome, output, printed=printed) if outcome is not Outcome.DONE:
                has_failed = printed and printed.exit_code  # Then it ran, and has only printed our words.
                if not has_failed and _GUARDS_REASON.search(output, 0, _REASON_WITHIN):
                    self._stopped, self._has_worked_since = self._steps.get(call) or Step(call, ""), False
            case Step() if self._stopped and event.id != self._stopped.id and event.tool != READ_FILE:
                self._has_worked_since = True
                if event.subject == self._stopped.subject:  # It is tried again, as after `allow`.
                    self._stopped = None

    def _see(self, seen: Seen, now: float) -> None:
        if self.seen and self.seen.waits and not seen.waits:
            if not seen.is_cut:
                self._questions = {}  # The form has gone, which the files show only later.
            elif not (self.seen.is_cut or self._has_worked_since_look):
                seen = self.seen  # A form that was in sight may only be out of it.
        self._has_worked_since_look = False
        if (seen.waits or seen.is_busy) and (ending := self.ending_in_grace):
            self._ending_due = (now + max(ending.grace, _NEXT_LOOK), ending)
        self.seen = seen

    def _stop_waiting(self, call: str) -> None:
        self._approvals.pop(call, None)
        self._approvals_due.pop(call, None)
        self._starts_due.pop(call, None)
        self._late_starts.pop(call, None)

    def _forget_calls(self) -> None:
        self._steps, self._questions, self._approvals, self._approvals_due = {}, {}, {}, {}
        self._starts_due, self._late_starts = {}, {}
        self._ending_due, self._cut_looks, self._has_worked_since_look = None, 0, True
        self.seen = self.seen and self.seen._replace(command="")

    def _end_turn(self, event: TurnEnded) -> None:
        if event.ending is not Ending.COMPLETED:
            self._subagents = {}  # They may have been stopped with it, and no record need say so.
        event = self.classified(event)
        self.in_turn, self.ending, self.ending_is_told, self._ending_due = False, event, False, None
        if not self.awaits_subagents:  # Otherwise any open call is a sub-agent's.
            self._forget_calls()
            self.seen = None

    def _request_in(self, message: str) -> str:
        """A call that the guard stopped counts as a request, unless the agent went on and does not mention it."""
        request = closing_request(message)
        if not self._stopped or (self._has_worked_since and not speaks_of_a_refusal(message)):
            return request
        return (
            request if request and not is_offer(request) else f"The guard stopped {self._stopped.subject or 'a call'}"
        )

    def _settle(self) -> Status | None:
        status = self._from_log_and_screen()
        if (state := self.reported.state) and state is not status.state:
            status = Status() if state is State.IDLE else Status(state, self._likely_step(state))
        if status.state is State.IDLE and not self.ending_is_told:
            self.status, self.ending_is_told = status, True
            return status._replace(ended=self.ending)
        if status == self.status:
            return None
        self.status = status
        return status

    def _from_log_and_screen(self) -> Status:
        seen = self.seen or Seen()
        if not self.is_at_work:
            return Status(State.NEEDS_INPUT, question=self.dialog) if self.dialog else Status()
        if self._questions:
            return Status(State.NEEDS_INPUT, question=next(iter(self._questions.values())))
        is_blind = self.seen is None or seen.is_cut
        if held := self._approvals or (is_blind and self._late_starts):  # A readable screen overrides the timeout.
            return Status(State.NEEDS_INPUT, self._steps.get(next(iter(held))))
        if seen.waits:
            return Status(
                State.NEEDS_INPUT, None if seen.question else self._likely_step(State.NEEDS_INPUT), seen.question
            )
        if seen.command and not self._steps:
            return Status(State.RUNNING, Step("", RUN_COMMAND, command=seen.command))
        may_be_waiting = self._cut_looks >= _CUT_LOOKS and not self.reported.state
        return Status(State.RUNNING, self._likely_step(State.RUNNING), may_be_waiting=may_be_waiting)

    def _likely_step(self, state: State) -> Step | None:
        """Calls that were made together are approved in order, while the newest best describes running work."""
        return next(iter(self._steps.values()) if state is State.NEEDS_INPUT else reversed(self._steps.values()), None)
