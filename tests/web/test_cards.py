"""Answering in a browser, with scripted agents in real tmux panes."""

import re

import pytest
from playwright.sync_api import expect

from seance.store import Store
from seance.store.answers import answers_in
from tests.support.asking import AT_WORK, ENTER, ESCAPE, Asking, order
from tests.support.hooks import answer_here, decision, payload
from tests.support.records import secret
from tests.support.sandbox import eventually
from tests.support.screens import claude_approval
from tests.web.proxy import tls_proxy
from tests.web.serving import PHONE, Server, press, read, stop_the_clock, visit


@pytest.fixture
def agents(box, tmux):
    return [Asking(box, tmux, f"session-{number}") for number in range(2)]


def card(page, text):
    found = page.locator(".need:has(.answers)", has_text=text)
    expect(found).to_be_visible()
    return found


def test_keys_answer_the_selected_card_and_move_on_and_a_second_press_is_dropped(agents, server, page):
    first, second = agents
    first.asks_to_run(f"TOKEN=ghp_{secret()} make deploy\nmake notify")
    second.asks_to_run("make clean")
    visit(page, server)
    expect(card(page, "deploy").locator("pre")).to_have_text("TOKEN=[masked] make deploy\nmake notify")
    expect(card(page, "deploy")).to_contain_text("may be a secret is masked")
    expect(card(page, "clean").get_by_role("button")).to_have_text(["Allow oncey", "Denyn", "Send", "Jump to pane"])
    read(card(page, "clean"))
    page.keyboard.type("yjyy")
    expect(card(page, "clean").locator(".project")).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text("took your answer")
    assert (first.received(), second.received()) == ("1", "")
    first.asks_to_choose("Which rounding?", "Half up", "Bankers")
    read(card(page, "Which rounding?"))
    page.keyboard.press("n")
    read(card(page, "Which rounding?"))
    page.keyboard.press("b")
    eventually(lambda: (first.received(), second.received()) == ("12", ESCAPE))


def test_a_double_click_or_a_second_tab_answers_once(agents, server, page):
    agent = agents[0]
    agent.asks_to_run("make one", then=order(claude_approval("make two"), {"1": AT_WORK}))
    visit(page, server)
    allow = card(page, "make one").get_by_role("button", name="Allow once")
    read(allow)
    ((name, seen),) = server.get("requests").items()
    allow.dblclick(delay=60)
    card(page, "make two")
    assert "replaced" in server.post("answer", 400, id=name, request=seen["id"], action="allow")["error"]
    assert agent.received() == "1"


def test_a_press_on_a_card_that_has_just_changed_or_moved_is_ignored(agents, server, page):
    first, second = agents
    first.asks_to_run("make one")
    second.asks_to_run("make two")
    page.set_viewport_size(PHONE)
    visit(page, server)
    click_as_soon_as = """(text) => new Promise((done) => new MutationObserver((_, observer) => {
        const top = document.querySelector(".need");
        if (!top.textContent.includes(text) || !top.querySelector(".answers")) return;
        observer.disconnect();
        done(top.querySelector(".answers .primary").dispatchEvent(new MouseEvent("click", { detail: 1 })));
    }).observe(document.body, { subtree: true, childList: true, characterData: true }))"""
    for change, text in (
        (lambda: first.draw(order(claude_approval("make other"))), "make other"),
        (lambda: first.draw(AT_WORK, "busy"), "make two"),
    ):
        read(card(page, "make two"))
        page.keyboard.press("Shift")
        page.evaluate(f"(text) => {{ window.clicked = ({click_as_soon_as})(text); }}", text)
        change()
        page.evaluate("window.clicked")
        expect(page.get_by_role("status")).to_contain_text("nothing was sent")
        page.get_by_role("button", name="Close this notice").click()
    assert (first.received(), second.received()) == ("", "")


def test_words_that_miss_their_field_answer_nothing(agents, server, page):
    first, second = agents
    first.ends_on("Shall I **push** it?")
    second.asks_to_run("make clean")
    visit(page, server)
    read(card(page, "make clean"))
    page.keyboard.press("Shift")
    card(page, "push").get_by_role("textbox").focus()
    first.write(first.log.user("Yes"))
    first.draw(AT_WORK, "busy")
    eventually(lambda: page.locator(".need").count() == 1)
    page.keyboard.type("just say no, 2")
    expect(page.locator(".need:focus-within")).to_have_count(0)
    page.reload()
    read(card(page, "make clean"))
    page.keyboard.type("just say no, 2")
    expect(page.locator(".need:focus-within")).to_have_count(1)
    assert (page.url, second.received()) == (f"{server.origin}/", "")


def test_a_key_first_shows_the_end_of_a_long_command_and_an_unknown_dialog_has_only_jump(agents, server, page):
    agents[0].asks_to_run("\n".join(f"echo {number}" for number in range(20)))
    agents[1].draw(order(claude_approval("sk-…", title="Do you want to use this API key?")))
    page.set_viewport_size(PHONE | {"height": 400})
    visit(page, server)
    read(card(page, "echo 19"))
    page.keyboard.type("jy")
    expect(page.get_by_role("button", name="Allow once")).to_be_in_viewport()
    assert agents[0].received() == ""
    page.keyboard.press("y")
    eventually(lambda: agents[0].received() == "1")
    unknown = page.locator(".need", has_text="no dialog that can be answered safely").last
    expect(unknown.locator("button, input")).to_have_text(["Jump to pane"])


def test_a_phone_lifts_a_refusal_and_types_a_reply_through_the_proxy(box, agents, browser):
    first, second = agents
    with tls_proxy(box.root) as proxy:
        box.configure(f'[guard]\naction = "deny"\n[web]\norigin = "{proxy.origin}"')
        first.write(first.log.bash(command := "git push --force origin main"))
        call = payload(first.log, tool_name="Bash", tool_input={"command": command}, tool_use_id=first.log.last)
        assert decision(answer_here(box, "claude-code", call)) == "deny"
        blocked = "PreToolUse:Bash hook error: seance-monitor stopped this call"
        first.write(first.log.result(blocked, error=True, toolDenialKind="permission-rule"))
        first.ends_on("The guard stopped me.")
        second.ends_on("Two ways:\n1. **Round** once\n2. Round each line\n\nWhich do you want?")
        server = Server(box)
        proxy.target = server.port
        with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True, ignore_https_errors=True) as context:
            stop_the_clock(context)
            page = context.new_page()
            page.goto(server.process.wait_for("https://").strip())
            expect(card(page, "Which do you want?").locator("li")).to_have_text(["Round once", "Round each line"])
            refusal = card(page, re.compile(f"The guard refused.*{command}"))
            read(refusal)
            refusal.get_by_role("button", name="Allow and retry").tap()
            eventually(lambda: first.received().endswith(f"same call again.{ENTER}"))
            first.draw(AT_WORK, "busy")
            expect(page.locator(".need")).to_have_count(1)
            page.get_by_role("textbox").fill("The first")
            press(page.get_by_role("button", name="Send"))
            eventually(lambda: second.received() == f"The first{ENTER}")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with Store.open() as store:
        assert [one.source for one in answers_in(store, "claude-code", "session-0")] == ["web, from another device"]
