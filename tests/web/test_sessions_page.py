"""Finding a session in Chromium."""

from playwright.sync_api import expect

from tests.support.records import Claude, Codex
from tests.support.sandbox import append
from tests.web.serving import Server


def test_a_search_shows_the_passage_and_opens_at_its_turn(box, page):
    log, other = Claude(box.home), Codex(box.home)
    append(
        log.path, log.user("Set up the shop"), log.says("Ready."), log.user("Next"), log.says("<b>Refunds</b> work.")
    )
    append(log.path, *(record for turn in range(25) for record in (log.user(f"Step {turn}"), log.says("Done."))))
    append(other.path, other.meta(), other.message("user", "Something else"))
    page.goto(f"{Server(box).url}#/sessions")
    rows = page.locator("a.session")
    expect(rows).to_have_count(2)
    page.get_by_role("searchbox").fill("refu")
    expect(rows).to_contain_text(["Set up the shop"])
    expect(rows.locator("mark")).to_have_text("Refunds")
    rows.click()
    expect(page.get_by_role("list", name="Conversation").get_by_text("<b>Refunds</b> work.")).to_be_in_viewport()
