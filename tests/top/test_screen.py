"""`top`, through Textual's pilot."""

import os
import shutil
import signal
from contextlib import closing
from itertools import islice

import pytest
from textual.events import Key

from seance.errors import UserError
from seance.events import Ending, Limit, State
from seance.live.rows import AgentRow, in_order
from seance.top.app import TopApp
from seance.top.model import Model
from tests.support.records import Claude, Codex, Pool
from tests.support.sandbox import append, eventually
from tests.top.pilot import drive, screen_text, sees, until
from tests.web.scenes import weakened_test

HOSTILE = "sudo echo [bold]x[/] [@click=app.quit]y \x1b[2J"
SIX_AGENTS = [
    AgentRow("claude-code", 1, "/w/billing-service", ending=Ending.COMPLETED, message="Done.", branch="rounding"),
    AgentRow("claude-code", 2, "/w/billing-service-v2", State.RUNNING, tool="Running make", critical=1, warnings=2),
    AgentRow("codex", 3, "/w/api", State.NEEDS_INPUT, tool="ask", message="Shall I remove the [bold]src[/] folder?"),
    AgentRow("claude-code", 4, "/w/web", ending=Ending.ASKED, message="Which one?"),
    AgentRow("codex", 5, "/w/infra", ending=Ending.FAILED, message="exceeded retry limit, last status: 429"),
    AgentRow("claude-code", 6, "/w/docs", ending=Ending.DIED, is_gone=True),
]


@pytest.fixture
def model(box):
    with closing(Model()) as model:
        yield model


def asking_agent(box, session="s1", **variables):
    folder = box.home / session
    folder.mkdir()
    pool, agent = Pool(box.home, session, folder), box.launch("pool", wrapped=False, surface=0, cwd=folder, **variables)
    agent.log(pool.path, pool.start(), pool.prompt(), pool.call("question", question=f"Which {session}?"))
    return agent


def test_enter_tells_the_story_and_m_mutes(box, model):
    log = Claude(box.home)
    append(log.path, log.user("tidy up"), *log.ran("git reset --hard"))

    async def script(pilot):
        await sees(pilot, "1 unacknowledged")
        await pilot.press("enter")
        await sees(pilot, "You said  tidy up")
        await pilot.press("escape", "m")
        await sees(pilot, "only for git reset --hard", "in every project")
        await pilot.press("m")
        await sees(pilot, "0 unacknowledged")
        [note] = pilot.app._notifications
        assert 'ignore_commands = ["git reset --hard"]' in note.message

    drive(TopApp(model), script)


def test_an_alert_for_review_is_listed_as_one(box, model):
    weakened_test(box)
    drive(TopApp(model), lambda pilot: sees(pilot, "Review: tests/test_sum.py"), size=(140, 24))


def test_u_undoes_an_acknowledgement_of_all_which_covers_those_not_shown(box, model, monkeypatch):
    monkeypatch.setattr("seance.top.model._SHOWN", 1)
    log = Claude(box.home)
    append(log.path, *log.ran("git reset --hard"), *log.ran("sudo ls"))

    async def script(pilot):
        await sees(pilot, "2 unacknowledged")
        await pilot.press("A")
        await sees(pilot, "0 unacknowledged", "Acknowledged 2 alerts")
        await pilot.press("u")
        await sees(pilot, "2 unacknowledged")

    drive(TopApp(model), script)


def test_a_session_at_80_by_24(box, model):
    log = Claude(box.home)
    append(log.path, *log.ran("curl example.org"), *log.ran(HOSTILE))
    asking_agent(box)

    async def script(pilot):
        await sees(pilot, "2 sessions  1 critical  1 warning", "claude-code\xa01", "! Raised privileges", "Quit")
        await sees(pilot, "Needs input", "Which s1?", "(1 live)")
        await pilot.press("enter")
        await sees(pilot, "Command   sudo echo [bold]x[/] [@click=app.quit]y")
        await pilot.press("escape", "slash", *"curl")
        await sees(pilot, "Raised privileges", present=False)
        await pilot.press("escape", "c")
        await sees(pilot, "1 unacknowledged, critical only")
        await pilot.press("s")
        await sees(pilot, "Wrote")
        await pilot.press("a")
        await sees(pilot, "0 critical")

    drive(TopApp(model), script)
    report = next(box.project.glob("seance-report-*.md")).read_text()
    assert ("Raised privileges" in report, "curl" in report) == (True, False)
    assert [alert["rule"] for alert in box.lines("alerts")] == ["network_command"]


def test_a_hit_and_an_alert_open_at_their_turn(box, model):
    log = Claude(box.home)
    append(log.path, log.user("Set up"), *log.ran("sudo ls"), log.says("Ready."), log.user("Next"))
    append(log.path, log.says("The [b]refunds[/b] work."), log.user("Last"), log.says("Bye."))

    async def script(pilot):
        await sees(pilot, "Raised privileges")
        await pilot.press("r")
        await sees(pilot, "Turn 1 of 3", "Ready.")
        await pilot.press("escape", "slash", *"refu")
        await sees(pilot, "Sessions (1)", "Set up", "The [b]refunds[/b] work.", "0 unacknowledged")
        await pilot.press("enter", "enter")
        await sees(pilot, "Turn 2 of 3")
        await pilot.press("escape", "escape")
        await sees(pilot, "Sessions (", present=False)

    drive(TopApp(model), script)


