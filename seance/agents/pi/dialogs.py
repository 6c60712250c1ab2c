"""Pi's prompt, and the dialog in which the guard asks. What a "Yes" does in another extension's is not known."""

from seance.agents.dialogs import (
    ESCAPE,
    Dialog,
    Menu,
    Subject,
    after_last,
    between,
    joined,
    lines_of,
    prompt,
    prompt_text,
)
from seance.events import Screen

_TITLE = "Allow this call?"


def read_dialog(screen: Screen) -> Dialog | None:
    lines = lines_of(screen)
    if (text := prompt_text(lines, "")) is None:
        return None
    if not text.startswith(_TITLE):
        is_completing = any(line.startswith("→") for line in after_last(lines, "─{3}") or ())  # Enter would accept it.
        return None if is_completing else prompt(text)
    top = max(index for index, line in enumerate(lines) if line.strip() == _TITLE)
    if not (menu := Menu.unnumbered(between(["───", *lines[top + 1 :]], "─{3,}")[0])):
        return None
    allow, reason = menu.pick(menu.find("Yes")), joined(menu.above)
    return Dialog(Subject.CALL, _TITLE, (), reason, True, allow, deny=ESCAPE, highlighted=menu.highlighted)
