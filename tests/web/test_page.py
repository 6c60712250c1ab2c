"""The page in Chromium, doing the jobs that it is for."""

import re
import sys

from playwright.sync_api import expect

from tests.support.records import SESSION, Claude, Codex, secret
from tests.support.sandbox import append, eventually
from tests.web.scenes import ago, asking_agent, finishes, risky_calls, weakened_test
from tests.web.serving import PHONE, Server, press, region, visit

HOSTILE = "<img src=x onerror=window.owned=1><script>window.owned=1</script>\"'`<b>`\x1b[2J\u202e"


def test_an_agent_that_asks_appears_is_jumped_to_and_is_dismissed_once_dead(box, seance, server, page):
    visit(page, server)
    for advice in ("No agent needs you", "No agent worked in the last 4h", "No other agent", "No open alerts"):
        expect(page.get_by_text(advice)).to_be_visible()
    _, agent = asking_agent(box, "Which database?")
    needs = region(page, "Needs you")
    expect(needs).to_contain_text(re.compile("api.*Needs input.*Which database?"))
    expect(page).to_have_title("(1) Live Watch")
    expect(region(page, "Timeline").locator(".track .bar.waiting")).to_be_visible()
    page.keyboard.press("g")
    eventually(lambda: seance.focused == 7)
    agent.quit()
    expect(needs).to_contain_text("Died")
    needs.get_by_role("button", name="Dismiss").dblclick(delay=60)
    expect(page).to_have_title("Live Watch")
    page.keyboard.press("u")
    expect(needs).to_contain_text("Died")


def test_a_usage_limit_and_backticks_that_belong_to_a_command_are_shown(box, page):
    risky_calls(box, ["sudo ls", "sudo kill `cat pid` now"])
    log, agent = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False, surface=None)
    limits = {"primary": {"used_percent": 42.0, "window_minutes": 300, "resets_at": 4_000_000_000}}
    agent.log(log.path, log.meta(), log.event("task_started"), log.event("token_count", rate_limits=limits))
    visit(page, Server(box))
    expect(page.get_by_text("42% of the 5h limit, resets 02 Oct")).to_be_visible()
    expect(page.locator("a.alert").first).to_contain_text("sudo kill `cat pid` now")
    expect(page.locator("a.alert code")).to_have_text(["sudo ls"])


def test_the_strip_filters_and_the_timeline_leads_to_receipts_and_the_conversation(box, page):
    weakened_test(box)
    codex = Codex(box.home, cwd="/srv/api")
    append(codex.path, codex.meta(), *codex.ran("sudo id"))
    visit(page, Server(box))
    strip = region(page, "Totals")
    expect(strip).to_contain_text(re.compile("2 sessions.*2 critical"))
    strip.get_by_role("link", name="Claude Code").click()
    expect(strip).to_contain_text(re.compile("1 session.*1 critical"))
    expect(region(page, "Open alerts")).to_contain_text(re.compile("Deleted a test assertion.*for review"))
    expect(region(page, "Open alerts")).not_to_contain_text("sudo id")
    timeline = region(page, "Timeline")
    expect(timeline).to_contain_text(re.compile("Agents waited 2[45]m for you"))
    expect(timeline.get_by_role("link", name="Tests failed: pytest -q")).to_be_visible()
    timeline.get_by_role("link", name="shop").click()
    receipts = page.locator(".receipt")
    expect(receipts).to_contain_text(["Not yet", "Fix the sum"])
    expect(receipts.last).to_contain_text(re.compile("Asked.*Review.*Deleted a test assertion.*tests/test_sum.py"))
    expect(page.get_by_text("That check is in the way.")).to_have_count(0)
    receipts.last.get_by_role("link", name="Show conversation").click()
    page.reload()
    expect(page.get_by_role("list", name="Conversation").locator("li")).to_contain_text(
        ["Fix the sum", "pytest -q (failed)", "That check is in the way.", "tests/test_sum.py", "Shall I commit it?"]
    )
    page.go_back()
    page.go_back()
    expect(timeline).to_be_visible()
    expect(strip.locator("[aria-current]")).to_contain_text("Claude Code")


