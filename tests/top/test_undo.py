"""A turn's diff and its undo in `top`."""

from contextlib import closing

from seance.top.app import TopApp
from seance.top.model import Model
from tests.support.snapshotted import MINE, Snapshotted
from tests.top.pilot import drive, sees


def test_an_alert_leads_to_the_diff_and_only_y_undoes(box):
    agent = Snapshotted(box)
    agent.wipe_my_work()

    async def script(pilot):
        await sees(pilot, "Alerts (1 unacknowledged")
        await pilot.press("enter")
        await sees(pilot, "Undo this turn")
        await pilot.press("c")
        await sees(pilot, f"-{MINE.strip()}")
        await pilot.press("U")
        await sees(pilot, "Put back 2 files?", "recreate NOTES.md")
        await pilot.press("enter", "escape", "escape", "r")
        await sees(pilot, "Turn 1 of 1")
        assert agent.read("NOTES.md") is None
        await pilot.press("U")
        await sees(pilot, "Put back 2 files?")
        await pilot.press("y", "y")
        await sees(pilot, "Restored 2 files", "undo --reverse 4")

    with closing(Model()) as model:
        drive(TopApp(model), script, size=(100, 40))
    assert agent.read("NOTES.md") == "my notes\n"
