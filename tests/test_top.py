"""`top`, through Textual's pilot."""

import asyncio
import time

from seance.paths import Home
from seance.settings import Settings
from seance.top.app import TopApp
from seance.top.model import Model
from tests.support.records import Claude, Pool
from tests.support.sandbox import append

HOSTILE = "sudo echo [bold]x[/] [@click=app.quit]y \x1b[2J"


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def sees(pilot, text, present=True):
    give_up = time.monotonic() + 20
    while (text in screen_text(pilot.app)) != present:
        assert time.monotonic() < give_up, screen_text(pilot.app)
        await pilot.pause(0.02)


def test_a_session_at_80_by_24(box):
    log, pool = Claude(box.home), Pool(box.home, cwd=box.project)
    append(log.path, *log.ran("curl example.org"), *log.ran(HOSTILE))
    box.launch("pool", wrapped=False).log(
        pool.path, pool.start(), pool.prompt(), pool.call("question", question="Which?")
    )

    async def drive():
        async with TopApp(Model(Home.current(), Settings())).run_test(size=(80, 24)) as pilot:
            for text in (
                "2 sessions  1 critical  1 warning",
                "claude-code\xa01",
                "Needs input",
                "! Raised privileges",
                "Quit",
            ):
                await sees(pilot, text)
            await pilot.press("enter")
            await sees(pilot, "Command   sudo echo [bold]x[/] [@click=app.quit]y")
            await pilot.press("escape", "slash", *"curl")
            await sees(pilot, "Raised privileges", present=False)
            await pilot.press("escape", "c")
            await sees(pilot, "1 unacknowledged, critical only")
            await pilot.press("a")
            await sees(pilot, "0 critical")
            await pilot.press("s")
            while not list(box.project.glob("seance-report-*.md")):
                await pilot.pause(0.02)

    asyncio.run(asyncio.wait_for(drive(), 60))
    assert [alert["rule"] for alert in box.lines("alerts")] == ["network_command"]


def test_it_asks_for_a_terminal(box):
    assert "needs a terminal" in box.run("top", code=1).stderr