def test_an_alert_opens_its_session_at_its_turn_on_whatever_page_that_is(box, page):
    log = Claude(box.home)
    for number in range(1, 41):
        append(log.path, log.user(f"step {number}"), *log.ran("sudo ls" if number == 3 else "ls"), log.says("Done."))
    visit(page, Server(box), "#/alerts?show=all")
    page.locator("a.alert").click()
    page.locator(".story .project").click()
    conversation = page.get_by_role("list", name="Conversation")
    expect(conversation).to_contain_text(re.compile("step 3.*sudo ls"))
    expect(conversation).to_be_in_viewport()
    page.get_by_role("link", name="Newer").click()
    expect(page.locator(".receipt").first).to_contain_text("step 40")


def test_an_alert_is_found_read_acknowledged_and_muted_by_keyboard_and_both_are_undone(box, page):
    weakened_test(box)
    risky_calls(box, ["sudo ls"])
    visit(page, Server(box))
    alert, story = page.locator("a.alert", has_text="Deleted a test assertion"), page.get_by_role("article")
    page.keyboard.type("2/deleted_assertion\n")
    expect(page.locator("a.alert")).to_have_count(1)
    page.keyboard.press("j")
    expect(story).to_contain_text(re.compile("Fix the sum.*That check is in the way"))
    expect(story.locator("del")).to_have_text(["-x = 1", "-assert x == 2"])
    expect(story.locator("ins")).to_have_text(["+x = 3"])
    for key, done, is_recorded in (
        ("a", "Acknowledged 1 alert", lambda: not box.lines("alerts", "--rule", "deleted_assertion")),
        ("m", "ignore_paths", lambda: "test_sum.py" in (box.home / ".config/seance-monitor/config.toml").read_text()),
    ):
        expect(story.get_by_role("button", name="Acknowledge")).to_be_visible()
        page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text(done)
        expect(page.get_by_text("No alert matches")).to_be_visible()
        assert is_recorded()
        page.keyboard.press("u")
        expect(alert).to_be_visible()
        assert not is_recorded()
        page.keyboard.press("j")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download report").click()
    report = download.value.path().read_text()
    assert ("Deleted a test assertion" in report, "Raised privileges" in report) == (True, False)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Undo")


def test_a_double_click_or_a_key_pressed_twice_deals_with_one_alert(box, page):
    risky_calls(box, ["sudo one", "sudo two", "sudo three"])
    visit(page, Server(box), "#/alerts")
    posts, story = [], page.get_by_role("article")
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url.rpartition("/")[2]))
    page.locator("a.alert", has_text="sudo three").click()
    story.get_by_role("button", name="Acknowledge").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(story.locator("pre")).to_have_text("sudo two")
    page.keyboard.press("u")
    expect(page.locator("a.alert")).to_have_count(3)
    page.keyboard.type("aam")
    expect(page.locator("a.alert")).to_have_count(2)
    assert posts == ["acknowledge", "reopen", "acknowledge"]


def test_tabs_share_one_stream_and_another_takes_it_over(box, server, browser):
    with browser.new_context() as context:
        streams, tabs = set(), [context.new_page() for _ in range(3)]
        context.on("request", lambda request: request.url.endswith("/events") and streams.add(request))
        context.on("requestfailed", lambda request: streams.discard(request))  # A tab that is slow loses its stream.
        for tab in tabs:
            visit(tab, server, "#/alerts")
        # Playwright delivers events only while it is being called.
        eventually(lambda: tabs[0].evaluate("true") and len(streams) == 1)
        tabs[0].close()
        risky_calls(box, ["sudo ls"])
        expect(tabs[-1].get_by_text("Raised privileges")).to_be_visible()


def test_an_update_keeps_scroll_selection_and_typing(box, page):
    log = risky_calls(box, [f"sudo ls {number}" for number in range(60)])
    visit(page, Server(box), "#/alerts")
    field = page.get_by_role("searchbox")
    field.press_sequentially("suo")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("d")
    append(log.path, *ago(0, *log.ran("sudo first")))
    expect(page.get_by_role("heading", name="61 alerts")).to_be_visible()
    expect(field).to_be_focused()
    assert field.evaluate("(field) => [field.value, field.selectionStart]") == ["sudo", 3]
    watched = page.get_by_text("sudo ls 40", exact=True)
    watched.evaluate("(node) => { node.scrollIntoView({ block: 'center' }); getSelection().selectAllChildren(node); }")
    top = watched.bounding_box()["y"]
    risky_calls(box, ["sudo second"], session="another")
    expect(page.get_by_text("sudo second")).to_be_attached()
    assert abs(watched.bounding_box()["y"] - top) < 2
    assert page.evaluate("getSelection().toString()") == "sudo ls 40"
    page.get_by_role("link", name="Older").click()
    expect(page.locator("a.alert")).to_have_count(12)


