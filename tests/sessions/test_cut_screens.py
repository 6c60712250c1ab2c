"""A screen whose bottom is missing raises a doubt, and takes nothing back."""

import pytest

from seance.events import (
    RUN_COMMAND,
    Outcome,
    Question,
    Reported,
    Seen,
    StartAwaited,
    State,
    Step,
    StepEnded,
    TurnStarted,
    Working,
)
from seance.sessions.tracker import Tracker

CUT, FORM, CALL = Seen(is_cut=True), Seen(waits=True, question="Which?"), Step("a", RUN_COMMAND, command="make")


def status_after(*events):
    tracker = Tracker()
    for event in (TurnStarted(), *events):
        tracker.feed(event, 0)
    tracker.tick(60)
    return tracker.status


@pytest.mark.parametrize(
    ("events", "may_be_waiting"),
    [
        ((CUT,), False),
        ((CUT, CUT), True),
        ((CUT, CUT, Seen()), False),
        ((CUT, CUT, CALL), False),
        ((CUT, CUT, CUT._replace(command="make")), False),
        ((Reported(State.RUNNING), CUT, CUT), False),
    ],
)
def test_the_doubt_needs_silence_and_no_better_witness(events, may_be_waiting):
    status = status_after(*events)
    assert (status.state, status.may_be_waiting) == (State.RUNNING, may_be_waiting)


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ((FORM, CUT, CUT), State.NEEDS_INPUT),
        ((CALL, FORM, CALL, CUT), State.NEEDS_INPUT),
        ((Question("q", "ask", ()), FORM, CALL, CUT), State.NEEDS_INPUT),
        ((CALL, StartAwaited("a"), CUT), State.NEEDS_INPUT),
        ((FORM, CUT, Working(), CUT), State.RUNNING),
        ((FORM, CUT, CALL, CUT), State.RUNNING),
        ((CALL, Seen(waits=True), CUT, StepEnded("a", Outcome.UNKNOWN), CUT), State.RUNNING),
        ((CUT._replace(waits=True), CUT), State.RUNNING),  # A hook told of the wait, and then of its end.
    ],
)
def test_only_the_log_or_a_hook_ends_a_wait_while_the_screen_is_cut(events, state):
    assert status_after(*events).state is state
