"""It lets nobody else in."""

import os
import re
import signal
import socket
import stat
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect
from starlette.responses import Response

from seance.web.access import Gate
from seance.web.browser import opened_in_browser
from seance.web.credentials import COOKIE_SECONDS, Cookies
from seance.web.feed import Feed
from seance.web.page_api import PageApi
from seance.web.routes import application
from seance.web.watch_api import WatchApi
from tests.support.sandbox import eventually
from tests.web.scenes import risky_calls
from tests.web.serving import Server

ROUTES = [
    (route.path, "POST" if "POST" in route.methods else "GET")
    for route in application(PageApi(None, None), WatchApi(None), Feed()).routes
]
NOBODY = 65534


def cookie_of(server):
    return {"Cookie": server.request(f"/?token={server.token}", {}).getheader("Set-Cookie").partition(";")[0]}


def statuses(server, headers, query=""):
    """One of the page's files stands for them all."""
    routes = [route for route in ROUTES if not route[0].startswith("/static/")]
    routes += [("/static/main.js", "GET"), ("/unknown", "GET")]
    return {server.request(path + query, headers, method).status for path, method in routes}


def test_it_listens_on_loopback_only_and_stops_cleanly_with_a_tab_open(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{64}", server.url)
    assert [tuple(x.laddr) for x in psutil.Process(server.process.pid).net_connections()] == [
        ("127.0.0.1", server.port)
    ]
    with socket.create_connection(("127.0.0.1", server.port)) as tab:
        tab.sendall(f"GET /api/events?token={server.token} HTTP/1.1\r\nHost: localhost:{server.port}\r\n\r\n".encode())
        assert b"200 OK" in tab.recv(4096)
        assert server.process.stop(signal.SIGINT) == 0
    assert server.process.err == ["Keep that address to yourself. Ctrl-C stops the server.\n"]


def test_a_busy_port_and_an_unusable_store_are_clear_errors(box):
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = box.run("web", "--port", port := other.getsockname()[1], code=1)
    assert (done.stdout, f"Port {port} is already in use" in done.stderr) == ("", True)
    box.state.mkdir(parents=True)
    (box.state / "alerts.db").mkdir()
    assert "alerts.db" in box.run("web", "--port", 0, code=1).stderr


def test_every_route_refuses_a_stranger(server):
    cookie, wrong = cookie_of(server), "0" * 64
    name = cookie["Cookie"].partition("=")[0]
    for headers in ({}, {"Authorization": f"Bearer {wrong}"}, {"Authorization": "Bearer é"}, {"Cookie": f"{name}="}):
        assert statuses(server, headers) == {401}
    assert statuses(server, {}, f"?token={wrong}") == {401}
    assert statuses(server, {"Authorization": f"Bearer {cookie['Cookie'].partition('=')[2]}"}) == {401}
    for foreign in (
        {"Host": f"evil.example:{server.port}"},
        {"Host": f"127.0.0.1:{server.port + 1}"},
        {"Origin": "http://evil.example"},
        {"Origin": f"http://127.0.0.1:{server.port + 1}"},
        {"Origin": "null"},
    ):
        assert statuses(server, server.bearer | cookie | foreign, f"?token={server.token}") == {403}
    for site in ("same-site", "cross-site"):
        assert statuses(server, cookie | {"Sec-Fetch-Site": site}) == {403}


def test_the_token_is_exchanged_for_a_strict_cookie_and_every_answer_has_the_policy(server):
    exchange = server.request(f"/?token={server.token}", {})
    attributes = set(exchange.getheader("Set-Cookie").lower().split("; "))
    assert (exchange.status, exchange.getheader("Location")) == (303, "/")
    assert attributes >= {"httponly", "samesite=strict"}
    assert server.token not in exchange.getheader("Set-Cookie")
    answers = [server.request(path, cookie_of(server)) for path in ("/", "/api/watch", "/static/../access.py")]
    answers.append(server.request("/", {}))
    assert [answer.status for answer in answers] == [200, 200, 404, 401]
    for answer in answers:
        assert answer.getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in answer.getheader("Content-Security-Policy")
        assert answer.getheader("Cache-Control") == "no-store"


def test_a_get_changes_nothing_and_a_session_is_never_a_path(box):
    log, server = risky_calls(box, ["sudo ls"]), Server(box)
    server.state()
    (alert,) = server.get("alerts")["items"]
    for path in (path for path, method in ROUTES if method == "POST"):
        assert server.request(f"{path}?id={alert['id']}&ids={alert['id']}", server.bearer).status == 405
    assert server.get("alerts")["items"] == [alert]
    outside = box.root / "outside.jsonl"
    outside.write_bytes(log.path.read_bytes())
    server.get("turns", 400, pin=log.path)
    for name in (outside, "../../../../outside", log.path, "\0"):
        server.get("turns", 404, pin=f"claude-code:{name}")


def test_the_cookie_works_only_over_an_open_connection_of_this_user(monkeypatch, tmp_path):
    def status(peer, port):
        async def send(message):
            sent.append(message)

        cookies = Cookies(tmp_path)
        cookie = cookies.issue(f"http://127.0.0.1:{port}", "").encode()
        headers = [(b"host", b"127.0.0.1:%d" % port), (b"cookie", b"seance-monitor-%d=%s" % (port, cookie))]
        scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "headers": headers, "client": peer}
        sent, request = [], Gate(Response(), port, cookies)(scope, None, send)
        with suppress(StopIteration):  # Nothing in it waits, so it needs no event loop.
            request.send(None)
        return sent[0]["status"]

    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as client:
        if os.geteuid() == 0:  # Root's connections are always let in, so this one is given away.
            os.fchown(client.fileno(), NOBODY, -1)
        owner = os.fstat(client.fileno()).st_uid
        client.connect(listener.getsockname())
        ends = client.getsockname(), listener.getsockname()[1]
        monkeypatch.setattr(os, "geteuid", lambda: owner + 1)
        assert status(*ends) == 403
        monkeypatch.setattr(os, "geteuid", lambda: owner)
        assert status(*ends) == 200
        client.close()
        assert status(*ends) == 403


