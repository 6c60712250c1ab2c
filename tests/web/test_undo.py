"""A turn's diff and its undo on the page."""

from playwright.sync_api import expect

from tests.support.snapshotted import MINE, Snapshotted
from tests.web.serving import Server, visit


def test_an_alert_is_undone_and_reversed_and_a_receipt_offers_the_same(box, page):
    agent = Snapshotted(box)
    alert, server = agent.wipe_my_work(), Server(box)
    assert "Give `pin` and `turn`" in server.post("undo-turn", 400, pin=agent.pin)["error"]
    assert server.request("/api/undo-turn", {}, "POST", f'{{"alert": "{alert}"}}').status == 401

    def press(name):
        page.get_by_role("button", name=name).click()

    visit(page, server, f"#/alerts?alert={alert}")
    press("Show changes")
    expect(page.locator(".diff del")).to_have_text(["-my notes", f"-{MINE.strip()}"])
    press("Undo this turn")
    expect(page.get_by_text("recreate NOTES.md")).to_be_visible()
    assert agent.read("NOTES.md") is None
    press("Put back 2 files")
    expect(page.get_by_text("Restored 2 files and deleted 0.")).to_be_visible()
    assert agent.read("NOTES.md") == "my notes\n"
    press("Reverse this")
    press("Put back 2 files")
    expect(page.get_by_text("Restored 1 file and deleted 1.")).to_be_visible()

    page.goto(f"{server.origin}/#/session?pin={agent.pin}")
    press("Undo this turn")
    expect(page.get_by_text("recreate NOTES.md")).to_be_visible()
    agent.repo.write({"NOTES.md": "typed meanwhile"})
    press("Put back 2 files")
    expect(page.get_by_text("Skipped NOTES.md: it has changed since.")).to_be_visible()