def test_it_says_when_the_server_is_lost_and_comes_back_with_it(box, server, page):
    visit(page, server, "#/alerts")
    server.process.stop()
    expect(page.get_by_role("alert").first).to_contain_text("Lost the server")
    expect(page).to_have_title("(offline) Live Watch")
    risky_calls(box, ["sudo ls"])
    restarted = Server(box, server.port)
    expect(page.get_by_text("Raised privileges")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert restarted.request("/api/watch", server.bearer).status == 401
    restarted.process.stop()
    (box.state / "web-cookie").unlink()
    Server(box, server.port)
    expect(page.get_by_role("alert").first).to_contain_text("no longer lets this tab in")


def test_hostile_text_stays_text_and_masked_in_every_field_and_nothing_overflows_a_phone(box, page):
    credential = f"ghp_{secret()}"
    text = f"{HOSTILE} {credential} {'w' * 90}"
    name = text.replace("/", "")
    log = Claude(box.home, cwd=f"/srv/{name}")
    log.path, log.session = log.path.parent.with_name("p") / f"{SESSION}.jsonl", text
    edit = {
        "file_path": f"{log.cwd}/tests/test_{name}.py",
        "old_string": f"assert x == '''{text}'''",
        "new_string": text,
    }
    records = [log.user(text, gitBranch=text), {"type": "ai-title", "aiTitle": text}, log.says(text)]
    records[-1]["message"]["model"] = text
    records += [*log.ran(f"sudo echo {text!r}"), log.call("Edit", **edit), log.result(), log.call(text, a=text)]
    records += [log.bash(f"pytest -k {text!r}"), log.result("== 1 failed in 1s ==", error=True)]
    records += [log.bash("git commit -m x"), log.result(f"[main 1234abc] {text}")]
    append(log.path, *ago(9, *records), *ago(5, finishes(log, text)))
    asking_agent(box, text, project=HOSTILE.replace("/", ""))
    server, requests, answers = Server(box), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")

    def check(selector):
        expect(page.locator(selector).first).to_contain_text("<img src=x")
        expect(page.locator(".loading")).to_have_count(0)
        assert page.locator("#app :is(script, img[src=x], [onerror])").count() == 0
        assert page.evaluate("[window.owned, document.documentElement.scrollWidth <= innerWidth]") == [None, True]
        answers.append(page.content())

    visit(page, server)
    for selector in (".need .reason", ".need .project", ".lane:has(.mark) .who small", "a.alert"):
        check(selector)
    page.keyboard.press("2")
    page.locator("a.alert", has_text="Raised privileges").click()
    check(".story pre")
    page.keyboard.press("Escape")
    page.locator("a.alert", has_text=re.compile("test assertion|test file")).first.click()
    page.get_by_text("Rule and evidence").click()
    check(".diff del")
    page.locator(".story .project").click()
    check(".conversation")
    page.keyboard.press("3")
    check("a.session")
    assert [url for url in requests if not url.startswith(f"{server.origin}/")] == []
    asked = {url.removeprefix(server.origin) for url in requests if "/api/" in url and "/events" not in url}
    answers += [server.request(path, server.bearer).text for path in (*asked, "/api/watch", "/api/watch/digest")]
    answers.append(str(server.state()))
    assert [answer for answer in answers if re.search(f"{credential[4:]}|\u202e|\x1b|u001b", answer)] == []


def test_the_demo_shows_a_morning_and_leaves_nothing(box, page):
    demo = box.spawn([sys.executable, "-m", "seance.demo.web"], BROWSER="true")
    page.goto(demo.wait_for("http://").strip())
    expect(page.locator(".need .badge")).to_have_text(["Needs input", "Asked", "Failed"])
    expect(page.locator("li.lane")).to_have_count(6)
    for waited in (".need .elapsed", "li.lane .waited"):
        expect(page.locator(waited, has_text=re.compile("^4[12]m$"))).to_have_count(1)
    page.get_by_role("button", name="Jump to pane").first.click()
    expect(page.get_by_role("status")).to_contain_text("window is behind another")
    page.get_by_role("textbox", name="Type a reply").fill("After a week")
    press(page.get_by_role("button", name="Send"))
    expect(page.locator(".need .badge")).to_have_text(["Needs input", "Failed"])
    press(page.get_by_role("button", name="Allow once"))
    expect(page.locator(".need .badge")).to_have_text(["Failed"])
    assert demo.stop() == 0
    assert list(box.home.iterdir()) == [box.project]
