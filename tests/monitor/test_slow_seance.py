"""The pill waits for nothing, is never left wrong, and each event gives one notification."""

import time

import pytest

from tests.support.records import Pool
from tests.support.sandbox import eventually, is_gone
from tests.support.sidebar import notifications, pill, pill_history, wait_for_pill


@pytest.fixture
def pool(box):
    return Pool(box.home, cwd=box.project)


@pytest.fixture
def release(box):
    """Each hook of the stand-in `ctl` waits until the test lets it go."""
    calls = box.install_ctl()
    (box.bin / "seance").rename(box.bin / "ctl")
    box.script("seance", f'until [[ -e {box.root}/$3 ]]; do sleep 0.01; done; exec ctl "$@"')

    def release(*events):
        for event in events:
            (box.root / event).touch()
        eventually(lambda: events[-1] in calls())

    return release


def test_the_pill_is_right_at_once_and_again_after_each_late_hook(box, seance, pool, release):
    agent = box.launch("pool")
    for records, label in (
        ([], "Idle"),
        ([pool.start(), pool.prompt()], "Running"),
        ([pool.says("Done."), pool.exit()], "Idle"),
        ([pool.prompt(), pool.call("shell", cmd="make")], "Running make"),
    ):
        agent.log(pool.path, *records)
        wait_for_pill(seance, "pool-7", label)
    seance.requests.clear()
    release("session-start", "prompt-submit", "stop")
    eventually(lambda: "Idle" in pill_history(seance, "pool-7") and pill(seance, "pool-7") == "Running make")
    assert eventually(lambda: notifications(seance)) == [("Completed in shop", "Done.")]


def test_a_late_session_end_does_not_clear_the_next_launchs_pill(box, seance, release):
    first = box.launch("pool")
    release("session-start")
    monitor = box.monitor_of(first)
    first.quit()
    wait_for_pill(seance, "pool-7", None)
    box.launch("pool")
    wait_for_pill(seance, "pool-7", "Idle")
    release("session-end")
    eventually(lambda: is_gone(monitor))
    wait_for_pill(seance, "pool-7", "Idle")


def test_a_stop_that_ctl_fails_on_is_announced_through_the_socket(box, seance, pool):
    box.script("seance", "[[ $3 != stop ]]")
    agent = box.launch("pool")
    agent.log(pool.path, pool.start(), pool.prompt(), pool.says("Done."), pool.exit())
    eventually(lambda: notifications(seance))
    box.quit_wrapped(agent)
    assert notifications(seance) == [("Completed in shop", "Done.")]


def test_a_stall_of_seance_as_a_turn_ends_leaves_idle_and_one_notification(box, seance, pool):
    box.install_ctl()
    agent = box.launch("pool")
    agent.log(pool.path, pool.start(), pool.prompt())
    wait_for_pill(seance, "pool-7", "Running")
    with seance.changed:  # The stand-in answers nothing while this is held.
        agent.log(pool.path, pool.exit())
        time.sleep(3.5)  # This is the stall itself, which must outlast two of the monitor's requests.
    wait_for_pill(seance, "pool-7", "Idle")
    box.quit_wrapped(agent)
    assert len(notifications(seance)) == 1


@pytest.mark.parametrize("in_words", [True, False])
def test_a_question_is_never_called_completed(box, seance, pool, in_words):
    calls, question = box.install_ctl(), "Is the failed job done?"
    asks = [pool.says(f"I looked. {question}"), pool.exit()] if in_words else [pool.call("question", question=question)]
    agent = box.launch("pool")
    agent.log(pool.path, pool.start(), pool.prompt(), *asks)
    eventually(lambda: notifications(seance))
    box.quit_wrapped(agent)
    assert notifications(seance) == [("Pool asks in shop", question) if in_words else ("Pool", f"Waiting: {question}")]
    assert not {"notification", "stop"}.intersection(calls())


@pytest.mark.parametrize("has_ctl", [True, False])
def test_log_text_never_reaches_a_notification_as_markup(box, seance, pool, has_ctl):
    if has_ctl:
        box.install_ctl()
    agent = box.launch("pool")
    agent.log(pool.path, pool.start(), pool.prompt(), pool.says("<b>a</b> &amp; b"), pool.exit())
    assert eventually(lambda: notifications(seance))[0][1] == "\u2039b\u203aa\u2039/b\u203a \uff06amp; b"
