"""What is particular to OpenCode 2: its service, its tabs, its sub-agents, and the upgrade from version 1."""

import time
from contextlib import closing, suppress

import psutil
import pytest
from clients import OpenCode
from driving import PRODUCT, Agent, output, until
from model import Call, Run, Say

pytestmark = [pytest.mark.usefixtures("service"), pytest.mark.parametrize("client", [OpenCode()], ids=["opencode"])]

QUESTION = {"question": "Which table?", "header": "Table", "options": [{"label": "Users", "description": "All"}]}


def its_services():
    return [process for process in psutil.process_iter(["cmdline"]) if "--service" in (process.info["cmdline"] or ())]


@pytest.fixture(autouse=True)
def no_service_left():
    yield
    for process in its_services():
        with suppress(psutil.NoSuchProcess):
            process.kill()


def delegate(model, **more):
    model.reply(Call("subagent", {"agent": "general", "description": "Help", "prompt": "Help out", **more}))


def test_a_question_waits_and_escape_interrupts(agent, model):
    model.reply(Call("question", {"questions": [QUESTION]}))
    agent.wait_for_screen("esc dismiss")
    agent.expect(state="Needs input")
    agent.press("Enter")
    until(model.is_asked)
    agent.expect(state="Running")
    agent.press("Escape")
    agent.wait_for_screen("again to interrupt")
    agent.press("Escape")
    agent.expect(state="Idle", ending="interrupted")


@pytest.mark.parametrize("background", [False, True])
def test_a_sub_agent_keeps_it_running_and_can_need_approval(agent, model, background):
    delegate(model, background=background)
    if background:
        model.reply(Say("The helper has started."))
        agent.wait_for_screen("The helper has started")
    assert agent.start_wait(seconds=3).wait() == 124
    model.reply_to_subagent(Run("touch approved"))
    agent.wait_for_screen(agent.client.approval)
    agent.expect(state="Needs input")
    agent.press("Enter")
    model.reply_to_subagent(Say("Helped."))
    model.reply(Say("The chore is done."))
    agent.expect(state="Idle", ending="completed", message="The chore is done.")


def test_a_turn_outlives_its_terminal_and_another_joins_it(agent, model):
    session = agent.expect(pane=agent.pane)["session_id"]
    agent.enter("/exit")
    agent.wait_for_screen(f"opencode -s {session}")
    agent.expect(state="Running", pane=None, session_id=session)
    model.reply(Run("touch approved"))
    agent.launch(f"opencode -s {session}")
    agent.wait_for_screen(agent.client.approval)
    agent.expect(state="Needs input", pane=agent.pane)


def test_a_turn_goes_on_after_the_service_is_killed(agent, model):
    (daemon,) = its_services()
    daemon.kill()
    model.reply(Say("Nobody hears this."))
    until(model.is_asked, timeout=60)
    agent.expect(state="Running", pane=agent.pane)
    model.reply(Say("The chore is done."))
    agent.expect(state="Idle", ending="completed")


def test_a_standalone_terminal_dies_although_a_service_runs(pane, model):
    pane.launch("opencode service start; opencode --standalone")
    pane.start_turn()
    pane.expect(state="Running", pane=pane.pane)
    pane.kill()
    pane.expect("--all", ending="died")


def test_two_terminals_in_one_folder_keep_their_own_sessions(agent, model):
    def states():
        return {row["pane"]: row["state"] for row in agent.rows()}

    # The kernel notes a terminal's input once in 8 s. Of two prompts within that time, the owner is only a guess.
    period = time.time() // 8
    until(lambda: time.time() // 8 > period)
    with closing(Agent(agent.client, agent.project, model, agent.variables)) as other:
        other.launch("opencode")
        model.reply(Say("The first is done."))
        other.start_turn()
        until(states, {agent.pane: "Idle", other.pane: "Running"}.__eq__, timeout=10)


def test_a_session_goes_on_in_a_tab_that_was_left(agent, model):
    first = agent.expect()["session_id"]
    agent.enter("/new")
    agent.wait_for_screen("Ask anything")
    model.reply(Run("until [ -e go ]; do sleep 0.1; done"))
    agent.start_turn("Now another chore")
    model.reply(Say("The second is done."))
    agent.wait_for_screen("The second is done")
    agent.expect(state="Running", session_id=first)
    (agent.project / "go").touch()
    model.reply(Say("The first is done."))
    agent.expect(state="Idle", ending="completed", message="The first is done.")


def test_a_session_of_version_1_goes_on_after_the_upgrade(pane, model):
    for name in ("old", "new"):
        (pane.project / name).mkdir()
    pane.launch(f"{pane.client.version_1} run --auto 'Clear up'; echo left-$?")
    model.reply(Run("rm -rf old"))
    model.reply(Say("The old one is gone."))
    pane.wait_for_screen("left-0")
    (before,) = pane.alerts()
    digest = [*PRODUCT, "observe", "catch-up", "--session", f"opencode:{before['session_id']}", "--json"]
    assert "The old one is gone" in output(*digest)

    pane.launch("opencode service start && opencode session list | cat")
    pane.wait_for_screen(before["session_id"])
    pane.launch(f"opencode -s {before['session_id']}")
    pane.start_turn()
    pane.expect(state="Running", session_id=before["session_id"], pane=pane.pane)
    pane.run("rm -rf new")
    model.reply(Say("The new one is gone."))
    pane.expect(state="Idle", ending="completed")
    assert sorted(alert["command"] for alert in pane.alerts()) == ["rm -rf new", "rm -rf old"]
    assert before["id"] in [alert["id"] for alert in pane.alerts()]
    news = output(*digest)
    assert ("The old one is gone" in news, "The new one is gone" in news) == (False, True)
