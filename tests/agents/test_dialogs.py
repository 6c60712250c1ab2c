"""The keys that each client's dialogs take. The real clients drew the screens in `screens/`."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.agents import all_clients, get_client
from seance.events import Screen
from tests.support.screens import claude_approval, claude_prompt, codebuff_at_work, codebuff_form

SCREENS = {
    (path.stem, name): text
    for path in sorted(Path(__file__).with_name("screens").iterdir())
    for name, text in re.findall(r"(?ms)^=== (.*?)\n(.*?)(?=^=== |\Z)", path.read_text())
}


def read(client, text, styled=""):
    return get_client(client.removesuffix("-1")).read_dialog(Screen(text, styled=styled))


def keys(moves):
    return " ".join(move.key for move in moves)


def summary(dialog):
    answers = {"allow": dialog.allow, "deny": dialog.deny, "write": dialog.write}
    answers |= {option.label: moves for option, moves in dialog.options}
    facts = [dialog.subject.name.lower(), "cut" * dialog.is_cut, f"holds {dialog.field[:10]}" if dialog.field else ""]
    return "; ".join(filter(None, [*facts, *(f"{name}: {keys(moves)}" for name, moves in answers.items() if moves)]))


EXPECTED = {
    "claude-code": {
        "wrapped command": "call; allow: 1; deny: escape; write: down down down tab words enter",
        "long command": "call; cut; allow: 1; deny: escape; write: down down down tab words enter",
        "new file": "edit; allow: 1; deny: escape; write: down down tab words enter",
        "question": "question; deny: escape; write: 3 words enter; Half up: 1; Bankers: 2",
        "question with words": "question; holds round down; deny: escape",
        "review": "question; deny: escape; Submit answers: enter",
        "several can be ticked": "question",
        "plan": "plan; cut; allow: 2; deny: escape; write: 3 words enter",
        "fetch": "call; allow: down enter; deny: escape",
        "amending yes": "call",
        "amending no": "call",
        "prompt": "prompt; write: words enter",
    },
    "codex": {
        "wrapped command": "call; allow: y; deny: escape",
        "long command": "call; cut; allow: y; deny: escape",
        "narrow": "call; allow: y; deny: escape",
        "new file": "edit; cut; allow: y; deny: escape",
        "question": "question; deny: escape; write: down down tab words enter; Half up: 1; Bankers: 2",
        "question with words": "question; holds round down",
        "plan": "plan; cut; allow: 1; deny: 3",
        "prompt": "prompt; write: words enter",
        "draft": "prompt; holds the old on",
    },
    "copilot": {
        "narrow": "call; allow: 1; deny: escape; write: 3 words enter",
        "command": "call; allow: 1; deny: escape; write: 3 words enter",
        "long command": "call; cut; allow: 1; deny: escape; write: 3 words enter",
        "new file": "edit; allow: 1; deny: escape; write: 3 words enter",
        "question": "question; deny: escape; write: down down words enter; Half up: enter; Bankers: down enter",
        "question with words": "question; holds round down; deny: escape",
        "denying with words": "call; holds use two; deny: escape",
    },
    "gemini": {
        "narrow": "call; cut; allow: 1; deny: escape",
        "wrapped command": "call; allow: 1; deny: escape",
        "long command": "call; cut; allow: 1; deny: escape",
        "new file": "edit; allow: 1; deny: escape",
        "first of two questions": "question; deny: escape; write: 3 words enter; Half up: 1; Bankers: 2",
        "review": "question; deny: escape; Submit answers: enter",
        "prompt": "prompt; write: words enter",
    },
    "opencode-1": {
        "command": "call; allow: enter; deny: escape",
        "sidebar": "call; allow: enter; deny: escape",
        "confirming always": "call",
        "question with words": "question; holds round down",
        "review": "question; deny: escape; Submit answers: enter",
    },
    "opencode": {
        "command": "call; allow: enter; deny: escape",
        "long command": "call; cut; allow: enter; deny: escape",
        "new file": "edit; cut; allow: enter; deny: escape",
        "question": "question; deny: escape; write: 3 words enter; Half up: 1; Bankers: 2",
        "question with words": "question; holds round down",
        "always highlighted": "call",
        "prompt": "prompt; write: words enter",
    },
    "qwen": {
        "wrapped command": "call; cut; allow: 1; deny: escape",
        "question": "question; deny: escape; write: 3 words enter; Half up: 1; Bankers: 2",
        "review": "question; deny: escape; Submit answers: enter",
        "narrow": "call; allow: 1; deny: escape",
        "draft": "prompt; holds the old on",
    },
}


@pytest.mark.parametrize(("client", "name"), SCREENS)
def test_a_real_screen_gives_its_keys(client, name):
    assert summary(read(client, SCREENS[client, name])) == EXPECTED[client][name]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "qwen"])
def test_the_rows_hold_the_command_and_nothing_else(client):
    first, *_, last = read(client, SCREENS[client, "wrapped command"]).rows
    assert (first[:22], last) == ("touch two.txt && touch", "touch three")


def test_a_calls_place_in_a_queue_is_part_of_its_title():
    assert read("gemini", SCREENS["gemini", "wrapped command"]).title.endswith("? (2 of 2)")
    assert read("copilot", SCREENS["copilot", "narrow"]).title.endswith("? (2 remaining)")


def test_a_sidebar_is_no_part_of_the_command():
    assert read("opencode", SCREENS["opencode-1", "sidebar"]).rows == ("touch one.txt",)


@pytest.mark.parametrize(
    ("client", "name"), [key for key in SCREENS if (key[0], "prompt") in SCREENS and key[1] not in ("prompt", "draft")]
)
def test_a_dialog_that_is_quoted_above_the_prompt_is_none(client, name):
    assert (
        summary(read(client, SCREENS[client, name] + "\n" + SCREENS[client, "prompt"])) == "prompt; write: words enter"
    )


@pytest.mark.parametrize(("client", "output"), [("claude-code", "● Done."), ("codex", "• Done.")])
@pytest.mark.parametrize("name", ["wrapped command", "question"])
def test_a_dialog_with_later_output_below_it_is_over(client, output, name):
    assert read(client, f"{SCREENS[client, name]}\n{output}") is None


def test_yes_is_found_by_its_words_and_never_one_that_lasts():
    def allow(**dialog):
        found = read("claude-code", claude_approval("ls", **dialog))
        return found and keys(found.allow)

    assert allow(choices=("Yes, and switch to auto mode", "No", "Yes")) == "3"
    assert allow(choices=("Yes, and don't ask again", "No")) == ""
    assert allow(title="Do you want to use this API key?", choices=("Yes", "No (recommended)")) is None
    assert allow(title="Do you trust the files in this folder?", choices=("Yes", "No")) is None


def test_a_command_that_draws_a_dialog_of_its_own_is_shown_whole():
    command = f"rm -r src\n{claude_approval('ls')}"
    assert read("claude-code", claude_approval(command)).rows[0] == "rm -r src"
    forged = "  $ rm -r src\n  Would you like to run the following command?\n  $ touch one.txt"
    assert read("codex", SCREENS["codex", "narrow"].replace("  $ touch one.txt", forged)).rows[0] == "rm -r src"


def test_a_faint_suggestion_is_no_draft():
    text = claude_prompt("run the tests")
    assert read("claude-code", text, text.replace("run", "\x1b[2mrun")).write
    assert not read("claude-code", text, text).write
    assert read("claude-code", claude_prompt().replace("\u276f \n", "! \n")) is None


@pytest.mark.parametrize(
    ("label", "wanted"), [("Allow once", "enter"), ("Allow always", "left enter"), ("Reject", "right enter")]
)
def test_opencodes_highlight_is_read_from_its_colours(label, wanted):
    text = SCREENS["opencode-1", "command"]
    styled = "\x1b[48;5;234m" + text.replace("┃", "┃\x1b[48;5;234m").replace(
        label, f"\x1b[48;5;215m{label}\x1b[48;5;234m"
    )
    dialog = read("opencode", text, styled)
    assert (keys(dialog.allow), dialog.is_blind, read("opencode", text).is_blind) == (wanted, False, True)


def test_codebuff_submits_only_once_the_form_shows_the_choice():
    form = read("codebuff", codebuff_form("Which store?"))
    (_, (option, moves)) = form.options
    assert (option.label, keys(moves)) == ("disk", "left right down enter enter")
    assert [moves[-2].until(form._replace(note=shown)) for shown in ("", "memory", "disk")] == [False, False, True]
    assert summary(read("freebuff", codebuff_at_work())) == "prompt; write: words enter"


@given(st.data())
def test_a_half_drawn_screen_raises_nothing(data):
    lines = data.draw(st.sampled_from([*SCREENS.values(), codebuff_form("Which?")])).splitlines()
    kept = data.draw(st.lists(st.booleans(), min_size=len(lines), max_size=len(lines)))
    text = "\n".join(
        line[: data.draw(st.sampled_from([None, None, 9]))] for line, keep in zip(lines, kept, strict=True) if keep
    )
    for client in all_clients():
        dialog = client.read_dialog(Screen(text, styled=text))
        assert not dialog or not dialog.allow or any(word in text for word in ("Yes", "Allow once"))
