"""However things end, the pill is cleared and nothing is left behind."""

import os
import signal
import socket

import pytest

from tests.support.records import Codebuff
from tests.support.sandbox import eventually, is_gone
from tests.support.sidebar import notifications, wait_for_pill


def working(box, seance):
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    monitor = box.monitor_of(agent)
    return agent, log, [monitor, *monitor.children()]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("victim", ["agent", "monitor"])
def test_the_pill_is_cleared_whoever_dies(box, seance, victim, number):
    agent, _, ours = working(box, seance)
    os.kill(agent.pid if victim == "agent" else ours[0].pid, number)
    wait_for_pill(seance, "freebuff-7", None)
    eventually(lambda: all(map(is_gone, ours)))
    assert not notifications(seance)
    assert not box.state.exists()
    assert not list((box.root / "run").iterdir())


def test_a_turn_that_ends_just_before_the_exit_is_still_announced(box, seance):
    agent, log, ours = working(box, seance)
    ours[0].suspend()
    agent.log(log.path, log.step_end("Bye."), log.finished())
    agent.quit()
    ours[0].resume()
    wait_for_pill(seance, "freebuff-7", None)
    eventually(lambda: is_gone(ours[0]))
    assert notifications(seance) == [("Completed in shop", "Bye.")]


def test_the_last_launchs_monitor_does_not_clear_the_next_ones_pill(box, seance):
    agent, _, ours = working(box, seance)
    ours[0].suspend()
    agent.quit()
    box.monitor_of(box.launch("freebuff"))
    ours[0].resume()
    eventually(lambda: is_gone(ours[0]))
    wait_for_pill(seance, "freebuff-7", "Idle")


def test_a_hung_ctl_blocks_nothing(box, seance):
    box.script("seance", "[[ $3 == prompt-submit ]] && exec sleep 100; [[ $3 == session-start ]]")
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    wait_for_pill(seance, "freebuff-7", "Idle")
    agent.log(log.path, log.prompt())
    monitor = box.monitor_of(agent)
    hung = eventually(lambda: [child for child in monitor.children() if child.name() == "sleep"])
    assert agent.quit() == 0
    wait_for_pill(seance, "freebuff-7", None)
    eventually(lambda: all(map(is_gone, [monitor, *hung])))


def test_a_seance_that_never_answers_blocks_nothing(box):
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.bind(box.socket)
        deaf.listen()
        agent = box.launch("pool")
        monitor = box.monitor_of(agent)
        assert agent.quit() == 0
        eventually(lambda: is_gone(monitor))


def test_a_second_launch_beside_a_suspended_one_gets_its_own_pill(box, seance):
    first, *_ = working(box, seance)
    os.killpg(first.pid, signal.SIGSTOP)
    second = box.launch("freebuff")
    wait_for_pill(seance, f"freebuff-7-{second.pid}", "Idle")
    second.quit()
    eventually(lambda: list(seance.pills) == ["freebuff-7"])
