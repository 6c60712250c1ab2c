"""OpenCode's dialogs and its prompt, in both versions."""

import re
from collections import Counter
from itertools import takewhile
from unicodedata import east_asian_width

from seance.agents.dialogs import (
    ESCAPE,
    Dialog,
    Menu,
    Move,
    Subject,
    after_last,
    highlights,
    joined,
    lines_of,
    prompt,
    review,
    trimmed,
    without,
)
from seance.events import Screen

_BAR = re.compile(r" *┃(?:  (.*))?")
_BUTTONS = re.compile(r" Allow once   (Allow always|Always allow)   Reject\b")
_BACKGROUND = re.compile(r"\x1b\[(?:[0-9;]*;)?(48;[0-9;]+|4[0-79]|10[0-7])m")
_ABOUT_ALWAYS = "This will always allow"  # Version 2 shows this in place of the call, while that is highlighted.
_OWN_ANSWER = "Type your own answer"
_TABS = r"Questions| ?\S.*  (?:Confirm|Submit)"
_ROWS_SURELY_WHOLE = 4  # It leaves out the rest of a long command with no mark.
_NARROWEST_BESIDE_A_SIDEBAR, _SIDEBAR_WIDTH, _GUTTER = 78, 42, 4


def read_dialog(screen: Screen) -> Dialog | None:
    lines = _without_sidebar(lines_of(screen))
    bottom = max((index for index, line in enumerate(lines) if _BAR.fullmatch(line)), default=-1)
    barred = takewhile(bool, map(_BAR.fullmatch, reversed(lines[: bottom + 1])))
    panel = [found[1] or "" for found in barred if found][::-1]
    rows, below = list(filter(None, panel)), joined(lines[bottom + 1 :])
    if not rows:
        return None
    if below.startswith("╹"):  # The last row names the agent and the model, unless the box runs shell commands.
        return prompt(joined(rows[:-1]), "Ask anything.*") if " · " in rows[-1] else None
    if below:
        return None
    if rows[0] == "△ Permission required":
        return _permission(panel[panel.index(rows[0]) + 1 :], screen.styled)
    if rows[0].startswith("△ "):
        return Dialog(Subject.CALL, rows[0].removeprefix("△ "), is_follow_up=True)
    if menu := Menu.ending(panel):
        return _question(menu) if re.search(r"esc (?:dismiss|close)$", menu.footer) else None
    if rows[-1].endswith("enter submit  esc dismiss") and (answers := after_last(rows, _TABS + "$")):
        return review(without(answers[:-1], "Review")[0], (Move("enter"),))
    return None


def _permission(panel: list[str], styled: str) -> Dialog | None:
    """Enter takes the highlighted button, the arrows go round, and only its colour tells which that is."""
    found = [(index, match) for index, line in enumerate(panel) if (match := _BUTTONS.match(line))]
    if not found:
        return None
    (end, buttons), title = found[-1], "Permission required"
    heading = list(takewhile(bool, panel[:end]))
    if _ABOUT_ALWAYS in joined(panel[:end])[: len(_ABOUT_ALWAYS)]:
        return Dialog(Subject.CALL, title, is_follow_up=True)
    if heading and not heading[0].startswith("$ "):
        title, panel, end = joined(heading).lstrip("#→←%◈✱⚙ "), panel[len(heading) :], end - len(heading)
    rows, is_edit = trimmed(panel[:end]), title.startswith("Edit ")
    rows = (rows[0].removeprefix("$ "), *rows[1:]) if rows else ()
    highlighted = _highlighted(styled, ("Allow once", buttons[1], "Reject"))
    allow = {0: (), 1: (Move("left", highlights(0)),), 2: (Move("right", highlights(0)),)}[highlighted or 0]
    return Dialog(
        Subject.EDIT if is_edit else Subject.CALL,
        title,
        rows,
        is_cut=is_edit or len(rows) > _ROWS_SURELY_WHOLE,
        allow=(*allow, Move("enter")),
        deny=ESCAPE,
        highlighted=highlighted,
        is_blind=highlighted is None,
    )


def _highlighted(styled: str, labels: tuple[str, ...]) -> int | None:
    """The button whose background is unlike that of the other two."""
    row = styled[max(styled.rfind("\n", 0, styled.rfind(labels[0])), 0) :]
    colours = [_BACKGROUND.findall(row[: row.find(label)])[-1:] for label in labels]
    odd = [index for index, colour in enumerate(colours) if colours.count(colour) == 1]
    return odd[0] if len(odd) == 1 else None


def _question(menu: Menu) -> Dialog:
    """Version 1 opens its field below the last choice, and version 2 in its place."""
    rows, last = without(menu.above, _TABS)[0], menu.choices[-1]
    if last.description or menu.footer.endswith("esc close"):
        field = joined([text for text in last if text != _OWN_ANSWER])
        if last.label == _OWN_ANSWER or menu.footer.endswith("esc close"):
            return Dialog(Subject.QUESTION, joined(rows), field=field)
    dialog = menu.as_question(rows, _OWN_ANSWER)
    if last.label == _OWN_ANSWER or not dialog.options:
        return dialog
    return dialog._replace(options=(*dialog.options, (last, menu.pick(len(menu.choices) - 1))))


def _without_sidebar(lines: list[str]) -> list[str]:
    """A wide pane has one on the right. Its rows begin in one column, after a gutter that no row crosses."""
    cells = [_in_cells(line) for line in lines]
    starts = Counter(gap.end() for line in cells for gap in re.finditer(rf" {{{_GUTTER},}}(?=\S)", line))
    leftmost = max(_NARROWEST_BESIDE_A_SIDEBAR, max(map(len, cells), default=0) - _SIDEBAR_WIDTH)
    for column in sorted(column for column, rows in starts.items() if column >= leftmost and rows > 2):
        if not any(line[column - _GUTTER + 1 : column].strip() for line in cells):
            return [line[:column].replace("\0", "").rstrip() for line in cells]
    return lines


def _in_cells(line: str) -> str:
    return "".join(letter + "\0" * (east_asian_width(letter) in "WF") for letter in line)
