"""Both routes to the desktop, against a real bus and a notification server of our own."""

import shutil
import socket
import sys
import threading
import weakref

import psutil
import pytest

from seance.outputs import desktop as desktop_output
from seance.outputs.desktop import notify, notify_send, show, withdraw
from seance.outputs.desktop.notification import IDS_KEPT
from tests.support.desktop import Desktop
from tests.support.sandbox import eventually, is_gone

on_dbus = pytest.mark.parametrize("route", ["D-Bus"], indirect=True)
on_notify_send = pytest.mark.parametrize("route", ["notify-send"], indirect=True)


class Clicks:
    def __init__(self):
        self.count = 0

    def __call__(self):
        self.count += 1


@pytest.fixture(params=["D-Bus", "notify-send"])
def route(request, monkeypatch):
    if request.param == "notify-send":
        monkeypatch.setattr(desktop_output, "load_pydbus", lambda: None)
    is_installed = desktop_output.load_pydbus() if request.param == "D-Bus" else shutil.which("notify-send")
    if not (is_installed and shutil.which("dbus-daemon")):
        pytest.skip(f"{request.param} is not available")
    yield request.param
    notify_send._stop_all()


@pytest.fixture
def desktop(box, route):
    with Desktop(box.root / "run") as desktop:
        assert desktop_output.route() == route
        yield desktop


@pytest.fixture
def stand_in(box):
    """Installs a notify-send with the given script. Returns a function that lists the calls that got through it."""
    calls = box.root / "calls"
    calls.touch()

    def install(script):
        box.script("notify-send", script.replace("SHOW", f'echo "$*" >>{calls}'))
        return lambda: calls.read_text().splitlines()

    yield install
    notify_send._stop_all()


def show_clickable(replaces=0):
    """Returns the id, and a weak reference to the callback."""
    clicks = Clicks()
    return show("a", "b", False, replaces, on_click=clicks), weakref.ref(clicks)


def waiting_processes(parent=None):
    return [child for child in psutil.Process(parent).children() if child.name() == "notify-send"]


def test_each_route_shows_markup_as_text(desktop):
    assert notify("--help <b>", "<a href='x'>&\\074\x1b[2J", urgent=True) == 41
    assert vars(desktop.shown[0]) == {
        "summary": "--help \u2039b\u203a",
        "body": "&lt;a href='x'&gt;&amp;\\074",
        "replaces": 0,
        "urgency": 2,
    }


def test_a_server_without_markup_gets_the_text_as_it_is(desktop):
    desktop.capabilities = ["body"]
    notify("a", "make && make install > log", urgent=False)
    assert desktop.shown[0].body == "make && make install > log"


def test_the_body_is_escaped_for_a_server_that_does_not_say_what_it_reads(desktop):
    desktop.refused = {"GetCapabilities"}
    assert show_clickable()[0] == 41
    notify("a", "<b>", urgent=False)
    assert [shown.body for shown in desktop.shown] == ["b", "&lt;b&gt;"]


def test_a_click_calls_only_its_own_callback(desktop):
    clicks = [Clicks(), Clicks()]
    numbers = [notify("a", "b", False, on_click=callback) for callback in clicks]
    assert desktop.actions == {number: ["default", "Open"] for number in numbers}
    desktop.click(numbers[1])
    eventually(lambda: clicks[1].count)
    assert ([callback.count for callback in clicks], len(desktop.shown)) == ([0, 1], 2)


@on_dbus
def test_a_click_right_behind_the_reply_is_heard_and_its_callback_may_notify(desktop):
    desktop.clicks_at_once, answers = True, []
    notify("a", "b", False, on_click=lambda: answers.append(show("c", "d", False)))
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
    first, second = (notify("a", "b", False, on_click=on_click) for _ in range(2))
    withdraw(first)
    assert list(desktop.actions) == [second]


def test_another_programs_notification_is_not_withdrawn(desktop):
    desktop.actions[7] = []
    withdraw(7)
    assert 7 in desktop.actions


@on_dbus
def test_a_restarted_servers_ids_are_not_taken_for_ours(desktop):
    stale, fresh = Clicks(), Clicks()
    number = [notify("a", "b", False, on_click=stale) for _ in range(2)][-1]
    desktop.stop_server()
    desktop.start_server()
    ours = eventually(lambda: notify("a", "b", False, on_click=fresh))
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
    assert eventually(lambda: callback() is None and not waiting_processes())


