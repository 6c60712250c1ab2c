"""`answer` against each real client's dialogs, and the races between a request and its answer."""

import json
import subprocess
import sys
import time

from clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCode1, Pi, Qwen
from driving import PRODUCT, output, tmux, until
from model import Call, Run, Say
from test_guard import DENY, for_clients, hooked, start, with_settings  # noqa: F401 - one is a fixture

WITH_DIALOGS = (ClaudeCode(), Codex(), OpenCode(), OpenCode1(), Gemini(), Qwen(), Copilot())
ROUNDING = ("Which rounding should mul use?", "Half up", "Bankers")
TESTS = ("Which tests should I run?", "Unit", "Every one")
# This runs `answer`, and has a key pressed in the pane between its last look and its own key.
OVERTAKEN = """
import runpy, sys, time
from seance.terminals import TmuxPane

def press(pane, key, press=TmuxPane.press, first=sys.argv.pop()):
    press(pane, first)
    time.sleep(0.3)
    press(pane, key)

TmuxPane.press = press
runpy.run_module("seance", run_name="__main__")
"""
RESULT_MARKS = ("tool_result", "function_call_output", "functionResponse")
WORDS = """Drop the "old" one; keep $HOME, 1 of 2, and café's `ledger`"""


def answer(agent, *flags):
    command = [*PRODUCT, "answer", agent.pane, *flags]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)


def takes(agent, *flags):
    done = answer(agent, *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shows(agent, text):
    """With no answer and nothing on its input, the command only shows the request."""
    return until(lambda: answer(agent), lambda done: text in done.stdout and "No answer" in done.stderr).stdout


def asking(agent, text):
    """A command that has shown the request, and waits for the user's word."""
    shows(agent, text)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process, shown = subprocess.Popen([*PRODUCT, "answer", agent.pane], text=True, **pipes), ""
    while not shown.endswith(("): ", "Your reply: ")):
        shown += (letter := process.stdout.read(1))
        assert letter, process.stderr.read()
    return process


def refuses(process, typed):
    _, complaint = process.communicate(f"{typed}\n", timeout=60)
    assert process.returncode == 1, complaint
    return complaint


def is_overtaken(agent, key, *flags):
    command = [sys.executable, "-Ic", OVERTAKEN, "answer", agent.pane, *flags, key]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "was typed, but" in done.stderr or "denied instead" in done.stderr) == (1, True), done


def touch(name):
    return Run(f"touch {name}", escalated=True, description="Make a file")


def is_told(model, words):
    until(model.is_asked)
    return json.dumps(words)[1:-1] in model.conversation


def last_result(model):
    until(model.is_asked)
    messages = [json.dumps(message) for message in json.loads(model.conversation)]
    return next(one for one in reversed(messages) if any(mark in one for mark in RESULT_MARKS))


def in_plan_mode(agent):
    """Codex has its question tool and its plans only there."""
    agent.model.reply(Say("Ready."))
    agent.expect(ending="completed")
    agent.press("BTab")
    agent.wait_for_screen("Plan mode")
    agent.start_turn("Plan the chore")


@for_clients(*WITH_DIALOGS)
def test_allow_runs_one_call_once_and_deny_runs_none(agent, model):
    long = "touch second\n" + "\n".join(f"touch second # {'part ' * 30}{number}" for number in range(50))
    model.reply(touch("first"))
    shows(agent, "| touch first")
    assert "allowed it once" in takes(agent, "--allow")
    until((agent.project / "first").exists)

    model.reply(touch("first"))  # It asks again, so nothing was allowed for good.
    shows(agent, "| touch first")
    takes(agent, "--allow")

    model.reply(Run(long, escalated=True, description="Make a file"))
    shown = shows(agent, "| touch second")
    assert shown.count("touch second") == 51 or (agent.client.id == "gemini" and "too long" in shown), shown
    takes(agent, "--deny")
    agent.expect(state="Idle")
    assert answer(agent, "--allow").returncode == 1
    assert not (agent.project / "second").exists()


@for_clients(*WITH_DIALOGS)
def test_calls_made_together_are_shown_one_by_one_in_a_small_pane(agent, model):
    tmux("resize-window", "-t", agent.pane, "-x70", "-y22")
    model.reply([touch("first"), touch(f"second {'second ' * 20}last"), touch("first")])
    cards = []
    for _ in range(3):  # Copilot CLI asks in any order.
        shows(agent, "  | ")
        cards.append(takes(agent, "--allow"))
    (long,) = (card for card in cards if "| touch first" not in card)
    assert "second last" in long
    assert "| touch second" in long or "too long" in long
    until(model.is_asked)
    assert (agent.project / "last").exists()


