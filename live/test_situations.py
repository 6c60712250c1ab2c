"""What the product says of a real client, in each way that a turn can stop."""

import pytest
from driving import PRODUCT, output, tmux, until
from model import Refuse, Run, Say

COMPLETED, NEEDS_INPUT, ASKED, FAILED, DIED, TIMED_OUT = 0, 3, 4, 5, 7, 124

pytestmark = pytest.mark.usefixtures("service")


def test_a_turn_completes(agent, model):
    waiting = agent.start_wait()
    assert agent.start_wait(seconds=1).wait() == TIMED_OUT
    model.reply(Say("The chore is done."))
    row = agent.expect(state="Idle", ending="completed", message="The chore is done.", pane=agent.pane)
    assert row["branch"] == "trunk" or not agent.client.logs_branch
    assert waiting.wait() == COMPLETED


def test_an_approval_waits_and_jump_goes_to_it(agent, model):
    waiting = agent.start_wait()
    model.reply(Run("touch approved", escalated=True))
    agent.wait_for_screen(agent.client.approval)
    agent.expect(state="Needs input")
    assert waiting.wait() == NEEDS_INPUT
    until(lambda: tmux("display-message", "-p", "-t", agent.pane, "#{@seance-monitor}"), timeout=10)

    output(*PRODUCT, "jump")
    assert tmux("list-clients", "-F", "#{pane_id}") == agent.pane

    agent.press("Enter")
    until((agent.project / "approved").exists)
    agent.expect(state="Running")
    model.reply(Say("The file is there."))
    agent.expect(state="Idle", ending="completed")


def test_a_turn_ends_on_a_question(agent, model):
    waiting = agent.start_wait()
    model.reply(Say("There are two tables. Which one should I drop?"))
    assert "Which one should I drop?" in agent.expect(ending="asked")["message"]
    assert waiting.wait() == ASKED


def test_an_http_error_fails_the_turn(agent, model):
    waiting = agent.start_wait()
    model.reply(Refuse(400, "The script refuses"))
    assert "The script refuses" in agent.expect(state="Idle", ending="failed")["message"]
    assert waiting.wait() == FAILED


def test_a_kill_in_mid_turn_is_a_death(agent):
    waiting = agent.start_wait()
    assert agent.start_wait(seconds=1).wait() == TIMED_OUT  # By now the first one has found its agent too.
    agent.kill()
    agent.expect("--all", ending="died")
    assert agent.rows() == []
    assert waiting.wait() == DIED
