"""Driving a Textual app and reading its screen."""

import asyncio
import time
from unittest.mock import patch


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(pilot, condition):
    give_up = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < give_up, screen_text(pilot.app)
        await asyncio.sleep(0.02)


async def sees(pilot, *texts, present=True):
    await until(pilot, lambda: all((text in screen_text(pilot.app)) == present for text in texts))


def drive(app, script, size=(80, 24), shows_notices=True):
    async def run():
        async with app.run_test(size=size, notifications=shows_notices) as pilot:
            await script(pilot)

    with patch("seance.top.app._REFRESH", 0.05):
        asyncio.run(asyncio.wait_for(run(), 60))
