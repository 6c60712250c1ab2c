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


GEMINI_FORM = "│ Allow execution of [Shell]? │\n│ ● 1. Allow once │\n│   2. No, suggest changes (esc) │\n╰──╯"
QWEN_FORM = " \u203a 1. Yes, allow once\n   4. No, suggest changes (esc)\n ⠏ Waiting for user confirmation..."
COPILOT_FORM = "│ \u276f 1. Yes │\n│   2. No │\n│ ↑↓ to navigate · Enter to select · Esc to cancel │\n╰──╯"
INPUT_BOX = "\n────\n>   Type your message or @path/to/file\n────"


@pytest.mark.parametrize(
    ("client", "screen", "seen"),
    [
        ("gemini", Screen("", "✋  Action Required (shop)"), Seen(waits=True)),
        ("gemini", Screen("", "✦  Working… (shop)"), Seen(is_busy=True)),
        ("gemini", Screen(GEMINI_FORM, "Gemini - shop"), Seen(waits=True)),
        ("gemini", Screen(f"⠙ Thinking... (esc to cancel, 6s){INPUT_BOX}"), Seen(is_busy=True)),
        ("gemini", Screen(f"✦ It shows (esc to cancel, 6s).\n{GEMINI_FORM}{INPUT_BOX}", "◇  Ready (shop)"), Seen()),
        ("qwen", Screen("", "✳︎ Qwen - shop"), Seen(waits=True)),
        ("qwen", Screen(QWEN_FORM), Seen(waits=True)),
        ("qwen", Screen(f".. Herding cats... (1s · ↓ 32 tokens · esc to cancel){INPUT_BOX}"), Seen(is_busy=True)),
        ("copilot", Screen(COPILOT_FORM), Seen(waits=True)),
        ("copilot", Screen(COPILOT_FORM + INPUT_BOX), Seen()),
        ("copilot", Screen(""), Seen()),
    ],
)
def test_approvals_and_work_in_gemini_qwen_and_copilot(client, screen, seen):
    assert get_client(client).read_screen(screen) == seen


@pytest.mark.parametrize(
    "form",
    [
        "Requesting permission for:\n   npm install\nDo you want to proceed?\n> 1. Yes\n  2. No\n  tab Amend",
        "Allow creation of this file?\n  1. Yes, allow creation\n> 2. No, deny creation\nesc to cancel",
    ],
)
def test_antigravitys_request_is_seen_unless_the_prompt_stands_below_it(form):
    screens = (f"> Add the export\n{form}", f"{form}\n────\n>\n────\nesc to cancel")
    assert [get_client("antigravity").read_screen(Screen(text)).waits for text in screens] == [True, False]
