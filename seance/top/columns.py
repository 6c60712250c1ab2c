"""Sharing the width of the screen between a table's columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

GAP = 2
_LAST_AT_LEAST = 10  # A narrower last column would say nothing, so it is left out.
_LAST_BEFORE_EXTRAS = 50


class Column(NamedTuple):
    label: str
    share: float = 1.0  # This is the most that it may take of the table's width.
    is_extra: bool = False  # It is shown only if it has text and there is room to spare.
    hides_empty: bool = False  # It is shown only if it has text.
    is_clock: bool = False  # It shows how long ago the row's time was.
    keeps_end: bool = False  # Its text is cut in the middle, because similar names tend to differ at the end.


def share_width(columns: Sequence[Column], longest: Mapping[str, int], room: int) -> dict[Column, int]:
    """Each column is as wide as its longest text, if that fits. The last one takes what is left."""
    *leading, last = columns
    widths = {
        column: max(len(column.label), min(longest.get(column.label, 0), int(room * column.share)))
        for column in leading
        if longest.get(column.label) or not (column.is_extra or column.hides_empty)
    }

    def left() -> int:
        return room - sum(widths.values()) - GAP * len(widths)

    extras = [column for column in widths if column.is_extra]
    while extras and left() < _LAST_BEFORE_EXTRAS:
        del widths[extras.pop()]
    if left() >= _LAST_AT_LEAST:
        return widths | {last: left()}
    while left() + GAP < 0 and max(widths.values()) > 1:
        widths[max(widths, key=widths.__getitem__)] -= 1
    return widths


def fitted(text: Text, width: int, keeps_end: bool = False) -> Text:
    """A copy that is exactly `width` cells wide."""
    if keeps_end and text.cell_len > width:
        end = text[len(text) - width // 2 :]
        while end.cell_len > width // 2:  # Some characters take two cells.
            end = end[1:]
        return fitted(text, width - end.cell_len) + end
    cut = text.copy()
    cut.truncate(width, overflow="ellipsis", pad=True)
    return cut
