"""Claude Code's dialogs and its prompt."""

import re

from seance.agents.dialogs import (
    ESCAPE,
    SEND_WORDS,
    Dialog,
    Menu,
    Move,
    Subject,
    after_last,
    between,
    has_empty_field,
    joined,
    lines_of,
    prompt,
    prompt_text,
    split_title,
    trimmed,
    unframed,
)
from seance.events import Screen

_MARK = "[\u276f>]"
_LATER_OUTPUT = "[\u276f>●⏺]"  # A dialog that has a prompt or a message below it is over.
_EDIT = r"Do you want to (?:make this edit to|create|overwrite) "
# Other questions of this form have a "Yes" that lasts, such as the one about an API key.
_APPROVAL = rf"Do you want to (?:proceed\?|allow Claude to fetch )|{_EDIT}"
_INNER_RULE = " *╌{3,}"
_FAINT_PROMPT = re.compile(r"\u276f\s(?:\x1b\[[0-9;]*m)*(?:\x1b\[7m.(?:\x1b\[[0-9;]*m)*)?\x1b\[(?:0;)?2m")


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen)
    if (text := prompt_text(lines, _MARK)) is not None:
        return _prompt(text, screen.styled)
    for menu in filter(None, (Menu.ending(lines), Menu.unnumbered(lines))):
        if re.search(_LATER_OUTPUT, menu.footer) or menu.highlighted is None:
            continue
        if joined(menu.above).endswith("Would you like to proceed?"):
            return _plan(menu)
        panel = after_last(menu.above, "─{3}")
        if menu.is_numbered and "to navigate" in menu.footer:
            question = after_last(panel or menu.above, r" *Ask\b") or panel or menu.above
            return menu.as_question(unframed(question), r"Type something(?: else|\.)?")
        if dialog := _approval(menu, panel or menu.above, is_cut=panel is None):
            return dialog
    return None


def _prompt(text: str, styled: str) -> Dialog:
    """It suggests a reply in faint letters. Without colours, only typing over that tells it from the user's draft."""
    if not styled:
        return prompt(text)._replace(write=SEND_WORDS)
    return prompt("" if _FAINT_PROMPT.match(styled, max(styled.rfind("\u276f"), 0)) else text)


def _approval(menu: Menu, panel: list[str], is_cut: bool) -> Dialog | None:
    above, title = split_title(panel, _APPROVAL)
    if not title or menu.highlighted is None:
        return None
    rows, others = between(above, _INNER_RULE)
    dialog = Dialog(
        Subject.EDIT if re.match(_EDIT, title) else Subject.CALL,
        title,
        trimmed(unframed(rows) if all(row.lstrip().startswith("│") for row in rows if row) else rows),
        note=" · ".join(filter(None, (line.strip() for line in others))),
        is_cut=is_cut or "more line" in menu.footer,
        deny=ESCAPE,
        highlighted=menu.highlighted,
    )
    current, can_amend = joined(menu.choices[menu.highlighted]), "tab to amend" in menu.footer.lower()
    is_amendable = menu.is_numbered and menu.highlighted in (0, len(menu.choices) - 1)
    if is_amendable and not can_amend and (amended := re.fullmatch(r"(?:Yes|No), (.*)(?<!\(esc\))", current)):
        return dialog._replace(deny=(), field="" if amended[1].startswith("and tell Claude") else amended[1])
    if (no := menu.find("No")) is not None and menu.is_numbered:
        dialog = dialog._replace(write=(*menu.move_to(no), Move("tab", has_empty_field), *SEND_WORDS))
    return dialog._replace(allow=menu.pick(menu.find("Yes")))


def _plan(menu: Menu) -> Dialog:
    """Its other ways to say yes switch to a mode that asks less."""
    panel = after_last(menu.above, r" *Ready to code\?")
    rows = trimmed(between(panel or menu.above, _INNER_RULE)[0])
    allow = menu.pick(menu.find("Yes, (?:and )?manually approve edits"))
    dialog = Dialog(Subject.PLAN, "Go ahead with this plan?", rows, is_cut=True, allow=allow, deny=ESCAPE)
    choices = [one._replace(description=one.description.partition("shift+tab to approve")[0]) for one in menu.choices]
    return menu._replace(choices=choices).with_field(dialog, "Tell Claude what to change")
