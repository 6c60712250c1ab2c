"""Codex's dialogs and its prompt."""

import re

from seance.agents.dialogs import (
    ESCAPE,
    SEND_WORDS,
    Dialog,
    Menu,
    Move,
    Subject,
    after_last,
    has_empty_field,
    joined,
    lines_of,
    prompt,
    prompt_text,
    trimmed,
    without,
)
from seance.events import Option, Screen

_MARK = "\u203a"
_APPROVALS = {
    "Would you like to run the following command?": Subject.CALL,
    "Would you like to make the following edits?": Subject.EDIT,
}
_NO_LATER_OUTPUT = f"[^{_MARK}•✔✗■]*"  # A dialog that has a prompt or a message below it is over.
_APPROVAL_FOOTER = re.compile(f"(?i)press enter to confirm or esc to cancel{_NO_LATER_OUTPUT}")
_QUESTION_FOOTER = re.compile(rf"(?:─+ {_MARK} ?(.*?) ?─+ )?tab (?:to add|or esc to clear) notes{_NO_LATER_OUTPUT}")
_PLAN_FOOTER = re.compile(r"(?i)enter select · esc back|press enter to confirm or esc to go back")
_HIDDEN = r"\[… \d+ lines\].*"


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen)
    if (menu := Menu.ending(lines)) and menu.highlighted is not None:
        if _APPROVAL_FOOTER.fullmatch(menu.footer):
            return _approval(menu)
        if footer := _QUESTION_FOOTER.fullmatch(menu.footer):
            return _question(menu, footer[1])
        if _PLAN_FOOTER.fullmatch(menu.footer) and joined(menu.above).endswith("Implement this plan?"):
            allow = menu.pick(menu.find("Yes, implement this plan.*"))
            deny = menu.pick(menu.find("No, stay in Plan mode.*"))
            return Dialog(Subject.PLAN, "Implement this plan?", is_cut=True, allow=allow, deny=deny)
    text = prompt_text(lines, _MARK)
    return None if text is None else prompt(text, "Ask Codex to do anything")


def _approval(menu: Menu) -> Dialog | None:
    """All of the form is indented, so a command that quotes its title cannot move its top."""
    lines = after_last(menu.above, r"\S") or menu.above
    top = next((index for index, line in enumerate(lines) if line.startswith("  Would you like to ")), len(lines))
    end = next((index + 1 for index in range(top, len(lines)) if lines[index].endswith("?")), top)
    if not (subject := _APPROVALS.get(title := joined(lines[top:end]))):
        return None
    body, is_cut = without(lines[end:], _HIDDEN)
    start = next((index for index, line in enumerate(body) if line.startswith("  $ ")), len(body))
    rows = trimmed([line.replace("$ ", "", 1) for line in body[start : start + 1]] + body[start + 1 :])
    notes = (line.strip() for line in body[:start] if line.strip() not in ("", "Environment: local"))
    allow = () if menu.find(r"Yes, proceed \(y\)") is None else (Move("y"),)
    return Dialog(subject, title, rows, " ".join(notes), is_cut or not rows, allow, deny=ESCAPE)


def _question(menu: Menu, notes: str | None) -> Dialog | None:
    """Words go as a note on the highlighted choice, so that must be the one which says nothing itself."""
    if (rows := after_last(menu.above, r" *Question \d+/\d+")) is None:
        return None
    dialog = Dialog(Subject.QUESTION, joined(rows), highlighted=menu.highlighted)
    if notes is not None:
        return dialog._replace(field="" if notes.startswith("Add notes") else notes)
    other = menu.find("None of the above.*")
    return dialog._replace(
        deny=ESCAPE,
        options=tuple((_option(one), menu.pick(index)) for index, one in enumerate(menu.choices) if index != other),
        write=() if other is None else (*menu.move_to(other), Move("tab", has_empty_field), *SEND_WORDS),
    )


def _option(choice: Option) -> Option:
    label, _, description = choice.label.partition("  ")
    return Option(label, joined([description, choice.description]))
