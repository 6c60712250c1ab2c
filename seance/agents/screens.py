"""What the clients' screen readers share."""

import re
from itertools import takewhile

from seance.events import Screen

_FRAME = "\u2500\u2502\u256d\u256e\u256f\u2570"
_PROMPT = re.compile(r"[>*\u203a\u276f](?! \d\. )")
_END_OF_A_MENU = re.compile(r"(?i)^\W*\d\. |\benter(?:/esc)? (?:to )?(?:confirm|continue|select)")


def last_rows(screen: Screen, count: int, frame: str = "") -> list[str]:
    """The lowest rows that hold any text, without the spaces and the characters of `frame` around it."""
    return [row for line in screen.text.splitlines() if (row := line.strip().strip(f" {frame}"))][-count:]


def open_dialog(screen: Screen, titles: tuple[str, ...]) -> str:
    """The title that begins a row, if that dialog's choices end the screen. A quoted one has a prompt below."""
    rows = last_rows(screen, 30, _FRAME)
    title = next((one for row in reversed(rows) for one in titles if re.match(rf"\W*{re.escape(one)}", row)), "")
    bottom = takewhile(lambda row: not _PROMPT.match(row), reversed(rows[-2:]))
    return title if any(map(_END_OF_A_MENU.search, bottom)) else ""
