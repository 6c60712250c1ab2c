"""Answering in `top`, with scripted agents in real tmux panes."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from textual.events import Key

from seance.answering import confirming
from seance.top import cards
from seance.top.app import TopApp
from seance.top.model import Model
from tests.support.asking import AT_WORK, ENTER, ESCAPE, Asking, order
from tests.support.records import secret
from tests.support.screens import claude_approval
from tests.top.pilot import drive, screen_text, sees, until


@pytest.fixture
def agents(box, tmux, monkeypatch):
    """The cards' clock stands still but for `reads`, however busy the machine is."""
    monkeypatch.setattr(cards, "time", clock := SimpleNamespace(now=0, monotonic=lambda: clock.now))
    monkeypatch.setattr(cards, "_LOOK_EVERY", 0.1)
    monkeypatch.setattr(confirming, "LOG_LAG", 0)
    return [Asking(box, tmux, f"session-{number}") for number in range(2)]


def in_cards(script):
    async def opened(pilot):
        await sees(pilot, "Space answers")
        await pilot.press("space")
        await script(pilot)

    with closing(Model()) as model:
        drive(TopApp(model), opened, shows_notices=False)


async def reads(pilot, *texts):
    await sees(pilot, *texts)
    cards.time.now += 1


def at_once(pilot, keys):
    for key in keys:
        pilot.app.post_message(Key(key, key))


def test_one_key_answers_a_card_and_moves_on_and_a_second_press_is_dropped(agents):
    first, second = agents
    first.asks_to_run(f"TOKEN=ghp_{secret()} echo [bold]x")
    second.asks_to_run("make clean")

    async def script(pilot):
        await reads(pilot, "(1 of 2)", "TOKEN=[masked] echo [bold]x", "secret is masked", "y Allow once  n Deny")
        at_once(pilot, "yy")
        await until(pilot, lambda: first.received() == "1")
        await reads(pilot, "(1 of 1)", "make clean")
        assert second.received() == ""
        await pilot.press("n")
        first.draw(AT_WORK, "busy")
        await until(pilot, second.received)
        second.draw(AT_WORK, "busy")
        await sees(pilot, "No agent needs you.")
        first.asks_to_choose("Which rounding?", "Half up", "Bankers")
        await reads(pilot, "Which rounding?", "2  Bankers")
        await pilot.press("y", "3", "2")
        await until(pilot, lambda: (first.received(), second.received()) == ("12", ESCAPE))

    in_cards(script)


def test_a_reply_goes_only_to_the_request_that_it_was_begun_for(agents):
    first, second = agents
    first.ends_on("Which port?")
    second.ends_on("Which host?")

    async def script(pilot):
        await reads(pilot, "Which port?", "r Type a reply")
        at_once(pilot, "rany/q")
        await sees(pilot, "any/q")
        await pilot.press("enter")
        await until(pilot, lambda: first.received() == f"any/q{ENTER}")
        await reads(pilot, "Which host?")
        await pilot.press("r", "m")
        second.asks_to_run("make clean")
        await reads(pilot, "make clean")
        await pilot.press("y", "enter")
        await until(pilot, lambda: any("or replaced" in note.message for note in pilot.app._notifications))
        assert second.received() == ""

    in_cards(script)


def test_words_that_miss_their_field_answer_nothing(agents):
    agents[0].asks_to_run("make clean")

    async def script(pilot):
        await reads(pilot, "make clean")
        at_once(pilot, "sorry,no.quit")
        await until(pilot, lambda: any("ignored" in note.message for note in pilot.app._notifications))
        await pilot.pause()
        assert (pilot.app.screen._sent, pilot.app.screen._replying_to) == ({}, None)

    in_cards(script)


def test_the_end_of_a_long_command_is_shown_before_it_is_allowed_and_an_unknown_dialog_has_only_jump(agents):
    first, second = agents
    first.asks_to_run("\n".join(f"echo {number}" for number in range(20)), then=AT_WORK)
    second.draw(order(claude_approval("sk-…", title="Do you want to use this API key?")))

    async def script(pilot):
        await reads(pilot, "echo 0")
        assert "echo 19" not in screen_text(pilot.app)
        await pilot.press("y")
        await reads(pilot, "echo 19")
        assert first.received() == ""
        await pilot.press("y")
        await until(pilot, first.received)
        first.draw(AT_WORK, "busy")
        await reads(pilot, "no dialog that can be answered safely", " g Jump  esc Back")
        await pilot.press("y", "n", "1", "r", "escape")
        await sees(pilot, "Agents (2 live)")
        await until(pilot, lambda: (first.received(), second.received()) == ("1", ""))

    in_cards(script)
