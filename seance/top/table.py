"""A table that draws only the lines in view.

Textual's DataTable draws every visible cell again when one changes, and here the clocks change all the time.
"""

import time
from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from seance.text.times import format_duration
from seance.top.columns import GAP, Column, fitted, share_width

_HEADER_LINES = 1
_MARGIN = 1
_CLOCK_WIDTH = len("59m")
_CLOCK_STEP = 5.0  # Drawing a few clocks every second would by itself take 1% of a core.
_OVERFLOW_MARK = "  └ "


class Row(NamedTuple):
    key: Hashable  # The cursor follows this when the rows change places.
    cells: Mapping[str, Text]  # by the column's label
    since: float | None
    may_overflow: bool = False  # If its last cell does not fit, that cell gets a line of its own.


class _Line(NamedTuple):
    row: int
    is_overflow: bool = False


class Table(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header", "table--cursor"}
    DEFAULT_CSS = """
    Table { overflow-x: hidden; scrollbar-size-vertical: 1; }
    Table > .table--header { color: $text-muted; text-style: bold; }
    Table > .table--cursor { background: $primary 35%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,ctrl+home", "first", show=False),
        Binding("end,ctrl+end", "last", show=False),
        Binding("enter", "choose", show=False),
    ]

    class Moved(Message):
        """The cursor is on another row, or has come to this table."""

    class Chosen(Message):
        """The user pressed Enter on a row, or clicked it twice."""

    def __init__(self, name: str, columns: Sequence[Column]) -> None:
        super().__init__(id=name)
        self.cursor = 0
        self._columns = columns
        self._rows: Sequence[Row] = ()
        self._widths: dict[Column, int] = {}
        self._lines: list[_Line] = []
        self._overflowing: set[int] = set()
        self._drawn_clocks: dict[int, str] = {}

    def on_mount(self) -> None:
        self.set_interval(_CLOCK_STEP, self._redraw_clocks)

    def show(self, rows: Sequence[Row]) -> None:
        key = self._rows[self.cursor].key if self._rows else None
        cursor = next((index for index, row in enumerate(rows) if row.key == key), self.cursor)
        has_moved = cursor != self.cursor
        self._rows, self.cursor = rows, max(0, min(cursor, len(rows) - 1))
        self._lay_out()
        if has_moved and self.has_focus:
            self.call_after_refresh(self._scroll_to_cursor)

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        longest = {column.label: self._longest(column) for column in self._columns}
        # The scroll bar's cell is always set aside, so that the columns stay put when it appears.
        self._widths = share_width(self._columns, longest, self.size.width - _MARGIN - 1)
        last = self._columns[-1]
        self._overflowing = {
            index
            for index, row in enumerate(self._rows)
            if row.may_overflow and row.cells[last.label].cell_len > self._widths.get(last, 0)
        }
        self._lines = []
        for index in range(len(self._rows)):
            self._lines.append(_Line(index))
            if index in self._overflowing:
                self._lines.append(_Line(index, is_overflow=True))
        self.virtual_size = Size(self.size.width, _HEADER_LINES + len(self._lines))
        self._drawn_clocks.clear()
        self.refresh()

    def _longest(self, column: Column) -> int:
        if column.is_clock:
            return max(_CLOCK_WIDTH, max((len(_clock(row)) for row in self._rows), default=0))
        return max((row.cells[column.label].cell_len for row in self._rows), default=0)

    def _line_at(self, y: int) -> _Line | None:
        number = self.scroll_offset.y + y - _HEADER_LINES
        return self._lines[number] if y >= _HEADER_LINES and number < len(self._lines) else None

    def render_line(self, y: int) -> Strip:
        style, text = self.rich_style, Text()
        if y < _HEADER_LINES:
            style += self.get_component_rich_style("table--header")
            text = self._joined({column.label: Text(column.label) for column in self._widths})
        elif line := self._line_at(y):
            text = self._text_of(line)
            if line.row == self.cursor and self.has_focus:
                style += self.get_component_rich_style("table--cursor")
        padded = fitted(Text(" " * _MARGIN) + text, self.size.width)
        return Strip(padded.render(self.app.console)).apply_style(style)

    def _text_of(self, line: _Line) -> Text:
        row, last = self._rows[line.row], self._columns[-1].label
        if line.is_overflow:
            return Text.assemble((_OVERFLOW_MARK, "dim"), row.cells[last])
        self._drawn_clocks[line.row] = clock = _clock(row)
        cells = {**row.cells, **{column.label: Text(clock) for column in self._columns if column.is_clock}}
        if line.row in self._overflowing:
            cells[last] = Text()
        return self._joined(cells)

    def _joined(self, cells: Mapping[str, Text]) -> Text:
        return Text(" " * GAP).join(
            fitted(cells[column.label], width, column.keeps_end) for column, width in self._widths.items()
        )

    def _redraw_clocks(self) -> None:
        for y in range(self.size.height):
            line = self._line_at(y)
            if line and not line.is_overflow and self._drawn_clocks.get(line.row) != _clock(self._rows[line.row]):
                self.refresh(Region(0, y, self.size.width, 1))

    def move_to(self, row: int) -> None:
        self.cursor = max(0, min(row, len(self._rows) - 1))
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def _scroll_to_cursor(self) -> None:
        if numbers := [number for number, line in enumerate(self._lines) if line.row == self.cursor]:
            # The header covers the first line in view, so the region takes in one line more.
            region = Region(0, numbers[0], 1, _HEADER_LINES + len(numbers))
            # Without force, Textual refuses to scroll until it has laid out the scroll bar for new rows.
            self.scroll_to_region(region, animate=False, immediate=True, force=True)

    def on_focus(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or not (line := self._line_at(offset.y)):
            return
        self.move_to(line.row)
        if event.chain > 1:
            self.action_choose()

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_step(pages * (self.size.height - _HEADER_LINES))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self._rows))

    def action_choose(self) -> None:
        self.post_message(self.Chosen())


def _clock(row: Row) -> str:
    return format_duration(time.time() - row.since) if row.since else "-"
