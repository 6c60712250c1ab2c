"""The table: its widths, its cursor and what it draws again."""

import time

import pytest
from rich.text import Text
from textual.app import App

from seance.top import cells
from seance.top.columns import GAP, Column, fitted, share_width
from seance.top.table import Row, Table
from tests.top.pilot import drive, screen_text, sees, until

LONGEST = {"State": 13, "Agent": 11, "Project": 18, "Branch": 20, "Title": 30, "For": 3, "Alerts": 4, "Doing": 90}


class OneTable(App):
    def __init__(self):
        super().__init__()
        self.table = Table("table", [Column("Name"), Column("Age", is_clock=True), Column("Rest")])

    def compose(self):
        yield self.table


def row(number, since=1.0):
    return Row(number, {"Name": Text(f"row-{number:04}"), "Rest": Text("rest")}, since)


def widths_in(room):
    return {column.label: width for column, width in share_width(cells.AGENT_COLUMNS, LONGEST, room).items()}


def test_columns_never_take_more_than_the_room():
    for room in range(20, 300):
        widths = widths_in(room)
        assert sum(widths.values()) + GAP * (len(widths) - 1) <= room


@pytest.mark.parametrize(("room", "extras"), [(76, set()), (136, {"Branch"}), (196, {"Branch", "Title"})])
def test_extra_columns_wait_for_spare_room(room, extras):
    widths = widths_in(room)
    assert widths.keys() & {"Branch", "Title"} == extras
    assert widths["Project"] == len("billing-service-v2")


@pytest.mark.parametrize(
    ("name", "shown"), [("billing-service-v2", "bill…ce-v2"), ("api", "api       "), ("請求サービス二号", "請求 …二号")]
)
def test_a_long_name_keeps_its_end(name, shown):
    assert fitted(Text(name), 10, keeps_end=True).plain == shown


def test_folders_of_one_name_are_told_apart_by_their_parents():
    names = {"/a/shop/api": "shop/api", "/a/blog/api": "blog/api", "/api": "/api", "/a/web": "web", "/": "/", "": "-"}
    assert cells.project_names([*names, "/a/web"]) == names


def test_the_cursor_stays_in_view_and_on_its_row():
    app, rows = OneTable(), [row(number) for number in range(1000)]

    async def script(pilot):
        app.table.show(rows)
        await sees(pilot, "row-0000")
        await pilot.press("end")
        await sees(pilot, "Name", "row-0999")
        await pilot.press("pageup")
        await sees(pilot, "Name", "row-0976")
        app.table.show(rows[::-1])
        await sees(pilot, "row-0976")
        assert app.table.cursor == 999 - 976
        await pilot.press("home")
        await pilot.click(Table, offset=(3, 3))
        assert app.table.cursor == 2
        app.table.show([])
        await pilot.press("down", "enter")
        await sees(pilot, "row-", present=False)

    drive(app, script)


def test_a_ticking_clock_draws_only_its_own_line(monkeypatch):
    monkeypatch.setattr("seance.top.table._CLOCK_STEP", 0.05)
    app, drawn = OneTable(), []

    async def next_tick(pilot):
        before = screen_text(app)
        await until(pilot, lambda: screen_text(app) != before)

    async def script(pilot):
        app.table.show([row(0), row(1, since=time.time()), *map(row, range(2, 1000))])
        await sees(pilot, "row-0001")
        await next_tick(pilot)
        render_line = app.table.render_line
        monkeypatch.setattr(app.table, "render_line", lambda y: drawn.append(y) or render_line(y))
        await next_tick(pilot)
        assert set(drawn) == {2}

    drive(app, script)
