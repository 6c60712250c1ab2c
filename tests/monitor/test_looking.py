"""What the log cannot tell is read from the pane and the processes, and only while a turn is open."""

import pytest

from tests.support.records import Codebuff
from tests.support.sandbox import eventually
from tests.support.screens import codebuff_at_work, codebuff_form
from tests.support.sidebar import notifications, pill_history, wait_for_pill


@pytest.fixture
def log(box):
    return Codebuff(box.home)


def at_work(box, seance, log):
    agent = box.launch("codebuff")
    agent.log(log.path, log.prompt(), log.step())
    wait_for_pill(seance, "codebuff-7", "Running")
    return agent


def wait_for_looks(seance, count):
    before = len(seance.sent("surface.read_screen"))
    eventually(lambda: len(seance.sent("surface.read_screen")) >= before + count)


@pytest.mark.parametrize("width", [60, 160])
def test_a_question_on_the_screen_needs_input_until_its_form_goes(box, seance, log, width):
    agent = at_work(box, seance, log)
    seance.screens[7] = ("─" * width + "\n") * 10 + codebuff_form("Which store?", width)
    wait_for_pill(seance, "codebuff-7", "Needs input")
    (row,) = (row for row in box.json("status") if row["pid"] == agent.pid)
    assert row["state"] == "Needs input"
    seance.screens[7] = codebuff_at_work()
    wait_for_pill(seance, "codebuff-7", "Running")
    box.quit_wrapped(agent)
    assert notifications(seance) == [("Codebuff", "Waiting: Which store?")]


def test_a_pane_that_is_too_large_says_so_but_clears_no_wait(box, seance, log):
    agent, too_large = at_work(box, seance, log), (" " * 240 + "\n") * 52 + codebuff_form("Which store?", 240)
    seance.screens[7] = too_large
    wait_for_pill(seance, "codebuff-7", "May be waiting: pane too large")
    (row,) = (row for row in box.json("status") if row["pid"] == agent.pid)
    assert (row["state"], row["note"].startswith("may be waiting")) == ("Running", True)
    assert "codebuff in pane 7 may be waiting" in box.run("doctor").stdout
    seance.screens[7] = (" " * 240 + "\n") * 42 + codebuff_form("Which store?", 240)  # The form's top still arrives.
    wait_for_pill(seance, "codebuff-7", "Needs input")
    seance.screens[7] = too_large
    wait_for_looks(seance, 2)
    assert pill_history(seance, "codebuff-7")[-1] == "Needs input"
    box.quit_wrapped(agent)
    assert notifications(seance) == [("Codebuff", "Waiting: Which store?")]


def test_a_question_that_is_also_saved_is_announced_once_and_cleared_by_the_screen(box, seance, log):
    agent = at_work(box, seance, log)
    seance.screens[7] = codebuff_form("1. Which store?")
    wait_for_pill(seance, "codebuff-7", "Needs input")
    agent.order("save", str(log.path.with_name("chat-messages.json")), log.question("Which  store, then?"))
    wait_for_looks(seance, 1)
    seance.screens[7] = codebuff_at_work()
    wait_for_pill(seance, "codebuff-7", "Running")
    box.quit_wrapped(agent)
    assert len(notifications(seance)) == 1


def test_the_screen_is_not_read_while_idle_or_when_the_setting_says_so(box, seance, log):
    box.configure("[agents.freebuff]\nread_screen = false")
    idle, private = box.launch("codebuff", surface=1), box.launch("freebuff", surface=2)
    for agent, chat, ending in ((idle, "a", [log.finished()]), (private, "b", [])):
        agent.log(Codebuff(box.home, chat).path, log.prompt(), log.step(), *ending)
    wait_for_pill(seance, "freebuff-2", "Running")
    at_work(box, seance, log)
    wait_for_looks(seance, 3)
    assert {sent["surface_id"] for sent in seance.sent("surface.read_screen")} == {7}


def test_a_command_shows_while_its_broker_runs_it(box, seance, log):
    agent, command = at_work(box, seance, log), "until [ -e go ]; do sleep 0.01; done"
    broker = box.script("broker", f"bash -c '{command}'; exit")
    agent.order("start", [str(broker), "--terminal-command-broker"])
    wait_for_pill(seance, "codebuff-7", "Running until [ -e go ]; do sleep 0…")
    (box.project / "go").touch()
    wait_for_pill(seance, "codebuff-7", "Running")


def test_a_command_shows_from_the_transcript_until_its_step_ends(box, seance, log):
    agent = at_work(box, seance, log)
    agent.order("save", str(log.path.with_name("chat-messages.json")), log.running("make test"))
    wait_for_pill(seance, "codebuff-7", "Running make test")
    agent.log(log.path, log.step_end())
    eventually(lambda: pill_history(seance, "codebuff-7") == ["Idle", "Running", "Running make test", "Running"])
