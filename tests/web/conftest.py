import re
import sys

import pytest
from playwright.sync_api import expect

from tests.web.serving import CHROMIUM, Server, chromium, stop_the_clock

expect.set_options(timeout=20_000)


@pytest.fixture
def server(box):
    return Server(box)


@pytest.fixture
def other_site(box):
    """The address of an empty page on another port."""
    (box.project / "index.html").touch()
    serving = box.spawn([sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"])
    return re.search(r"http://[^)]+", serving.wait_for("Serving"))[0]


@pytest.fixture(scope="package")
def browser():
    """It does not outlive this package, because Playwright keeps an event loop running in its thread."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab of its own. An uncaught error or a breach of the Content-Security-Policy fails the test."""
    page, errors = browser.new_page(), []
    stop_the_clock(page.context)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    page.context.close()
    assert errors == []
