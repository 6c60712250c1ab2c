"""A card shows the call that the pane asks about, whole where it can, and says so where it cannot."""

from seance.agents.dialogs import Dialog, Subject
from seance.answering.logged_turn import LoggedTurn
from seance.answering.showing import BODY_BYTES, Shown, shown
from seance.events import RUN_COMMAND, STR_REPLACE, Step
from tests.support.records import secret

PANE = "─" * 40


def command_card(rows, *commands, is_cut=False):
    calls = tuple((Step(f"call-{number}", RUN_COMMAND, command=one),) for number, one in enumerate(commands, 1))
    return shown(Dialog(Subject.CALL, rows=rows, is_cut=is_cut), LoggedTurn(open_calls=calls), PANE)


def edit_card(name, rows, *edits, is_cut=False):
    calls = tuple((Step(new, STR_REPLACE, path=f"/shop/{name}", old=old, new=new),) for old, new in edits)
    return shown(Dialog(Subject.EDIT, f"Edit {name}?", rows, is_cut=is_cut), LoggedTurn(open_calls=calls), PANE)


def test_the_log_mends_the_panes_wrapping():
    assert command_card(("touch some/lo", "ng name"), "ls", "touch some/long name") == Shown(
        "touch some/long name", call="call-2"
    )


def test_another_open_command_never_stands_in_for_the_one_that_is_asked():
    assert command_card(("rm -r / tmp",), "rm -r /tmp") == Shown("rm -r / tmp")
    assert command_card(("rm -r /",), "rm -r /tmp") == Shown("rm -r /")
    assert command_card(("ls; rm -r src",), "ls") == Shown("ls; rm -r src")
    assert command_card(("ls", "rm -r src"), "ls").body == "ls\nrm -r src"
    assert command_card(("rm -r /", "tmp"), "rm -r /tmp", "rm -r / tmp") == Shown("rm -r /\ntmp")


def test_a_cut_command_is_made_whole_only_if_one_call_fits():
    assert command_card(("b", "c"), "a\nb\nc", "d", is_cut=True) == Shown("a\nb\nc", call="call-1")
    assert command_card(("b", "c"), "a\nb\nc", "b\nc", is_cut=True) == Shown("b\nc", is_cut=True)
    huge = command_card(("echo",), "echo " * BODY_BYTES, is_cut=True)
    assert (huge.is_cut, len(huge.body.encode())) == (True, BODY_BYTES)


def test_a_secret_that_the_pane_wraps_is_masked_whole():
    line = f"curl -u ghp_{secret()}"
    assert command_card((line[:40], f"{line[40:]} example.org")).body == "curl -u [masked] example.org"


def test_an_edit_is_the_panes_diff_unless_that_is_cut():
    rows = ("1 def add(a, b):", "2 -  a - b", "2 +  a + b")
    assert edit_card("calc.py", rows, ("-", "+")).body == " def add(a, b):\n-  a - b\n+  a + b"
    assert edit_card("calc.py", rows[:1], ("old", "new"), is_cut=True) == Shown(
        "/shop/calc.py\n-old\n+new", is_diff=True, call="new"
    )
    assert edit_card("calc.py", rows[:1], ("old", "new"), ("older", "newer"), is_cut=True).is_cut


def test_no_line_of_a_secrets_file_is_shown():
    for is_cut in (False, True):
        assert "hunter" not in edit_card(".env", ("1 +PET=hunter",), ("", "PET=hunter"), is_cut=is_cut).body
