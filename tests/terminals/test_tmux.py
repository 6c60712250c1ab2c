"""A tmux pane, against a real tmux with real clients."""

import os
import signal
import time

import pytest

from seance.terminals.tmux import TmuxPane
from tests.support.sandbox import eventually

INSIDE = {"TMUX": "/tmp/a,b/default,41,0", "TMUX_PANE": "%3"}
FOCUS_IN, FOCUS_OUT = "\x1b[I", "\x1b[O"
YELLOW_BACKGROUND = "\x1b[43m"


def notice(tmux, pane):
    return tmux.show(pane, "#{@seance-monitor}")


def is_flagged(tmux, pane):
    return "bg=yellow" in tmux.show(pane, "#{E:window-status-style}#{E:window-status-format}")


def window_options(tmux, pane):
    return tmux.run("show-options", "-w", "-t", pane.name)


def assert_every_call_fails(pane):
    assert pane.read_screen() is None
    assert not pane.notify("shop", "Done")
    assert not pane.focus()
    assert not pane.is_focused()
    pane.withdraw()


def test_a_process_in_a_pane_names_that_pane(box, tmux):
    dump = box.root / "environment"
    pane = tmux.split(tmux.new_session(), f"env -0 >{dump}.new; mv {dump}.new {dump}; cat")
    eventually(dump.exists)
    variables = dict(entry.split("=", 1) for entry in dump.read_text().split("\0") if entry)
    assert TmuxPane.from_variables(variables) == pane


def test_a_socket_path_may_hold_commas():
    assert TmuxPane.from_variables(INSIDE) == TmuxPane("/tmp/a,b/default", "%3")


@pytest.mark.parametrize(
    "change",
    [{"TMUX": ""}, {"TMUX_PANE": ""}, {"TMUX_PANE": "%3;"}, {"TERM_PROGRAM": "vscode", "TERM": "xterm-256color"}],
)
def test_other_environments_name_no_pane(change):
    assert TmuxPane.from_variables(INSIDE | change) is None


def test_the_screen_and_title_are_those_of_the_pane(tmux):
    pane = tmux.split(tmux.new_session("echo other; cat"), r"printf '\033]2;Action Required\007Run café?\n'; cat")
    screen = eventually(lambda: (screen := pane.read_screen()).text.strip() and screen)
    assert (screen.text.strip(), screen.title) == ("Run café?", "Action Required")


def test_a_notice_reaches_the_clients_of_every_session(tmux):
    pane = tmux.new_session()
    clients = [tmux.attach(pane), tmux.attach(tmux.new_session())]
    assert pane.notify("shop", "Run the tests?")
    for client in clients:
        client.wait_for("shop: Run the tests?")


def test_an_announcement_is_shown_as_it_is_and_leaves_no_flag(tmux):
    client = tmux.attach(pane := tmux.new_session())
    pane.announce("91% of #S")
    client.wait_for("91% of #S")
    assert not is_flagged(tmux, pane)


def test_a_notice_colours_its_window_in_the_status_line(tmux):
    first = tmux.new_session()
    pane = tmux.new_window(first)
    assert pane.notify("shop", "")
    assert (notice(tmux, pane), is_flagged(tmux, pane), is_flagged(tmux, first)) == ("shop", True, False)
    tmux.attach(first).wait_for(YELLOW_BACKGROUND)


@pytest.mark.parametrize(
    "text",
    [
        "#(touch ran)",
        "#{pane_id} #S #12",
        "100% of %Y %%",
        "a ; kill-server",
        "end;",
        r"end\;",
        ";",
        "-p",
        "0",
        "日本語",
        "it's '; kill-server; '",
        '"$HOME" ~ \\n {a} %if #x \\',
    ],
)
def test_a_notice_stays_text(box, tmux, text):
    pane = tmux.new_session()
    client = tmux.attach(pane)
    assert pane.notify(text, "")
    assert (notice(tmux, pane), is_flagged(tmux, pane)) == (text, True)
    eventually(lambda: f"message: {text}\n" in tmux.run("show-messages") + "\n")
    client.wait_for(text)
    assert not (box.project / "ran").exists()


def test_a_notice_is_in_no_arguments_and_needs_no_client_option(box, tmux):
    """tmux 3.2 refuses `display-message -c`, and with it the whole call."""
    pane, calls = tmux.new_session(), box.root / "calls"
    clients = [tmux.attach(pane), tmux.attach(tmux.new_session())]
    refusal = '[[ $* == *display-message*" -c "* ]] && exit 1'
    old = box.script("old", f'echo "$*" >>{calls}; {refusal}; exec {pane.program} "$@"')
    assert TmuxPane(tmux.socket, pane.name, str(old)).notify("shop", "Send the letter?")
    for client in clients:
        client.wait_for("shop: Send the letter?")
    assert is_flagged(tmux, pane)
    assert "letter" not in calls.read_text()


