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