def test_only_the_newest_callbacks_are_kept(desktop, route):
    kept = IDS_KEPT if route == "D-Bus" else 8
    callbacks = [show_clickable()[1] for _ in range(kept + 3)]
    assert eventually(lambda: [callback() is None for callback in callbacks] == [True] * 3 + [False] * kept)
    assert len(waiting_processes()) <= 8
    assert len(desktop.actions) == kept + 3


@on_dbus
def test_one_connection_serves_until_the_bus_goes_away(box, route):
    def resources():
        return psutil.Process().num_fds(), threading.active_count()

    first = None
    for _ in range(5):
        with Desktop(box.root / "run") as desktop:
            eventually(lambda: desktop_output.route() == "D-Bus")
            assert [show_clickable()[0] for _ in range(3)] == [41, 42, 43]
            assert len(desktop.senders) == 1
            first = first or resources()
            assert eventually(lambda first=first: all(map(int.__le__, resources(), first)))


@pytest.mark.parametrize("replaces", [0, 41])
def test_a_bus_with_no_server_is_no_route_and_shows_nothing(desktop, replaces):
    desktop.stop_server()
    assert desktop_output.route() is None
    assert show_clickable(replaces)[0] is None


def test_a_notification_that_is_not_confirmed_is_not_sent_again(desktop):
    desktop.ignored = {"Notify"}
    assert show_clickable()[0] is None
    assert (len(desktop.shown), waiting_processes()) == (1, [])


def test_a_refused_notification_is_reported_as_not_shown(desktop):
    desktop.refused = {"Notify"}
    assert (show_clickable()[0], waiting_processes()) == (None, [])


def test_with_no_desktop_at_all_nothing_is_raised(box, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={box.root}/gone")
    assert (desktop_output.route(), show("a", "b", urgent=False), notify("a", "b", urgent=False)) == (None, None, 0)
    withdraw(41)


def test_a_bus_that_never_answers_holds_up_neither_a_call_nor_the_exit(box):
    script = "from seance.outputs.desktop import *; print(route(), show('a', 'b', False, on_click=print))"
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(box.root / "run/bus"))
        bus.listen()
        caller = box.spawn([sys.executable, "-c", script])
        assert (caller.wait(), caller.out, caller.err) == (0, ["None None\n"], [])


@on_dbus
def test_a_new_bus_is_used_though_the_hung_one_never_let_go(box, route):
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(str(box.root / "run/bus"))
        hung.listen()
        assert desktop_output.route() is None
        (box.root / "run/bus").unlink()
        with Desktop(box.root / "run"):
            assert eventually(lambda: desktop_output.route() == "D-Bus")


@on_notify_send
def test_no_notify_send_outlives_its_caller(box, desktop):
    script = "import sys; sys.modules['pydbus'] = None; from seance.outputs.desktop import *;"
    script += "print(show('a', 'b', False, on_click=print), flush=True); input()"
    caller = box.spawn([sys.executable, "-c", script])
    caller.wait_for("41")
    (waiting,) = waiting_processes(caller.pid)
    print(file=caller.process.stdin, flush=True)
    assert caller.wait() == 0
    assert is_gone(waiting)


@on_notify_send
@pytest.mark.parametrize(("tool", "body"), [("dbus-send", "<"), ("busctl", "<"), ("true", "&lt;")])
def test_notify_send_is_withdrawn_with_either_bus_tool_or_none(box, desktop, monkeypatch, tool, body):
    for program in ("notify-send", tool):
        (box.bin / program).symlink_to(shutil.which(program) or pytest.skip(f"needs {program}"))
    monkeypatch.setenv("PATH", str(box.bin))
    desktop.capabilities = ["actions", "body"]
    number = notify("a", "<", False, on_click=Clicks())
    (waiting,) = waiting_processes()
    eventually(lambda: waiting.status() == psutil.STATUS_SLEEPING)
    withdraw(number)
    assert (desktop.actions, desktop.shown[0].body) == ({}, body)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("SHOW; echo 4", 4),
        ("SHOW", 0),
        ("SHOW; echo 4; exit 1", 4),
        ("SHOW; exit 1", None),
        ('[[ $1 == --print-id ]] && { echo "Unbekannte Option $1" >&2; exit 1; }; SHOW', 0),
    ],
)
def test_any_notify_send_shows_it_exactly_once(stand_in, script, expected):
    calls = stand_in(script)
    assert show("a", "<b>", False, on_click=Clicks()) == expected
    assert [call.rpartition(" -- ")[2] for call in calls()] == ["a &lt;b&gt;"]
