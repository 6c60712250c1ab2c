"""The state machine, on its own."""

from hypothesis import given
from hypothesis import strategies as st

from seance import events as e
from seance.events import Ending, State
from seance.sessions.tracker import APPROVAL_GRACE, ENDING_GRACE, Status, Tracker

calls = st.sampled_from("abc")
marker_events = st.one_of(
    st.just(e.TurnStarted()),
    st.just(e.Working()),
    st.just(e.Unread("noise")),
    st.builds(e.TurnEnded, st.sampled_from(Ending), st.just(""), st.just(False), st.just(""), st.just(0.0)),
    st.builds(e.Message, st.sampled_from(e.Voice), st.text(max_size=3)),
    calls.map(lambda call: e.Step(call, "shell")),
    calls.map(lambda call: e.StepEnded(call, e.Outcome.DONE)),
    calls.map(e.ApprovalAsked),
    calls.map(e.ApprovalAnswered),
    calls.map(lambda call: e.Question(call, "ask", ())),
    calls.map(lambda call: e.Answer(call, "ask", ())),
)


@given(st.lists(st.tuples(marker_events, st.floats(0, 1000)), max_size=40))
def test_only_markers_start_and_end_a_turn_and_each_end_is_told_once(script):
    tracker, now, in_turn, waiting = Tracker(), 0.0, False, set()
    for event, silence in script:
        change = tracker.feed(event, now)
        ends = in_turn and isinstance(event, e.TurnEnded)
        assert bool(change and change.ended) == ends
        in_turn = isinstance(event, e.TurnStarted) or (in_turn and not ends)
        match event:
            case e.ApprovalAsked(call) | e.Question(call) if in_turn:
                waiting.add((type(event), call))
            case e.ApprovalAnswered(call):
                waiting.discard((e.ApprovalAsked, call))
            case e.StepEnded(call) | e.Answer(call):
                waiting -= {(e.ApprovalAsked, call), (e.Question, call)}
            case e.Working() | e.TurnEnded():
                waiting.clear()
        now += silence + APPROVAL_GRACE + 0.001
        assert not (tracker.tick(now) or Status()).ended
        assert tracker.status.state == (State.NEEDS_INPUT if waiting else State.RUNNING if in_turn else State.IDLE)
        assert tracker.deadline is None


def test_activity_runs_until_the_silence_is_long_enough():
    tracker = Tracker(idle_after=5)
    assert tracker.tick(100) is None
    assert tracker.feed(e.Activity(), 100) == Status(State.RUNNING)
    assert tracker.feed(e.Activity(), 104) is None
    assert tracker.tick(108.9) is None
    assert tracker.tick(109).ended.ending is Ending.COMPLETED
    assert tracker.tick(200) is None


def test_a_request_that_is_granted_at_once_never_needs_input():
    tracker = Tracker()
    changes = [tracker.feed(event, 0) for event in (e.TurnStarted(), e.ApprovalAsked("a"), e.ApprovalAnswered("a"))]
    assert [*changes, tracker.tick(10)] == [Status(State.RUNNING), None, None, None]


def test_a_tentative_ending_stands_only_if_nothing_follows():
    for follow_up, state in (([], State.IDLE), ([e.Working()], State.RUNNING)):
        tracker = Tracker()
        for event in (e.TurnStarted(), e.TurnEnded(Ending.FAILED, tentative=True), *follow_up):
            tracker.feed(event, 0)
        tracker.tick(ENDING_GRACE)
        assert tracker.status.state is state


def test_an_ending_with_a_grace_waits_for_a_busy_pane_and_can_be_undone():
    tracker = Tracker()
    for event in (e.TurnStarted(), e.TurnEnded(Ending.COMPLETED, grace=3)):
        tracker.feed(event, 0)
    tracker.feed(e.Seen(is_busy=True), 2)
    assert tracker.tick(4) is None
    assert tracker.tick(5).ended.ending is Ending.COMPLETED
    assert tracker.feed(e.WentOn(), 6).state is e.State.RUNNING
    tracker.feed(e.TurnEnded(Ending.INTERRUPTED), 7)
    assert tracker.feed(e.WentOn(), 8) is None


def test_a_request_that_the_log_names_only_later_is_no_new_one():
    unnamed, first, second = (Status(State.NEEDS_INPUT, call and e.Step(call, "shell")) for call in (None, "a", "b"))
    assert unnamed.starts_waiting(Status(State.RUNNING))
    assert not first.starts_waiting(unnamed)
    assert second.starts_waiting(first)
