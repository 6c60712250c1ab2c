"""What the clients draw, in their true shapes."""

import textwrap


def boxed(rows, title="", width=60):
    return [
        "╭" + title.center(width - 2, "─") + "╮",
        *(f"│ {row:<{width - 3}}│" for row in rows),
        "╰" + "─" * (width - 2) + "╯",
    ]


def codebuff_form(question, width=60, choices=("memory", "disk")):
    rows = [
        "Close ✕".rjust(width - 4),
        "",
        *textwrap.wrap(f"▼ {question}", width - 4),
        *(f"   ○ {choice}" for choice in (*choices, "Custom")),
        "",
        "╭──────────╮",
        "│  Submit  │    ↑↓ navigate • Enter select",
        "╰──────────╯",
    ]
    return "\n".join(["  One question.", *boxed(rows, " Some questions for you ", width)])


def codebuff_at_work(reply="  Thinking."):
    return "\n".join(
        [reply, " working...      14s  ■ Esc", *boxed(["", " ▍Enter a coding task or / for commands", ""])]
    )


CODEX_APPROVAL = """\
  Would you like to run the following command?
  $ make deploy
\u203a 1. Yes, proceed (y)
  2. No, and tell Codex what to do differently (esc)

  Press enter to confirm or esc to cancel
"""
CODEX_AT_WORK = """\
• Working (7s • esc to interrupt)
\u203a Ask Codex to do anything
  ? for shortcuts
"""

_RULE, _DASHES, _POINTER = "─" * 60, "╌" * 60, "\u276f"


def claude_prompt(text=""):
    return "\n".join(["\u276f Do the chore", _RULE, f"\u276f {text}", _RULE, "  manual mode on"])


def claude_approval(command, title="Do you want to proceed?", heading="Bash command", choices=None):
    first, *rest = choices or ("Yes", "Yes, and don't ask again for: touch *", "Yes, and switch to auto mode", "No")
    menu = [f" \u276f 1. {first}", *(f"   {number}. {choice}" for number, choice in enumerate(rest, 2))]
    rows = [f" │ {row}" if "\n" in command else f" {row}" for row in command.splitlines()]
    return "\n".join(
        [_RULE, f" {heading}", _DASHES, *rows, _DASHES, "", f" {title}", *menu, "", " tab to amend · esc to cancel"]
    )


def claude_question(question, labels, field=None):
    """`field` is what has been typed into the last choice, which is then highlighted."""
    choices, highlighted = [*labels, field or "Type something else"], len(labels) if field else 0
    menu = [f"  {_POINTER if index == highlighted else ' '} {index + 1}. {one}" for index, one in enumerate(choices)]
    return "\n".join(
        [_RULE, "  Ask · Chore", "", f"  {question}", *menu, "", "  ↑/↓ to navigate · enter to select · esc to cancel"]
    )
