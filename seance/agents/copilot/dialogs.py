"""Copilot CLI's dialogs and its prompt."""

import re

from seance.agents.dialogs import (
    ESCAPE,
    SEND_WORDS,
    Dialog,
    Menu,
    Subject,
    after_last,
    between,
    joined,
    last_box,
    lines_of,
    prompt,
    prompt_text,
    split_title,
    trimmed,
    unframed,
    without,
)
from seance.events import Option, Screen

_EDIT = "Do you want to (?:create|edit|update) "
# Other questions of this form have a "Yes" that lasts, such as the one about a folder.
_APPROVAL = rf"Do you want to (?:run this command|use this tool)\?|{_EDIT}"
_REMAINING = re.compile(r"(?m)^Permission request( \(\d+ remaining\))")
_FORM_FOOTER = re.compile(r"↑/↓ select · enter accept[^─]*[─ ]+(?:\u276f ?(.*?) ?─+)?")


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen)
    if (form := after_last(lines, " Copilot needs information")) and (question := _question(form)):
        return question
    if (text := prompt_text(lines, "\u276f")) is not None:
        return prompt(text)
    inside, is_cut = last_box(lines)
    if not (menu := Menu.ending(inside)) or menu.highlighted is None:
        return None
    above, title = split_title(menu.above, _APPROVAL)
    if not title:
        return None
    rows, others = between(without(above, "─+")[0], "[╭╰]─+[╮╯]")
    subject, allow = Subject.EDIT if re.match(_EDIT, title) else Subject.CALL, menu.pick(menu.find("Yes"))
    title += "".join(_REMAINING.findall(screen.text)[-1:])  # It tells two like calls apart.
    dialog = Dialog(subject, title, trimmed(unframed(rows)), joined(others), is_cut, allow, deny=ESCAPE)
    choices = [Option(joined(one).removesuffix(" (Esc to stop)")) for one in menu.choices]
    return menu._replace(choices=choices).with_field(dialog, "No, and tell Copilot what to do differently")


def _question(form: list[str]) -> Dialog | None:
    """Its field opens below the form when the last choice is highlighted."""
    end = next((index for index, line in enumerate(form) if line.startswith(" ↑/↓ select")), 0)
    if not (footer := _FORM_FOOTER.fullmatch(joined(form[end:]))) or not (menu := Menu.unnumbered(form[:end])):
        return None
    dialog = Dialog(Subject.QUESTION, joined(menu.above), deny=ESCAPE, highlighted=menu.highlighted)
    if footer[1] is not None:
        return dialog._replace(field="" if footer[1] == "Type your answer..." else footer[1])
    other = menu.find(r"Other \(type your answer\)")
    options = tuple((choice, menu.pick(index)) for index, choice in enumerate(menu.choices) if index != other)
    return dialog._replace(options=options, write=() if other is None else (*menu.move_to(other), *SEND_WORDS))
