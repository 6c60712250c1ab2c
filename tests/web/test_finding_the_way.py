"""Telling agents apart, and keeping one's place, in a browser."""

import re

from playwright.sync_api import expect

from tests.support.records import Claude, Pool
from tests.support.sandbox import append, eventually
from tests.web.scenes import ago, asking_agent, finishes, risky_calls
from tests.web.serving import PHONE, Server, region, visit


def test_agents_with_long_names_show_their_titles_and_the_ends_of_their_names(box, page):
    for number, title in enumerate(("Round the totals", "Add refunds"), 1):
        log = Claude(box.home, f"session-{number}", box.home / f"shop-{'feature-' * 9}tree-{number}")
        append(log.path, {"type": "ai-title", "aiTitle": title}, log.user("Go"), log.bash("make"))
        box.launch_claude(log, status="waiting")
    page.set_viewport_size(PHONE)
    visit(page, Server(box))
    for number, title in enumerate(("Round the totals", "Add refunds"), 1):
        card = page.locator(".need", has_text=title)
        start, end = card.locator(".project .shortened span").all()
        expect(end).to_contain_text(f"tree-{number}")
        is_cut = "(text) => text.scrollWidth > text.clientWidth"
        assert (start.evaluate(is_cut), end.evaluate(is_cut)) == (True, False)


def test_the_focus_follows_an_agent_as_it_moves_and_g_jumps_from_every_view(box, seance, server, page):
    (api, first), (web, second) = asking_agent(box, "Which port?"), asking_agent(box, "Which font?", "web", surface=8)
    visit(page, server)
    expect(page.locator(".need .project")).to_have_text(["api", "web"])
    jump = page.locator(".need", has_text="Which font?").get_by_role("button", name="Jump")
    jump.focus()
    first.log(api.path, api.result("80"), api.call("question", question="Which host?"))
    expect(page.locator(".need .project")).to_have_text(["web", "api"])
    expect(jump).to_be_focused()
    second.log(web.path, web.result("Inter"))
    expect(region(page, "Other agents").get_by_role("link", name="web")).to_be_focused()
    for view in "23":
        seance.focused = None
        page.keyboard.type(f"{view}g")
        eventually(lambda: seance.focused == 7)


def test_going_back_keeps_the_search_and_the_place_and_a_phone_can_list_the_keys(box, page):
    for number in range(30):
        risky_calls(box, [f"sudo refund {number}"], f"session-{number}")
    page.set_viewport_size(PHONE)
    visit(page, Server(box), "#/sessions")
    page.get_by_role("button", name="Keyboard shortcuts").click()
    expect(page.get_by_role("dialog")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    for view, rows, detail in (("3", "a.session", ".receipt"), ("2", "a.alert", ".story h2")):
        page.keyboard.type(f"{view}/refund\n")
        expect(page.locator(rows)).to_have_count(30)
        row = page.locator(rows).nth(25)
        for go_back in (page.go_back, lambda: page.keyboard.press("Escape")):
            row.click()
            expect(page.locator(detail)).to_be_visible()
            go_back()
            expect(page.get_by_role("searchbox")).to_have_value("refund")
            expect(row).to_be_in_viewport()
            expect(row).to_be_focused()


def test_a_reply_is_drawn_as_markdown_that_links_and_loads_nothing(box, page):
    log = Claude(box.home, cwd=box.project)
    reply = "## Done\n- **Fixed** `sum`\n- See [it](http://127.0.0.1:1/) ![x](/x.png) <a href=/y>z</a>\n\nPush `main`?"
    append(log.path, *ago(1, log.user("Fix it"), finishes(log, reply)))
    box.launch_claude(log, status="idle")
    visit(page, Server(box))
    expect(page.locator(".need code", has_text="main")).to_be_visible()
    page.locator(".need .project").click()
    page.get_by_role("link", name="Show conversation").click()
    expect(page.locator(".conversation h4")).to_have_text("Done")
    expect(page.locator(".conversation .reply li")).to_have_text(["Fixed sum", re.compile("it .http.*<a href=/y>")])
    expect(page.locator(".reply :is(a, img)")).to_have_count(0)


def test_a_bad_address_says_what_is_wrong_and_leads_back(server, page):
    visit(page, server)
    for view, why in {
        "alerts?severity=grave": "severity in the address must be one of critical, warning, not “grave”",
        "sessions?offset=x": "offset in the address must be a whole number",
        "alerts?alert=7": "must be an alert's id",
        "session": "The address lacks pin",
        "session?pin=codex:none": "No codex session",
        "?hours=99": "at most 24",
        "nothing": "no such view",
    }.items():
        page.goto(f"{server.origin}/#/{view}")
        expect(page.locator(".empty", has_text="This address leads nowhere")).to_contain_text(why)
    page.get_by_role("link", name="Go to the overview").click()
    expect(page.get_by_text("No agent needs you")).to_be_visible()
    page.goto(f"{server.origin}/nothing")
    expect(page.locator("body")).to_have_text("There is nothing at this address. The page is at /.")


def test_a_waiting_agents_lane_comes_before_those_at_work(box, server, page):
    for number in range(12):
        (folder := box.home / f"busy-{number}").mkdir()
        log = Pool(box.home, folder.name, folder)
        box.launch("pool", wrapped=False, surface=None, cwd=folder).log(log.path, log.start(), log.prompt())
    asking_agent(box, "Which port?", project="zoo")
    visit(page, server)
    expect(page.get_by_role("link", name="Earlier sessions")).to_be_visible()
    expect(page.locator("li.lane .project").first).to_have_text("zoo")
