"""A client's form is recognised on the screen, and its words in a reply are not."""

import textwrap

import pytest

from seance.agents import get_client
from seance.events import Screen, Seen
from tests.support.screens import CODEX_APPROVAL, CODEX_AT_WORK, codebuff_at_work, codebuff_form

LONG = "Which store should the cache use, given that the service restarts every night at two?"
FORM = codebuff_form("Which store?")


def rows(text, start=None, stop=None):
    return "\n".join(text.split("\n")[start:stop])


@pytest.mark.parametrize(
    ("screen", "question"),
    [
        (FORM, "Which store?"),
        (FORM + "\n\n\n", "Which store?"),
        (codebuff_form(f"2. {LONG}"), LONG),
        (FORM.replace("▼", "▶"), "Which store?"),
        (rows(FORM, stop=7), "Which store?"),  # A low pane cuts the form's bottom off.
        (rows(FORM, start=3), "Which store?"),
        (rows(FORM, start=6), ""),
        (codebuff_at_work(), None),
        (codebuff_at_work("  Some questions for you: ▼ Which? Submit ↑↓ navigate • Enter select"), None),
        (codebuff_at_work(textwrap.indent(FORM, "  ")), None),
        (codebuff_at_work(rows(FORM, stop=7)), None),
        (f"{FORM}\n working...\n \u276f ▍Enter a coding task", None),
        ("", None),
    ],
)
def test_codebuffs_question(screen, question):
    assert get_client("codebuff").read_screen(Screen(screen)) == Seen(question is not None, question)


@pytest.mark.parametrize(
    ("screen", "waits"),
    [
        (Screen(CODEX_APPROVAL), True),
        (Screen("", "[ . ] Action Required | Chores | shop"), True),
        (Screen(CODEX_AT_WORK, "⠴ Explain Action Required | shop"), False),
        (Screen(CODEX_APPROVAL + CODEX_AT_WORK), False),
    ],
)
def test_codexs_approval(screen, waits):
    assert get_client("codex").read_screen(screen).waits is waits


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("✻ 429 rate limit reached · retrying in 8s · attempt 5/10", "retrying: 429 rate limit reached"),
        ("● The client was retrying in 8s, at attempt 5/10.", ""),
    ],
)
def test_claude_codes_retries(line, note):
    assert get_client("claude-code").read_screen(Screen(f"{line}\n────\n\u276f\n────\n  esc to interrupt")).note == note
