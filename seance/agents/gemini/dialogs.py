"""Gemini CLI's dialogs and its prompt."""

import re

from seance.agents.dialogs import (
    ESCAPE,
    Dialog,
    Menu,
    Move,
    Subject,
    after_last,
    between,
    joined,
    last_box,
    lines_of,
    prompt,
    prompt_text,
    review,
    split_title,
    trimmed,
    unframed,
    without,
)
from seance.events import Screen

PLACEHOLDER = "Type your message or @path/to/file"
HIDDEN = r"\.\.\. .*\bhidden\b.*"
EDIT = "Apply this change?"
APPROVAL = r"Allow execution of|Apply this change\?|Do you want to proceed\?"
_TABS = "← .* →"


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen)
    if (text := prompt_text(lines, "[>*]")) is not None:
        return prompt(text, PLACEHOLDER)
    inside, is_cut = last_box(lines)
    if (answers := after_last(inside, "Review your answers:")) and answers[-1].startswith("Enter to submit"):
        return review(answers[:-1], (Move("enter"),))
    if not (menu := Menu.ending(inside)) or menu.highlighted is None:
        return None
    if menu.footer.startswith("Enter to s") and (rows := after_last(menu.above, "Answer Questions")):
        return menu.as_question(without(rows, _TABS)[0], "Enter a custom value")
    above, title = split_title(menu.above, APPROVAL)
    if menu.footer or not title:
        return None
    rows, others = between(above, "[╭╰]─+[╮╯]")
    is_cut |= sum(line.startswith("╭") for line in above) < sum(line.startswith("╰") for line in above)
    rows, is_hidden = without(unframed(rows), HIDDEN)
    note = joined([line for line in others if not re.match(r"\? ", line)])  # That row cuts the command short.
    allow = menu.pick(menu.find("(?:Yes, a|A)llow once"))
    subject = Subject.EDIT if title == EDIT else Subject.CALL
    if subject is Subject.EDIT:
        note = re.sub(r"^\? | \d+ of \d+$", "", joined(others))
    if place := re.search(r" (\d+ of \d+)$", above[0] if above else ""):  # It tells two like calls apart.
        title += f" ({place[1]})"
    return Dialog(subject, title, trimmed(rows), note, is_cut or is_hidden, allow, deny=ESCAPE)
