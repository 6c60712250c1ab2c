"""A receipt's files on the page."""

from playwright.sync_api import expect

from tests.support.records import Claude
from tests.support.sandbox import append
from tests.support.turns import edited, ends, ran
from tests.web.serving import Server, visit


def test_a_long_list_opens_in_full_and_says_what_it_rests_on(box, page):
    log = Claude(box.home)
    edits = [record for number in range(20) for record in edited(log, f"src/part{number}.py")]
    append(log.path, log.user("Split it"), *edits, *ran(log, "mv old.py new.py"), *ends(log))
    visit(page, Server(box))
    page.keyboard.press("3")
    page.locator("a.session").click()
    expect(page.locator(".receipt")).to_contain_text("By the log alone")
    expect(page.get_by_text("renamed from old.py")).to_be_hidden()
    page.get_by_text("and 9 more").click()
    expect(page.get_by_text("renamed from old.py")).to_be_visible()
