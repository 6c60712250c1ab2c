"""Muting and acknowledging in bulk, on the page."""

import re

from playwright.sync_api import expect

from tests.support.records import Claude
from tests.support.sandbox import append
from tests.web.scenes import risky_calls
from tests.web.serving import Server, region, visit


def test_a_rule_is_muted_in_a_project_and_its_alerts_are_found_and_brought_back_later(box, page):
    risky_calls(box, ["rm -r one", "rm -r two"])
    other = Claude(box.home, "other", "/srv/api")
    append(other.path, *other.ran("rm -r three"))
    visit(page, Server(box), "#/alerts")
    page.locator("a.alert", has_text="rm -r one").click()
    page.get_by_role("button", name="Mute the rule in this project").click()
    expect(page.get_by_role("status")).to_contain_text("muted = true")
    expect(page.locator("a.alert")).to_contain_text(["rm -r three"])
    expect(page.locator("a.alert")).to_have_count(1)
    page.get_by_role("link", name="Mutes").click()
    page.reload()
    mutes = region(page, "Mutes")
    expect(mutes).to_contain_text(re.compile("destructive_command in ~/shop.*Hides 2 alerts.*rm -r two.*rm -r one"))
    mutes.locator("a.alert").first.click()
    expect(page.get_by_role("article")).to_contain_text("You have muted it")
    page.get_by_role("link", name="See what is muted").click()
    page.get_by_role("button", name="Unmute").click()
    expect(mutes).to_contain_text("Nothing is muted")
    page.keyboard.press("2")
    expect(page.locator("a.alert")).to_have_count(3)


def test_acknowledge_all_covers_every_page_of_the_filter_and_is_undone(box, page):
    risky_calls(box, [*(f"rm -r part{number}" for number in range(210)), "git reset --hard"])
    visit(page, Server(box), "#/alerts?q=part")
    expect(region(page, "Alerts")).to_contain_text("210 alerts")
    page.keyboard.press("A")
    expect(page.get_by_role("status")).to_contain_text("Acknowledged 210 alerts")
    assert [alert["command"] for alert in box.lines("alerts")] == ["git reset --hard"]
    page.keyboard.press("u")
    expect(region(page, "Alerts")).to_contain_text("210 alerts")


def test_acknowledge_all_spares_an_alert_that_came_after_the_list(box):
    log, server = risky_calls(box, ["rm -r seen"]), Server(box)
    box.scan()
    listed = server.get("alerts")
    append(log.path, log.user("go"), *log.ran("rm -r unseen"))
    box.scan()
    assert server.post("acknowledge-all", as_of=listed["as_of"])["ids"] == [listed["items"][0]["id"]]
