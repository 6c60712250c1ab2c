"""Which turns leave the agent waiting for the user, and in what order those agents are listed."""

import pytest

from seance.events import RUN_COMMAND, Ending, Outcome, Printed, State, Step, StepEnded, TurnEnded, TurnStarted
from seance.live.rows import AgentRow, in_order
from seance.sessions.tracker import Tracker

WIPE, REASON = "rm -rf src", "seance-monitor stopped this call"
STOPPED = (Ending.ASKED, f"The guard stopped {WIPE}")


def ran(call, command, outcome=Outcome.DONE, output=""):
    return [Step(call, RUN_COMMAND, command=command), StepEnded(call, outcome, output)]


def refused(verb="stopped"):
    return ran("1", WIPE, Outcome.NOT_RUN, f"Hook error: seance-monitor {verb} this call")


@pytest.mark.parametrize(
    ("events", "said", "expected"),
    [
        (refused(), "I left the folder as it is.", STOPPED),
        (refused("holds"), "", STOPPED),
        (refused(), "That was not allowed. Want me to tidy the docs?", STOPPED),
        (refused(), "May I delete src?", (Ending.ASKED, "May I delete src?")),
        (refused() + ran("2", "git status"), "A hook blocked the delete.", STOPPED),
        (refused() + ran("2", "make clean"), "The build is clean.", None),
        (refused() + ran("2", WIPE), "The guard let it through this time.", None),
        ([*refused(), TurnEnded(Ending.COMPLETED), TurnStarted()], "Fine, it stays.", None),
        (ran("1", "cat old.log", output=REASON), "That is the log.", None),
        ([StepEnded("1", Outcome.FAILED, REASON, printed=Printed("1", REASON, 2))], "One file has it.", None),
    ],
)
def test_a_turn_that_the_guard_ended_needs_the_user(events, said, expected):
    tracker = Tracker()
    for event in (TurnStarted(), *events, TurnEnded(Ending.COMPLETED, said)):
        tracker.feed(event, 1.0)
    assert tracker.ending[:2] == (expected or (Ending.COMPLETED, said))


def test_an_offer_ranks_below_all_that_are_blocked_however_long_it_has_stood():
    def row(name, since, **fields):
        return AgentRow(name, 1, "/w", since=since, **fields)

    rows = [
        row("approval", 6, state=State.NEEDS_INPUT),
        row("request", 4, ending=Ending.ASKED, message="I need the key."),
        row("failure", 5, ending=Ending.FAILED),
        row("offer", 3, ending=Ending.ASKED, message="Want me to update the changelog?"),
        row("work", 2, state=State.RUNNING),
        row("done", 1, ending=Ending.COMPLETED),
    ]
    assert in_order(rows[::-1]) == rows
