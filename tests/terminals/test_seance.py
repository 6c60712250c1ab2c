"""Reading a Séance pane, which gives only the first 12,000 bytes of a screen."""

import pytest

from seance.events import Screen
from seance.terminals import SeancePane


@pytest.fixture
def pane(box, seance):
    return SeancePane.from_variables(box.pane())


@pytest.mark.parametrize("text", ["", 'a "b" \\ c\n\x01─🙂', "x" * 11_990])
def test_a_screen_that_fits_arrives_whole(seance, pane, text):
    seance.screens[7] = text
    assert pane.read_screen() == Screen(text)


@pytest.mark.parametrize("filler", ["x", "─", "🙂", "\n", '"', "\x01"])
def test_a_larger_screen_is_known_to_be_cut_wherever_the_cut_falls(seance, pane, filler):
    for shift in range(6):
        seance.screens[7] = whole = " " * shift + filler * 13_000
        screen = pane.read_screen()
        assert (screen.is_cut, whole.startswith(screen.text), len(screen.text) >= 2000) == (True, True, True)


@pytest.mark.parametrize("stump", [b"\\", b"\\u", b"\\u00"])
def test_a_cut_inside_an_escape_loses_nothing_before_it(seance, pane, monkeypatch, stump):
    kept = b"x" * (12_000 - len(stump))
    monkeypatch.setattr("seance.demo.stand_in._first_bytes", lambda _: kept + stump)
    screen = pane.read_screen()
    assert (screen.is_cut, screen.text.startswith(kept.decode())) == (True, True)


def test_without_seance_there_is_no_screen_and_no_focus(box):
    pane = SeancePane.from_variables(box.pane())
    assert (pane.read_screen(), pane.focus()) == (None, None)
