"""An answer reaches the request that the user saw, once, or nothing is typed."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from seance.agents import get_client
from seance.answering import confirming, giving, keyboard
from seance.answering.giving import answer
from seance.answering.reading import request_of
from seance.answering.request import Action, AnswerError, Kind, Reply, Source, StaleRequestError
from seance.answering.waiting import waiting_agent
from seance.errors import UserError
from seance.settings import AgentSettings, HistorySettings, Settings
from seance.store import Store
from seance.store.answers import answers_in
from seance.store.erasing import forget
from seance.store.limits import set_limits
from tests.support.asking import AT_WORK, ENTER, ESCAPE, Asking, order
from tests.support.hooks import answer_here, decision, payload
from tests.support.records import secret
from tests.support.sandbox import COMMAND, eventually
from tests.support.screens import claude_approval, claude_prompt

ALLOW, DENY = Reply(Action.ALLOW), Reply(Action.DENY)
SETTINGS = Settings()


@pytest.fixture
def agent(box, tmux, monkeypatch):
    monkeypatch.setattr(confirming, "LOG_LAG", 0)  # The scripted agent logs before it draws.
    return Asking(box, tmux)


@pytest.fixture
def impatient(agent, monkeypatch):
    agent.take_patience_away(monkeypatch)


def card(agent, settings=SETTINGS):
    """The request that a screen shows now, and a function that answers it later."""
    row = agent.row()
    request = request_of(row, settings)
    return request, lambda reply: answer(row, request.id, reply, Source.TOP, settings)


def words(text):
    return Reply(Action.TEXT, text=text)


def stored(agent):
    with Store.existing() as store:
        return answers_in(store, "claude-code", agent.log.session)


def test_each_kind_of_request_takes_its_own_answers(agent):
    agent.asks_to_run("touch one")
    request, press = card(agent)
    assert (request.kind, request.body, request.can_allow, request.options) == (Kind.APPROVAL, "touch one", True, ())
    with pytest.raises(AnswerError, match="It takes: allow, deny, text"):
        press(Reply(Action.OPTION, 2))
    assert press(ALLOW) == "Claude Code took your answer: you allowed it once."

    agent.asks_to_choose("Which store?", "memory", "disk")
    request, press = card(agent)
    assert (request.title, [option.label for option in request.options]) == ("Which store?", ["memory", "disk"])
    for wrong in (ALLOW, Reply(Action.OPTION, 3), Reply(Action.OPTION, 0), Reply(Action.OPTION, -1)):
        with pytest.raises(AnswerError, match="an option from 1 to 2"):
            press(wrong)
    press(words("1 of each"))
    assert agent.received() == f"131 of each{ENTER}"
    assert [one.account for one in stored(agent)] == [
        "Asked: touch one · From top, you allowed it once.",
        'Asked: Which store? · From top, you wrote "1 of each".',
    ]


def test_a_card_does_not_answer_the_next_request_even_for_the_same_command(agent):
    agent.asks_to_run("touch one")
    _, press = card(agent)
    agent.draw(AT_WORK, "busy")
    with pytest.raises(StaleRequestError):
        press(ALLOW)
    agent.draw(order(claude_approval("touch two")))  # The log has yet to tell of this one.
    assert card(agent)[0].body == "touch two"
    with pytest.raises(StaleRequestError):
        press(ALLOW)
    agent.write(agent.log.result())
    agent.asks_to_run("touch one")
    with pytest.raises(StaleRequestError):
        press(DENY)
    assert (agent.received(), stored(agent)) == ("", [])


def test_a_card_outlasts_a_redraw_that_shows_less_of_a_long_command(agent, tmux):
    agent.asks_to_run("\n".join(f"echo {number}" for number in range(40)))
    first, _ = card(agent)
    tmux.run("resize-window", "-t", agent.pane.name, "-y", "20")
    assert card(agent)[0] == first


def test_a_dialog_that_changes_while_the_answer_is_stored_gets_no_key(agent, monkeypatch):
    def slow_claim(*arguments, claim=giving.claim):
        agent.draw(order(claude_approval("touch two")))
        return claim(*arguments)

    agent.asks_to_run("touch one")
    monkeypatch.setattr(giving, "claim", slow_claim)
    with pytest.raises(StaleRequestError):
        card(agent)[1](ALLOW)
    assert agent.received() == ""


def test_presses_at_once_answer_once(agent):
    agent.asks_to_run("touch one", then=order(claude_approval("touch two"), {"1": AT_WORK}))
    _, press = card(agent)
    with ThreadPoolExecutor() as pool:
        failures = [future.exception() for future in [pool.submit(press, ALLOW) for _ in range(4)]]
    assert sorted(type(failure).__name__ for failure in failures) == ["NoneType", *["StaleRequestError"] * 3]
    assert agent.received() == "1"

    with pytest.raises(StaleRequestError, match="came first"):  # This process began before that answer.
        waiting_agent([agent.row()], None, SETTINGS, is_unseen=True)


def test_a_key_that_is_ignored_is_no_success_and_is_not_repeated(agent, impatient):
    agent.write(agent.log.bash("touch one"))
    agent.draw(order(claude_approval("touch one")))
    first, press = card(agent)
    with pytest.raises(AnswerError, match="has not taken it"):
        press(ALLOW)
    with pytest.raises(StaleRequestError):
        press(ALLOW)
    assert agent.received() == "1"
    assert "That failed." in stored(agent)[0].sentence
    assert card(agent)[0].id != first.id  # The user may press the new card.


def test_a_pane_that_is_only_redrawn_or_scrolled_is_no_success(agent, impatient):
    asked = claude_approval("touch one two")
    for redrawn in ("", claude_approval("touch one\ntwo"), asked + "\nnews" * 12, asked + "\nnews" * 40 + "\n"):
        agent.asks_and_logs_nothing("touch one two", then=order(redrawn))
        with pytest.raises(AnswerError, match="has not taken it"):
            card(agent)[1](ALLOW)


def test_a_closed_dialog_proves_an_allow_but_no_denial(agent, impatient):
    for closed in (AT_WORK, order("Running…")):
        agent.asks_and_logs_nothing("make", then=closed)
        assert "took your answer" in card(agent)[1](ALLOW)
    agent.asks_and_logs_nothing("make more", then=AT_WORK)
    with pytest.raises(AnswerError, match="shows no denial"):
        card(agent)[1](DENY)
    agent.asks_and_logs_nothing("make less", then=order(claude_prompt("1")))
    with pytest.raises(AnswerError, match="another came first"):
        card(agent)[1](ALLOW)


def test_the_log_has_the_last_word_on_what_was_taken(agent, monkeypatch):
    def play_and_log(*arguments, play=keyboard.Keyboard.play):
        play(*arguments)
        agent.write(result, agent.log.user("The next turn begins at once"))

    monkeypatch.setattr(keyboard.Keyboard, "play", play_and_log)
    for reply, logged, failure in ((ALLOW, agent.log.refusal, "denied instead"), (DENY, agent.log.result, "has run")):
        agent.asks_and_logs_nothing("touch one", then=AT_WORK)
        result = logged()
        with pytest.raises(AnswerError, match=failure):
            card(agent)[1](reply)

    agent.asks_and_logs_nothing("touch two", then="exit")
    result = agent.log.result()
    assert "took your answer" in card(agent)[1](ALLOW)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_nothing_goes_to_the_shell_that_has_the_pane_back(agent, number):
    agent.ends_on("Which table should I drop?")
    _, press = card(agent)
    os.kill(agent.pid, number)
    eventually(lambda: "bash" in agent.screen())
    with pytest.raises(StaleRequestError):
        press(words("touch never"))
    assert "never" not in agent.screen()


def test_an_agent_that_ends_under_the_words_gets_no_enter(agent, box):
    agent.ends_on("Which table should I drop?")
    agent.draw(order(claude_prompt("{typed}"), {"touch never": "exit"}), "idle")
    with pytest.raises(AnswerError, match=r"has gone.*not sent"):
        card(agent)[1](words("touch never"))
    assert agent.received() == "touch never"


def test_words_stay_text(agent):
    agent.ends_on("There are two tables.\n\nWhich should I drop?")
    request, press = card(agent)
    assert (request.kind, request.body) == (Kind.REPLY, "There are two tables.\n\nWhich should I drop?")
    for text in ("", " \n", "no\x03", "a\x1b[A", "a\x9b", "a\u202e", "a\udc80", "!ls", " /clear", "x" * 701):
        with pytest.raises(AnswerError):
            press(words(text))
    assert agent.received() == ""
    press(words("-l 'Enter'\r\n#{pane_id} $HOME; é\\"))
    assert agent.received() == f"-l 'Enter' #{{pane_id}} $HOME; é\\ {ENTER}"


def test_nothing_is_added_to_a_draft(agent):
    agent.ends_on("Which table should I drop?", draft="the us")
    request, press = card(agent)
    assert not request.takes_text
    with pytest.raises(AnswerError, match="begun in its pane"):
        press(words("orders"))
    assert agent.received() == ""


@pytest.mark.parametrize(
    ("command", "obstacle"),
    [
        (("copy-mode",), "copy mode"),
        (("select-pane", "-d"), "input turned off"),
        (("set-option", "-w", "synchronize-panes", "on"), "every pane"),
    ],
)
def test_a_pane_that_would_send_a_key_elsewhere_has_no_buttons(agent, tmux, command, obstacle):
    agent.asks_to_run("touch one")
    _, press = card(agent)
    tmux.run(command[0], "-t", agent.pane.name, *command[1:])
    request, _ = card(agent)
    assert obstacle in request.obstacle
    assert (request.can_allow, request.can_deny, request.takes_text) == (False, False, False)
    with pytest.raises(AnswerError, match=obstacle):
        press(ALLOW)


def test_an_agent_that_only_inherited_the_panes_name_is_not_answered_there(agent, box, tmux):
    agent.asks_to_run("touch one")
    inner = Asking(box, tmux, "inner", TMUX_PANE=agent.pane.name)
    inner.asks_to_run("touch one")
    assert "terminal of its own" in card(inner)[0].obstacle
    forged = agent.row()._replace(pane=inner.pane.name)
    assert not request_of(forged, SETTINGS).can_allow


def test_settings_and_an_agents_session_each_turn_it_off(agent, monkeypatch):
    agent.asks_to_run("touch one")
    row, (request, press) = agent.row(), card(agent)
    for settings in (Settings(can_answer=False), Settings(status=AgentSettings(read_screen=False))):
        assert not request_of(row, settings).can_allow
        with pytest.raises(AnswerError, match=r"turned off|is not read"):
            answer(row, request.id, ALLOW, Source.WEB, settings)
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    with pytest.raises(UserError, match="inside Codex"):
        press(ALLOW)
    assert agent.received() == ""


def test_a_refused_call_is_allowed_once_and_tried_again(agent, box):
    def ruling():
        agent.write(agent.log.bash(command := "git push --force origin main"))
        call = payload(agent.log, tool_name="Bash", tool_input={"command": command}, tool_use_id=agent.log.last)
        return decision(answer_here(box, "claude-code", call))

    box.configure('[guard]\naction = "deny"')
    assert ruling() == "deny"
    agent.write(agent.log.result("seance-monitor stopped this call because it would force a push", error=True))
    agent.ends_on("The guard stopped me.")
    request, press = card(agent)
    assert (request.kind, request.body) == (Kind.REFUSAL, "git push --force origin main")
    press(ALLOW)
    assert agent.received().endswith(f"Make exactly the same call again.{ENTER}")
    assert "From top, you allowed it once." in box.run("alerts", "show", stored(agent)[0].call).stdout
    assert (ruling(), ruling()) == (None, "deny")


def test_a_reply_needs_its_message_on_the_screen_where_no_status_file_names_the_session(agent, monkeypatch):
    agent.ends_on("There are **two** tables. Which should I drop?")
    row = agent.row()
    monkeypatch.setattr(get_client("claude-code"), "report_pattern", "")
    assert "another session" in request_of(row, SETTINGS).obstacle
    agent.draw(order(f"There are two tables. Which sho\nuld I drop?\n{claude_prompt()}"), "idle")
    assert request_of(row, SETTINGS).takes_text


def test_the_store_keeps_of_an_answer_only_what_history_allows(agent):
    agent.ends_on("Which key should I use?")
    card(agent)[1](words(f"Use ghp_{secret()}"))
    assert secret() in agent.received()
    assert stored(agent)[0].words == "Use [masked]"
    with Store.open() as store:
        store.change(lambda database: set_limits(database, HistorySettings(messages=False)))
        agent.ends_on("And which port?")
        card(agent)[1](words("Eighty"))
        assert [one.account for one in stored(agent)] == ["From top, you wrote."] * 2
        store.change(lambda database: forget(database, {("claude-code", agent.log.session)}))
    assert stored(agent) == []


def test_the_command(agent, box, tmux):
    def ask(*arguments, typed):
        return subprocess.run([*COMMAND, "answer", *arguments], input=typed, capture_output=True, text=True)

    assert "No agent waits" in box.run("answer", "--allow", code=1).stderr
    other = Asking(box, tmux, "another-session")
    other.asks_to_choose("Which store?", "memory", "disk")
    agent.asks_to_run("sudo ls")
    assert "More than one" in box.run("answer", "--deny", code=1).stderr
    box.run("answer", str(agent.pid), "--allow", "--deny", code=2)
    shown = ask(agent.pane.name, typed="\n")
    assert (shown.returncode, "| sudo ls" in shown.stdout, agent.received()) == (1, True, "")

    box.run("answer", f"claude-code:{agent.log.session[:8]}", "--deny")
    assert ask(typed="2\n").returncode == 0
    assert (agent.received(), other.received()) == (ESCAPE, "2")
    told = "From the command line, you denied it."
    assert f"Asked: sudo ls · {told}" in box.run("recap", f"claude-code:{agent.log.session}").stdout
    assert told in box.run("alerts", "show", box.lines("alerts", "--json", "--all")[0]["id"]).stdout