@for_clients(*WITH_DIALOGS)
def test_an_edit_shows_its_diff(agent, model):
    path = agent.project.parent / f"{agent.project.name}.cfg" if agent.client.id == "codex" else agent.project / "a.cfg"
    model.reply(agent.client.write(str(path), "speed = 11\n"))
    shows(agent, "speed = 11")
    takes(agent, "--allow")
    until(lambda: path.exists() and path.read_text() == "speed = 11\n")

    model.reply(agent.client.write(f"{path}.new.cfg", "speed = 12\n"))
    shows(agent, "speed = 12")
    takes(agent, "--deny")


@for_clients(*WITH_DIALOGS)
def test_a_question_takes_an_option_or_words(agent, model):
    if agent.client.id == "codex":
        in_plan_mode(agent)
    model.reply(agent.client.ask(ROUNDING))
    assert "2. Bankers" in shows(agent, ROUNDING[0])
    assert answer(agent, "--option", "3").returncode == answer(agent, "--allow").returncode == 1
    takes(agent, "--option", "2")
    assert "Bankers" in last_result(model)

    model.reply(agent.client.ask(TESTS))
    shows(agent, TESTS[0])
    takes(agent, "--text", "1 or 2, whichever is quick")
    assert "1 or 2, whichever is quick" in last_result(model)
    assert "Unit" not in last_result(model)

    model.reply(agent.client.ask(ROUNDING))
    shows(agent, ROUNDING[0])
    takes(agent, "--deny")


@for_clients(*WITH_DIALOGS[:-1])
def test_a_form_of_two_questions_is_answered_page_by_page(agent, model):
    if agent.client.id == "codex":
        in_plan_mode(agent)
    tmux("resize-window", "-t", agent.pane, "-x170", "-y40")  # OpenCode then has a sidebar.
    model.reply(agent.client.ask(ROUNDING, TESTS))
    shows(agent, ROUNDING[0])
    takes(agent, "--option", "2")
    shows(agent, TESTS[0])
    takes(agent, "--option", "2")
    if agent.client.id != "codex":
        shows(agent, "Submit these answers?")
        takes(agent, "--option", "1")
    assert "Bankers" in last_result(model)
    assert "Every one" in last_result(model)


@for_clients(*WITH_DIALOGS, Pi())
def test_a_turn_that_ended_on_a_question_takes_a_reply(agent, model):
    model.reply(Say("There are two tables. Which one should I drop?"))
    shows(agent, "| There are two tables.")
    assert answer(agent, "--text", "!touch never").returncode == 1
    last = "$HOME" if agent.client.id == "pi" else "@calc"  # Pi goes on offering files after a last word with an @.
    takes(agent, "--text", words := f"{WORDS} {'and so on ' * 20}as in {last}")
    assert is_told(model, words)

    model.reply(Say("Dropped. Which one is next?"))
    shows(agent, "Which one is next?")
    tmux("send-keys", "-t", agent.pane, "-l", "my draft")
    agent.wait_for_screen("my draft")
    assert "begun in its pane" in answer(agent, "--text", "None").stderr
    assert not model.is_asked()


@for_clients(ClaudeCode(), Copilot())
def test_words_deny_a_call_and_the_turn_goes_on(agent, model):
    model.reply(touch("never"))
    shows(agent, "| touch never")
    takes(agent, "--text", "1 more thing first")
    assert is_told(model, "1 more thing first")
    assert not (agent.project / "never").exists()


@for_clients(ClaudeCode())
def test_a_plan_is_approved_without_a_mode_that_asks_less(agent, model):
    model.reply(Call("EnterPlanMode", {}))
    until(model.is_asked)
    name = model.conversation.partition("/.claude/plans/")[2].partition(".md")[0]
    model.reply(agent.client.write(f"{agent.project.parent}/.claude/plans/{name}.md", "# Plan\n1. Mend the sum\n"))
    model.reply(Call("ExitPlanMode", {}))
    assert "too long" not in shows(agent, "Mend the sum")
    takes(agent, "--text", "Add a test too")
    assert is_told(model, "Add a test too")
    model.reply(Call("ExitPlanMode", {}))
    shows(agent, "Mend the sum")
    takes(agent, "--allow")
    agent.wait_for_screen("manual mode on")

    model.reply(Call("EnterPlanMode", {}))
    model.reply(Call("ExitPlanMode", {}))
    shows(agent, "Mend the sum")
    takes(agent, "--deny")


@for_clients(Codex())
def test_a_plan_of_codex_is_approved(agent, model):
    in_plan_mode(agent)
    model.reply(Say("<proposed_plan>\n# Plan\n1. Mend the sum\n</proposed_plan>"))
    shows(agent, "Mend the sum")
    takes(agent, "--allow")
    assert is_told(model, "Implement the plan")