def test_a_notice_cannot_style_the_status_line(tmux):
    pane = tmux.new_session()
    tmux.run("set-option", "-g", "status-right", "#{@seance-monitor}")
    assert pane.notify("a#[bg=red]b\x1b[31m", "")
    tmux.attach(pane).wait_for("a# [bg=red]b")


@pytest.mark.parametrize("style", [None, "", "fg=red,bold", "fg=#ff0000 bg=blue", "#{?#{==:#W,$x},fg=red,fg=blue}"])
def test_withdrawing_restores_the_window(tmux, style):
    pane = tmux.new_session()
    if style is not None:
        tmux.run("set-option", "-w", "-t", pane.name, "window-status-style", style)
    before = window_options(tmux, pane)
    assert pane.notify("shop", "First")
    assert pane.notify("shop", "Second")
    assert is_flagged(tmux, pane)
    pane.withdraw()
    assert (notice(tmux, pane), window_options(tmux, pane)) == ("", before)


def test_withdrawing_nothing_changes_nothing(tmux):
    pane = tmux.new_session()
    tmux.run("set-option", "-w", "-t", pane.name, "window-status-style", "fg=red")
    pane.withdraw()
    assert window_options(tmux, pane) == "window-status-style fg=red"


def test_a_window_is_flagged_until_its_last_notice_goes(tmux):
    first = tmux.new_session()
    second = tmux.split(first)
    assert first.notify("shop", "Done")
    assert second.notify("api", "Done")
    first.withdraw()
    assert is_flagged(tmux, first)
    second.withdraw()
    assert not is_flagged(tmux, first)


def test_a_closed_pane_takes_its_flag_with_it(tmux):
    first = tmux.new_session()
    second = tmux.split(first)
    assert second.notify("shop", "Done")
    tmux.run("kill-pane", "-t", second.name)
    second.withdraw()
    assert not is_flagged(tmux, first)


def test_focus_crosses_sessions_windows_and_panes(tmux):
    here = tmux.new_session()
    there = tmux.split(tmux.new_window(tmux.new_session()))
    client = tmux.attach(here)
    assert (here.is_focused(), there.is_focused()) == (True, False)
    assert there.focus().obstacle == ""
    assert tmux.pane_shown_on(client) == there.name
    assert (here.is_focused(), there.is_focused()) == (False, True)


def test_focus_moves_only_the_client_that_was_used_last(tmux):
    first, second, target = (tmux.new_session() for _ in range(3))
    used, unused = tmux.attach(first), tmux.attach(second)
    attached = int(time.time())
    eventually(lambda: time.time() > attached + 1)  # tmux reports activity in whole seconds.
    used.type("hello")
    used.wait_for("hello")
    assert target.focus()
    assert (tmux.pane_shown_on(used), tmux.pane_shown_on(unused)) == (target.name, second.name)


def test_with_no_client_a_pane_is_selected_but_not_looked_at(tmux):
    pane = tmux.new_window(tmux.new_session())
    assert pane.focus().obstacle.endswith(f"attach -t {pane.name}")
    assert tmux.show(pane, "#{window_active}") == "1"
    assert not pane.is_focused()


def test_a_terminal_that_lost_the_focus_is_not_looked_at(tmux):
    pane = tmux.new_session()
    tmux.run("set-option", "-s", "focus-events", "on")
    client = tmux.attach(pane)
    client.type(FOCUS_OUT)
    eventually(lambda: not pane.is_focused())
    client.type(FOCUS_IN)
    eventually(pane.is_focused)


@pytest.mark.parametrize(("focus_events", "is_looking"), [("on", True), ("off", False)])
def test_an_untouched_client_is_looked_at_only_if_it_reports_focus(tmux, monkeypatch, focus_events, is_looking):
    pane = tmux.new_session()
    tmux.run("set-option", "-s", "focus-events", focus_events)
    tmux.attach(pane)
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert pane.is_focused() == is_looking


def test_a_closed_pane_fails_and_leaves_the_others_alone(tmux):
    pane = tmux.new_session()
    tmux.attach(pane)
    assert_every_call_fails(TmuxPane(tmux.socket, "%99"))
    assert (notice(tmux, pane), window_options(tmux, pane)) == ("", "")


def test_a_missing_server_or_program_fails(box, tmux):
    assert_every_call_fails(TmuxPane(tmux.socket, "%0"))
    assert not os.path.exists(tmux.socket)
    assert_every_call_fails(TmuxPane(tmux.socket, "%0", str(box.bin / "absent")))


def test_a_hung_server_fails(tmux, monkeypatch):
    monkeypatch.setattr("seance.terminals.tmux._TIMEOUT", 0.1)
    pane = tmux.new_session()
    server = int(tmux.show(pane, "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        assert_every_call_fails(pane)
    finally:
        os.kill(server, signal.SIGCONT)
