"""A running `seance-monitor web`, plain HTTP to it, and Chromium. The benchmark uses this too."""

import json
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.sandbox import COMMAND, eventually

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Chromium would otherwise start renderers for its own toolbar in each new window, at a third of a test's CPU time.
_UNUSED = "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI"
_STOPPED_CLOCK = """
    let clock = 0;
    performance.now = () => clock;
    function passTime({ isTrusted }) {
        if (isTrusted && window.isReading) [clock, window.isReading] = [clock + 2000, false];
    }
    for (const type of ["keydown", "click"]) addEventListener(type, passTime, { capture: true });
"""
PHONE = {"width": 380, "height": 700}


@contextmanager
def chromium():
    options = {"executable_path": CHROMIUM, "args": [f"--disable-features={_UNUSED}"]}
    with sync_playwright() as playwright, closing(playwright.chromium.launch(**options)) as browser:
        yield browser


def visit(page, server, view=""):
    page.goto(server.url + view)
    expect(page.locator(".connection")).to_have_text("Live")


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def stop_the_clock(context):
    """The time that guards a press then passes only for `read`, however busy the machine is."""
    context.add_init_script(_STOPPED_CLOCK)


def read(part):
    """Take a reader's time just before the next key or click, so that no late redraw can come between."""
    part.evaluate("() => { window.isReading = true; }")


def press(button):
    read(button)
    button.click()


class Server:
    def __init__(self, box, port=0, options=("--no-browser",), through=(), **variables):
        words = ["web", "--port", str(port), *options]
        is_usual = not (through or variables)
        self.process = box.start_forked(*words) if is_usual else box.spawn([*through, *COMMAND, *words], **variables)
        eventually(lambda: self.process.out or self.process.process.poll() is not None)
        assert self.process.out, self.process.err
        self.url = self.process.out[0].strip()
        self.port, self.token = urlsplit(self.url).port, self.url.partition("?token=")[2]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def request(self, path, headers, method="GET", body=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def get(self, route, status=200, **parameters):
        return self._json(self.request(f"/api/{route}?{urlencode(parameters)}", self.bearer), status)

    def post(self, route, status=200, **body):
        return self._json(self.request(f"/api/{route}", self.bearer, "POST", json.dumps(body)), status)

    def state(self, condition=lambda state: not state["is_reading_history"]):
        """The first state in the stream of events that meets the condition."""

        def next_match():
            line = stream.readline()
            state = line.startswith(b"data: ") and json.loads(line[6:])
            return state and condition(state) and state

        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("GET", "/api/events", headers=self.bearer)
            stream = connection.getresponse()
            return eventually(next_match)

    @staticmethod
    def _json(response, status):
        assert response.status == status, response.text
        return json.loads(response.text)
