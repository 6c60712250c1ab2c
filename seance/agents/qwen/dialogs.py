"""Qwen Code's dialogs and its prompt. It words them much as Gemini CLI does, but draws no frame."""

import re
from itertools import dropwhile, takewhile

from seance.agents.dialogs import (
    ESCAPE,
    Dialog,
    Menu,
    Subject,
    after_last,
    joined,
    lines_of,
    prompt,
    prompt_text,
    split_title,
    trimmed,
    without,
)
from seance.agents.gemini.dialogs import APPROVAL, EDIT, HIDDEN, PLACEHOLDER
from seance.events import Screen

_WAITING = "Waiting for user confirmation..."
_CUT_MARGIN = 8  # A row that ends this close to the pane's edge may have been cut off there, with no mark.


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen, has_scroll_bar=True)
    if (text := prompt_text(lines, "[>*]")) is not None:
        return prompt(text, PLACEHOLDER)
    if not (lines and lines[-1].endswith(_WAITING)):
        return None
    heads = [index for index, line in enumerate(lines) if line.startswith("  ? ") and line.endswith("←")]
    top = heads[-1] if heads else 0
    panel = list(takewhile(lambda line: not re.match(r"  \S", line), lines[top + 1 : -1]))
    if not (menu := Menu.ending(panel)) or menu.highlighted is None:
        return None
    above = list(dropwhile(bool, menu.above)) if heads else after_last(menu.above, r" {4}\S") or menu.above
    if "Navigate" in menu.footer:
        menu = menu._replace(choices=[one._replace(label=one.label.removeprefix("> ")) for one in menu.choices])
        return menu.as_question(list(dropwhile(bool, above[1:])), r"Type something\.\.\.")
    rows, title = split_title(above, APPROVAL)
    if not title:
        return None
    rows, is_hidden = without(rows, HIDDEN)
    is_cut = is_hidden or not heads or max(map(len, rows), default=0) > max(map(len, lines)) - _CUT_MARGIN
    subject, note = (Subject.EDIT, joined([lines[top].strip(" ?←")])) if title == EDIT else (Subject.CALL, "")
    return Dialog(subject, title, trimmed(rows), note, is_cut, menu.pick(menu.find("Yes, allow once")), deny=ESCAPE)