def test_a_cookie_expires_and_a_file_that_holds_anything_else_lets_nobody_in(monkeypatch, tmp_path):
    (tmp_path / "web-cookie").write_text(planted := "ab" * 32)
    cookie = Cookies(tmp_path).issue("site", planted)
    assert [Cookies(tmp_path).is_valid("site", one) for one in (cookie, planted)] == [True, False]
    later = time.time() + COOKIE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not Cookies(tmp_path).is_valid("site", cookie)


def test_the_browser_gets_in_through_a_private_file_that_works_once_and_no_process_shows_the_token(box, page):
    given = box.root / "arguments"
    server = Server(box, options=(), BROWSER=str(box.script("browser", f'echo "$@" >{given}')))
    link = eventually(lambda: given.exists() and given.read_text().strip())
    file = Path(urlsplit(link).path)
    assert (stat.S_IMODE(file.stat().st_mode), server.token in file.read_text()) == (0o600, False)
    page.goto(link)
    expect(page.get_by_text("No agent needs you")).to_be_visible()
    page.reload()
    expect(page.get_by_text("No agent needs you")).to_be_visible()
    assert (page.url, page.evaluate("document.cookie")) == (f"{server.origin}/", "")
    arguments = [word for process in psutil.process_iter(["cmdline"]) for word in process.info["cmdline"] or ()]
    assert not [word for word in (link, *arguments) if server.token in word]
    assert server.request(re.search(r"/\?ticket=\w+", file.read_text())[0], {}).status == 401
    assert server.process.stop() == 0
    assert not file.exists()


def test_a_browser_that_cannot_be_opened_is_reported_and_the_server_goes_on(box, monkeypatch):
    server = Server(box, options=(), BROWSER="false")
    server.process.wait_for("Cannot open the browser: none would start. Open the address yourself.")
    assert server.request("/", server.bearer).status == 200

    monkeypatch.setattr("tempfile.tempdir", str(box.root / "missing"))
    with opened_in_browser(server.url, (warnings := []).append):
        assert [("Cannot open the browser" in one, server.token in one) for one in warnings] == [(True, False)]


def test_a_page_on_another_port_can_neither_read_nor_act_nor_frame(box, browser, other_site):
    risky_calls(box, ["sudo ls"])
    server = Server(box)
    server.state()
    (alert,) = server.get("alerts")["items"]
    with browser.new_context() as context:
        page, answers = context.new_page(), []
        context.request.get(server.url)
        assert context.request.get(f"{server.origin}/api/watch").ok
        page.goto(other_site)
        # The browser hides a refusal from the page that caused it, but not from its own tools.
        tools = context.new_cdp_session(page)
        tools.on("Network.responseReceivedExtraInfo", lambda answer: answers.append(answer["statusCode"]))
        tools.send("Network.enable")
        page.evaluate(
            """async ([origin, id]) => {
                const options = { credentials: "include", mode: "no-cors" };
                await fetch(`${origin}/api/watch`, options).catch(() => {});
                const body = JSON.stringify({ ids: [id] });
                await fetch(`${origin}/api/acknowledge`, { ...options, method: "POST", body }).catch(() => {});
                const frame = Object.assign(document.createElement("iframe"), { src: origin });
                await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
            }""",
            [server.origin, alert["id"]],
        )
        # Playwright delivers events only while it is being called.
        eventually(lambda: page.evaluate("true") and answers.count(403) == 3)
    assert 200 not in answers
    assert server.get("alerts")["items"] == [alert]
