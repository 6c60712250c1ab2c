"""A dialog that holds up a launch needs the user, and is looked for only a few times."""

import pytest

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.screens import open_dialog
from seance.events import Ending, Screen, Seen
from seance.sessions.followed import FollowedSession, Owner
from seance.settings import AgentSettings
from tests.support.sandbox import eventually

LAUNCH = 1000.0
HOOKS = "  Hooks need review\n\n\u203a 1. Review hooks\n  2. Trust all and continue\n\n  enter confirm · esc skip\n"
DIALOGS = {
    "codex": HOOKS,
    "claude-code": " Trust this folder?\n \u276f No, exit\n   Yes, I trust this folder\n enter to confirm",
    "gemini": "╭──╮\n│ Do you trust the files in this folder? │\n│ ● 1. Trust │\n│   2. Don't trust │\n│ │\n╰──╯",
    "pi": " Trust project folder?\n → Trust\n   Do not trust\n ↑↓ navigate  enter select  escape/ctrl+c cancel\n────",
}


def launched(client="codex"):
    return FollowedSession(get_client(client), Log(client, "", ""), AgentSettings(), Owner(LAUNCH))


def looks_until_it_stops(session):
    looks = []
    while (due := session.look_due) is not None:
        looks.append(due)
        session.see(Seen(), due)
        assert len(looks) < 10
    return looks


@pytest.mark.parametrize("client", DIALOGS)
def test_a_dialog_is_seen_unless_a_prompt_stands_below_it(client):
    titles = get_client(client).opening_dialogs
    assert open_dialog(Screen(DIALOGS[client]), titles) in titles
    assert not open_dialog(Screen(f"{DIALOGS[client]}\n> Type here"), titles)


def test_the_looks_come_to_an_end_and_begin_again_after_each_dialog():
    assert looks_until_it_stops(launched("codebuff")) == []
    assert looks_until_it_stops(launched())[-1] < LAUNCH + 60
    session = launched()
    session.see(Seen(dialog="Hooks need review"), LAUNCH + 600)
    assert (session.status.state, session.status.request) == ("Needs input", "Hooks need review")
    assert len(looks_until_it_stops(session)) > 1
    assert (session.status.state, session.tracker.ending) == ("Idle", None)


def test_to_exit_at_a_dialog_is_no_death():
    session = launched()
    session.see(Seen(dialog="Trust this folder?"), LAUNCH + 1)
    session.end(Ending.DIED, LAUNCH + 2)
    assert (session.status.state, session.tracker.ending) == ("Idle", None)


def test_status_sees_it_in_a_real_pane(box, tmux):
    (screen := box.root / "screen").write_text(HOOKS)
    program = box.script("codex", f"cat {screen}; read line")
    tmux.split(tmux.new_session(), f"cd {box.project}; HOME={box.home} exec {program}")
    eventually(
        lambda: [(row["state"], row["message"]) for row in box.json("status")] == [("Needs input", "Hooks need review")]
    )


def test_the_services_first_answer_has_it(box, tmux):
    box.serve_patiently()
    (screen := box.root / "screen").write_text(HOOKS)
    program = box.script("codex", f"sleep 0.6; cat {screen}; read line")  # No look is due in the first half second.
    pane = tmux.split(tmux.new_session(), f"cd {box.project}; HOME={box.home} exec {program}")
    eventually(lambda: "Hooks" in pane.read_screen().text)
    assert [row["state"] for row in box.json("status")] == ["Needs input"]