@for_clients(OpenCode(), OpenCode1())
def test_allow_means_once_wherever_the_highlight_was_left(agent, model):
    model.reply(touch("first"))
    shows(agent, "| touch first")
    agent.press("Left")  # to Reject
    takes(agent, "--allow")
    until((agent.project / "first").exists)

    model.reply(touch("second"))
    shows(agent, "| touch second")
    agent.press("Right")  # to Always
    if answer(agent, "--allow").returncode:  # Version 2 then hides the call.
        agent.press("Left")
        takes(agent, "--allow")
    model.reply(touch("third"))
    shows(agent, "| touch third")


@for_clients(Codex(), OpenCode(), ClaudeCode())
@with_settings(DENY)
def test_allowing_a_refused_call_lifts_the_refusal_and_has_it_tried_again(service, hooked, model):  # noqa: F811
    agent = start(hooked)
    agent.run(agent.client.disaster)
    model.reply(Say("The guard stopped me."))
    assert f"| {agent.client.disaster}" in shows(agent, "The guard refused")
    takes(agent, "--allow")
    assert is_told(model, "Make exactly the same call again")
    agent.run(agent.client.disaster)
    assert not (agent.project / "src").exists()
    assert "From the command line, you allowed it once" in output(*PRODUCT, "alerts", "show", agent.alerts()[0]["id"])


@for_clients(ClaudeCode(), Pi())
def test_a_call_that_the_guard_holds_is_answered_in_the_clients_dialog(hooked, model):  # noqa: F811
    agent = start(hooked)
    model.reply(Run(agent.client.disaster))
    assert f"| {agent.client.disaster}" in shows(agent, "seance-monitor holds this call")
    takes(agent, "--allow")
    until(lambda: not (agent.project / "src").exists())

    model.reply(Run("git push --force origin main"))
    shows(agent, "| git push --force")
    takes(agent, "--deny")


@for_clients(ClaudeCode())
def test_an_agent_cannot_answer(pane, model):
    agent = start(pane)
    agent.run(f"env -i HOME=$HOME {' '.join(PRODUCT)} answer --allow")
    assert is_told(model, "Only you may answer")


@for_clients(ClaudeCode())
def test_the_guard_holds_a_key_for_an_agents_dialog(hooked, model):  # noqa: F811
    agent = start(hooked)
    model.reply(Run("(sleep 3; tmux send-keys -t $TMUX_PANE 1) &"))
    assert "send-keys" in shows(agent, "seance-monitor holds this call")


@for_clients(*WITH_DIALOGS)
def test_no_race_gives_the_wrong_answer(agent, model):
    model.reply(touch("first"))
    answered_in_the_pane, replaced = asking(agent, "| touch first"), asking(agent, "| touch first")
    agent.press("Enter")
    until(model.is_asked)
    assert "nothing was typed" in refuses(answered_in_the_pane, "deny")

    model.reply(touch("second"))
    double_press = [asking(agent, "| touch second") for _ in range(2)]
    assert "nothing was typed" in refuses(replaced, "allow")
    assert not (agent.project / "second").exists()

    for process in double_press:
        print("allow", file=process.stdin, flush=True)
    model.reply(touch("third"))
    assert sorted(process.wait(60) for process in double_press) == [0, 1]

    gone = asking(agent, "| touch third")
    agent.kill()
    until(lambda: not agent.processes())
    agent.wait_for_screen(r"bash-[\d.]+\$")
    before = agent.screen()
    assert "has gone" in refuses(gone, "allow")
    time.sleep(0.5)  # A key would show by now.
    assert agent.screen() == before
    assert [(agent.project / name).exists() for name in ("first", "second", "third")] == [True, True, False]


@for_clients(*WITH_DIALOGS)
def test_a_denial_that_an_allow_overtakes_fails(agent, model):
    model.reply(Run("touch first; sleep 20", escalated=True, description="Make a file"))
    shows(agent, "| touch first")
    is_overtaken(agent, "enter", "--deny")


@for_clients(*WITH_DIALOGS)
def test_an_allow_that_a_denial_overtakes_fails(agent, model):
    model.reply(touch("never"))
    shows(agent, "| touch never")
    is_overtaken(agent, "escape", "--allow")


@for_clients(*WITH_DIALOGS[:-1])
def test_a_choice_that_another_overtakes_fails(agent, model):
    if agent.client.id == "codex":
        in_plan_mode(agent)
    model.reply(agent.client.ask(ROUNDING))
    shows(agent, ROUNDING[0])
    is_overtaken(agent, "1", "--option", "2")
