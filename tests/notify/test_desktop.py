"""Both channels to the desktop, against a real bus and a notification server of our own."""

import socket
import sys
import threading
import weakref
from functools import partial

import psutil
import pytest

from seance.notify import desktop as desktop_output
from seance.notify.desktop import server_answers, withdraw
from seance.notify.desktop.notification import IDS_KEPT
from tests.support.desktop import Desktop
from tests.support.programs import need
from tests.support.sandbox import eventually

show = partial(desktop_output.show, see="alerts")


class Clicks:
    def __init__(self):
        self.count = 0

    def __call__(self):
        self.count += 1


@pytest.fixture
def desktop(box):
    with Desktop(box.root / "run") as desktop:
        assert server_answers()
        yield desktop


def show_clickable(replaces=0):
    """Returns the id, and a weak reference to the callback."""
    clicks = Clicks()
    return show("a", "b", False, replaces, on_click=clicks), weakref.ref(clicks)


def test_markup_is_shown_as_text(desktop):
    assert show("--help <b>", "<a href='x'>&\\074\x1b[2J", urgent=True) == 41
    assert vars(desktop.shown[0]) == {
        "summary": "--help \u2039b\u203a",
        "body": "&lt;a href='x'&gt;&amp;\\074",
        "replaces": 0,
        "urgency": 2,
    }


def test_a_server_without_markup_gets_the_text_as_it_is(desktop):
    desktop.capabilities = ["body"]
    show("a", "make && make install > log", urgent=False)
    assert desktop.shown[0].body == "make && make install > log"


def test_the_body_is_escaped_for_a_server_that_does_not_say_what_it_reads(desktop):
    desktop.refused = {"GetCapabilities"}
    assert show_clickable()[0] == 41
    show("a", "<b>", urgent=False)
    assert [shown.body for shown in desktop.shown] == ["b", "&lt;b&gt;"]


def test_a_click_calls_only_its_own_callback(desktop):
    clicks = [Clicks(), Clicks()]
    numbers = [show("a", "b", False, on_click=callback) for callback in clicks]
    assert desktop.actions == {number: ["default", "Open"] for number in numbers}
    desktop.click(numbers[1])
    eventually(lambda: clicks[1].count)
    assert ([callback.count for callback in clicks], len(desktop.shown)) == ([0, 1], 2)


def test_a_click_right_behind_the_reply_is_heard_and_its_callback_may_notify(desktop):
    desktop.clicks_at_once, answers = True, []
    show("a", "b", False, on_click=lambda: answers.append(show("c", "d", False)))
    assert eventually(lambda: answers) == [42]


def test_a_replacement_takes_over_the_click(desktop):
    (number, old), new = show_clickable(), Clicks()
    assert show("c", "d", False, number, on_click=new) == number
    assert eventually(lambda: old() is None)
    desktop.click(number)
    assert eventually(lambda: new.count) == 1


def test_a_server_without_actions_shows_it_once_with_none(desktop):
    desktop.capabilities = ["body"]
    assert show_clickable()[0] == 41
    assert (desktop.actions, len(desktop.shown)) == ({41: []}, 1)


@pytest.mark.parametrize("on_click", [None, Clicks()])
def test_a_withdrawn_notification_leaves_the_screen(desktop, on_click):
    first, second = (show("a", "b", False, on_click=on_click) for _ in range(2))
    withdraw(first)
    assert list(desktop.actions) == [second]


def test_another_programs_notification_is_not_withdrawn(desktop):
    desktop.actions[7] = []
    withdraw(7)
    assert 7 in desktop.actions


def test_a_restarted_servers_ids_are_not_taken_for_ours(desktop):
    stale, fresh = Clicks(), Clicks()
    number = [show("a", "b", False, on_click=stale) for _ in range(2)][-1]
    desktop.stop_server()
    desktop.start_server()
    ours = eventually(lambda: show("a", "b", False, on_click=fresh))
    desktop.click(number)
    desktop.click(ours)
    eventually(lambda: fresh.count)
    desktop.actions[number] = []
    withdraw(number)
    assert (stale.count, list(desktop.actions)) == (0, [number])


@pytest.mark.parametrize("end", ["close", "click", "withdraw"])
def test_a_callback_is_forgotten_when_its_notification_ends(desktop, end):
    number, callback = show_clickable()
    assert callback() is not None
    {"close": desktop.close, "click": desktop.click, "withdraw": withdraw}[end](number)
    assert eventually(lambda: callback() is None)


def test_only_the_newest_callbacks_are_kept(desktop):
    callbacks = [show_clickable()[1] for _ in range(IDS_KEPT + 3)]
    assert eventually(lambda: [callback() is None for callback in callbacks] == [True] * 3 + [False] * IDS_KEPT)
    assert len(desktop.actions) == IDS_KEPT + 3


def test_one_connection_serves_until_the_bus_goes_away(box):
    def resources():
        return psutil.Process().num_fds(), threading.active_count()

    first = None
    for _ in range(5):
        with Desktop(box.root / "run") as desktop:
            eventually(server_answers)
            assert [show_clickable()[0] for _ in range(3)] == [41, 42, 43]
            assert len(desktop.senders) == 1
            first = first or resources()
            assert eventually(lambda first=first: all(map(int.__le__, resources(), first)))


@pytest.mark.parametrize("replaces", [0, 41])
def test_a_bus_with_no_server_is_no_route_and_shows_nothing(desktop, replaces):
    desktop.stop_server()
    assert not server_answers()
    assert show_clickable(replaces)[0] == replaces


def test_a_notification_that_is_not_confirmed_is_not_sent_again(desktop):
    desktop.ignored = {"Notify"}
    assert (show_clickable()[0], len(desktop.shown)) == (0, 1)


def test_a_refused_notification_is_reported_as_not_shown(desktop):
    desktop.refused = {"Notify"}
    assert show_clickable()[0] == 0


def test_with_no_desktop_at_all_nothing_is_raised(box, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={box.root}/gone")
    assert (server_answers(), show("a", "b", urgent=False)) == (False, 0)
    withdraw(41)


def test_a_bus_that_never_answers_holds_up_neither_a_call_nor_the_exit(box):
    script = "from seance.notify.desktop import *; print(server_answers(), show('a', 'b', False, see=''))"
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(box.root / "run/bus"))
        bus.listen()
        caller = box.spawn([sys.executable, "-c", script])
        assert (caller.wait(), caller.out, caller.err) == (0, ["False 0\n"], [])


def test_a_new_bus_is_used_though_the_hung_one_never_let_go(box):
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(str(box.root / "run/bus"))
        hung.listen()
        assert not server_answers()
        (box.root / "run/bus").unlink()
        with Desktop(box.root / "run"):
            assert eventually(server_answers)


def test_without_pygobject_notify_send_gets_the_summary_but_never_the_body(box, desktop, monkeypatch):
    monkeypatch.setattr(desktop_output, "load_pydbus", lambda: None)
    program, calls = need("notify-send"), box.root / "calls"
    box.script("notify-send", f'echo "$*" >>{calls}; exec {program} "$@"')
    assert show("--help <b>", "private", urgent=True, on_click=Clicks()) == 0
    expected = {"summary": "--help \u2039b\u203a", "body": "Run: seance-monitor alerts", "replaces": 0, "urgency": 2}
    assert list(map(vars, desktop.shown)) == [expected]
    assert "private" not in calls.read_text()
