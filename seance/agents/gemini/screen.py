"""What the pane of Gemini CLI, or of its fork Qwen Code, shows. Their logs cannot tell waiting from running."""

import re

from seance.agents.screens import last_rows
from seance.events import Screen, Seen

_BORDER = "\N{BOX DRAWINGS LIGHT VERTICAL}"
_FIRST_CHOICE = re.compile(r"[\u25cf\u203a ]*1\. (?:Yes, a|A)llow once\b")
_LAST_CHOICE = re.compile(r"[\u25cf\u203a ]*\d\. No\b.*\(esc\)$")
_SPINNER = re.compile(r"[\u2800-\u28ff.]+ .*\((?:esc to cancel, \d|\d.* esc to cancel\))")
_INPUT_BOX = re.compile(r"[>*!] ")


def read_pane(screen: Screen, waiting_mark: str, busy_marks: tuple[str, ...]) -> Seen:
    """The title tells, unless the version is old or the user has turned that off. Then the last rows do."""
    rows = last_rows(screen, 16, _BORDER)
    waits = screen.title.startswith(waiting_mark) or _shows_form(rows)
    return Seen(waits=waits, is_busy=screen.title.startswith(busy_marks) or any(map(_SPINNER.match, rows)))


def _shows_form(rows: list[str]) -> bool:
    """A real form takes the place of the input box, so one above that box is only quoted."""
    last = max((index for index, row in enumerate(rows) if _LAST_CHOICE.match(row)), default=0)
    return any(map(_FIRST_CHOICE.match, rows[:last])) and not any(map(_INPUT_BOX.match, rows[last:]))