def test_six_agents_fit_80_by_24_and_those_that_need_me_lead(box, model, monkeypatch):
    log = Claude(box.home)
    append(log.path, *log.ran("curl example.org"), *log.ran("sudo ls"))
    list(islice(model.follow_agents(), 2))  # The second round reads the history.
    monkeypatch.setattr(model, "follow_agents", lambda: [in_order(SIX_AGENTS)])

    async def script(pilot):
        await sees(pilot, "4 agents need you", "(1 dead, 5 live)", "! Raised privileges", "- Reached out")
        screen = screen_text(pilot.app)
        in_turn = [
            "4 agents need you",
            "Needs input",
            "Shall I remove the [bold]src[/] folder?",
            "Asked",
            "Which one?",
            "Failed",
            "exceeded retry limit, last status: 429",
            "Died",
            "billing-service-v2",
            "billing-service ",
        ]
        assert sorted(in_turn, key=screen.index) == in_turn
        assert "rounding" not in screen
        await pilot.resize_terminal(160, 40)
        await sees(pilot, "rounding")

    drive(TopApp(model), script)


def test_enter_goes_to_the_selected_agent_and_g_to_the_longest_waiting(box, model, tmux):
    first = tmux.new_session()
    panes = [tmux.new_window(first) for _ in range(2)]
    for session, pane in zip(("first", "second"), panes, strict=True):
        asking_agent(box, session, **tmux.variables(pane))

    async def script(pilot):
        await sees(pilot, "2 agents need you", f"tmux pane {panes[0].name}")
        await pilot.press("down", "enter")
        await until(pilot, lambda: tmux.run("display-message", "-p", "#{pane_id}") == panes[1].name)
        await pilot.press("g")
        await until(pilot, lambda: tmux.run("display-message", "-p", "#{pane_id}") == panes[0].name)

    drive(TopApp(model), script)


def test_keys_that_cannot_act_on_an_agent_change_nothing(box, model):
    log = Claude(box.home)
    append(log.path, *log.ran("sudo ls"))
    asking_agent(box)

    async def script(pilot):
        await sees(pilot, "(1 live)", "1 unacknowledged")
        await pilot.press("tab")
        await sees(pilot, "no known pane")
        await pilot.press("a", "d", "enter")
        await until(pilot, lambda: [note.severity for note in pilot.app._notifications] == ["information", "error"])

    drive(TopApp(model), script)
    assert len(box.lines("alerts")) == 1


def test_a_dead_row_stays_until_it_is_dismissed(box, model):
    box.serve()
    agent = asking_agent(box)
    eventually(lambda: box.json("status"))

    async def script(pilot):
        await sees(pilot, "Needs input")
        os.killpg(agent.pid, signal.SIGKILL)
        await sees(pilot, "Died", "(1 dead, 0 live)", "d dismisses it")
        await pilot.press("d")
        await sees(pilot, "Agents (0 live)", "No agent needs you")

    drive(TopApp(model), script)


def test_the_selected_agents_receipt_is_shown(box, model):
    log, agent = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False)
    run = [log.call("exec_command", cmd="pytest -q"), log.output("Process exited with code 1\nOutput:\n1 failed in 1s")]
    agent.log(log.path, log.meta(), log.event("task_started"), *run, log.event("task_complete"))

    async def script(pilot):
        await sees(pilot, "Checks", "failed", "tests FAILED")
        await pilot.press("r")
        await sees(pilot, "Tests    FAILED: pytest -q")

    drive(TopApp(model), script)


def test_the_fullest_limit_and_an_agent_that_is_not_understood_are_shown(model, monkeypatch):
    limits = (Limit("codex", 18000, 12.0, 4e9), Limit("codex", 604800, 93.5, 4e9))
    rows = [AgentRow("codex", 1, "/w/api", limits=limits), AgentRow("pi", 2, "/w/web", unread="/w/talk.jsonl")]
    monkeypatch.setattr(model, "follow_agents", lambda: [rows])
    drive(TopApp(model), lambda pilot: sees(pilot, "93% until 02 Oct", "? Unknown"))


def test_it_says_when_it_cannot_follow_the_agents_and_tries_again(model, monkeypatch):
    def answer_once():
        yield SIX_AGENTS
        monkeypatch.setattr(model, "follow_agents", refuse)

    def refuse():
        raise UserError("No watches are left.")

    monkeypatch.setattr(model, "follow_agents", answer_once)

    async def script(pilot):
        await sees(pilot, "Cannot follow the agents: No watches are left.", "Agents (unknown)")
        assert "billing-service" not in screen_text(pilot.app)
        monkeypatch.setattr(model, "follow_agents", lambda: [SIX_AGENTS])
        await sees(pilot, "4 agents need you")

    drive(TopApp(model), script)


def test_a_filter_that_arrives_in_one_burst_presses_no_keys(box, model):
    log = Claude(box.home)
    append(log.path, *log.ran("sudo cat /a"))

    async def script(pilot):
        await sees(pilot, "1 unacknowledged")
        for character in "/cat /a":
            pilot.app.post_message(Key({"/": "slash", " ": "space"}.get(character, character), character))
        await sees(pilot, '(1 unacknowledged, with "cat /a")')

    drive(TopApp(model), script)


def test_a_removed_store_is_built_again(box, model):
    log = Claude(box.home)
    append(log.path, *log.ran("curl example.org"))

    async def script(pilot):
        await sees(pilot, "1 unacknowledged")
        append(log.path, *log.ran("sudo ls"))
        shutil.rmtree(box.state)
        await sees(pilot, "2 unacknowledged")

    drive(TopApp(model), script)
    assert (box.state / "alerts.db").exists()


def test_it_asks_for_a_terminal(box):
    assert "needs a terminal" in box.run("top", code=1).stderr
