"""Reaching the page through the user's own HTTPS proxy."""

import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from seance.notify.channels import link_to
from seance.settings import SettingsError, parse_settings
from tests.support.sandbox import eventually
from tests.web.proxy import tls_proxy
from tests.web.scenes import asking_agent
from tests.web.serving import PHONE, Server, visit

NAMED = {"Host": "desk.example"}


@pytest.fixture
def served(box):
    box.configure('[web]\norigin = "https://desk.example"')
    return Server(box)


def signed_in(server, headers):
    cookie = server.request(f"/?token={server.token}", headers).getheader("Set-Cookie")
    return headers | {"Cookie": cookie.partition(";")[0]}


def test_an_origin_is_https_and_nothing_more():
    def origin(text):
        return parse_settings({"web": {"origin": text}}, ()).web_origin

    assert origin("https://Desk.Example:443/") == "https://desk.example"
    assert origin("https://[fd00::1]:4430") == "https://[fd00::1]:4430"
    for wrong in (
        "http://desk.example",
        "desk.example",
        "https://*.example",
        "https://a/b",
        "https://me@a",
        "https://",
    ):
        with pytest.raises(SettingsError, match="must be an HTTPS address"):
            origin(wrong)


@pytest.mark.skipif(not shutil.which("zbarimg"), reason="needs zbar")
def test_the_qr_code_holds_the_address_for_the_phone(box, served):
    served.process.wait_for("Keep that address")
    eventually(lambda: len(served.process.out) > 20)
    _, address, *drawing = (line.rstrip("\n") for line in served.process.out)
    assert address == f"https://desk.example/?proxy&token={served.token}"
    rows = [["01"[cell not in light] for cell in line] for line in drawing for light in ("█▀", "█▄")]
    pixels = "\n".join(" ".join(dot for dot in row for _ in range(4)) for row in rows for _ in range(4))
    (picture := box.root / "code.pbm").write_text(f"P1 {4 * len(rows[0])} {4 * len(rows)}\n{pixels}")
    assert subprocess.run(["zbarimg", "-q", "--raw", picture], capture_output=True, text=True).stdout == f"{address}\n"


def test_any_other_host_port_or_scheme_is_told_what_to_do(served):
    def answer(headers, path="/"):
        response = served.request(path, served.bearer | headers)
        return response.status, response.text

    for headers in (NAMED, {"Host": "desk.example:443"}, {"X-Forwarded-Host": "desk.example"}):
        assert answer(headers | {"Origin": "https://desk.example"})[0] == 200
    for headers, path, advice in (
        ({"Host": "localhost:18080"}, "/", f"use {served.port} at both ends"),
        ({"Host": "desk.example:8443"}, "/", "`origin` under [web]"),
        ({"Host": "other.example", "X-Forwarded-Host": "desk.example"}, "/", "“other.example”"),
        ({"X-Forwarded-Host": "other.example"}, "/", "“other.example”"),
        (NAMED | {"X-Forwarded-Proto": "http"}, "/", "Open https://desk.example/"),
        (NAMED | {"Origin": "http://desk.example"}, "/", "Another site"),
        (NAMED | {"Origin": served.origin}, "/", "Another site"),
        ({"X-Forwarded-For": "127.0.0.2"}, "/", "pass on the Host header"),
        ({}, f"/?proxy&token={served.token}", "pass on the Host header"),
    ):
        status, text = answer(headers, path)
        assert (status, advice in text) == (403, True), text


def test_a_cookie_works_only_at_its_own_site_and_nothing_in_the_state_folder_lets_one_in(box, served):
    here, there = signed_in(served, {}), signed_in(served, NAMED)
    assert "Secure" in served.request(f"/?token={served.token}", NAMED).getheader("Set-Cookie").split("; ")
    assert signed_in(served, there) == there
    served.process.stop()
    restarted = Server(box, served.port)
    assert [restarted.request("/api/totals", headers).status for headers in (here, there)] == [200, 200]
    (local_name, local), (remote_name, remote) = (headers["Cookie"].split("=") for headers in (here, there))
    stored = b" ".join(path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    words = set(re.findall("[0-9a-f]{64}", stored.decode("latin-1")))
    assert len(words) >= 2
    for headers, name, other in (({}, local_name, remote), (NAMED, remote_name, local)):
        for word in (*words, other):
            tried = headers | {"Cookie": f"{name}={word}", "Authorization": f"Bearer {word}"}
            assert restarted.request(f"/?token={word}&ticket={word}", tried).status == 401


def test_a_link_names_the_card_or_the_alert():
    assert link_to({"kind": "alert", "id": "0a1b", "agent": "pi"}, "https://a") == "https://a/open/alerts?alert=0a1b"
    waiting = {"kind": "needs_input", "agent": "pi", "session_id": None, "pid": 7}
    assert link_to(waiting, "https://a") == "https://a/open/?card=pi:7"
    assert link_to({"kind": "problem"}, "https://a") == "https://a/open/"


def test_a_phone_signs_in_once_and_then_follows_a_notices_link_after_its_browser_restarts(box, browser, other_site):
    def phone(cookies=()):
        return browser.new_context(viewport=PHONE, ignore_https_errors=True, storage_state={"cookies": list(cookies)})

    with tls_proxy(box.root) as proxy:
        notices = box.root / "notices"
        command = json.dumps([str(box.script("notify", f"cat >>{notices}"))])
        box.configure(f'[web]\norigin = "{proxy.origin}"\n[notifications]\ncommand = {command}')
        server = Server(box)
        proxy.target = server.port
        box.serve()
        with phone() as context:
            (page := context.new_page()).goto(server.process.wait_for("https://").strip())
            expect(page.get_by_text("No agent needs you")).to_be_visible()
            lasting = [cookie for cookie in context.cookies() if cookie["expires"] > 0]  # A restart drops the others.
        asking_agent(box, "Which database?", surface=None)
        link = json.loads(eventually(lambda: notices.exists() and notices.read_text()))["link"]
        assert link == f"{proxy.origin}/open/?card=pool:api"
        with phone(lasting) as context:
            page = context.new_page()
            page.goto(other_site)
            page.evaluate("(link) => { location = link; }", link)
            expect(page.locator(".need")).to_contain_text("Which database?")
            expect(page.locator(".need .project")).to_be_focused()


def test_a_tab_takes_the_stream_from_one_that_is_frozen(box, server, browser):
    with browser.new_context() as context:
        old, new = context.new_page(), context.new_page()
        visit(old, server)
        tools = context.new_cdp_session(old)
        tools.send("Debugger.enable")
        tools.send("Debugger.pause")
        visit(new, server)
        tools.send("Debugger.disable")
        asking_agent(box, "Which database?")
        for tab in (new, old):
            expect(tab).to_have_title("(1) Live Watch")
