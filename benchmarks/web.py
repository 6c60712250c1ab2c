"""`web` on 10,000 sessions and 50,000 alerts, in Chromium: the first view, an update, and a tab that is left open."""

import os
import time

import psutil

from benchmarks.measuring import CLI, median_ms, report, sandbox, spread, timed
from seance.text.times import format_time
from tests.support.records import Claude
from tests.support.sandbox import append
from tests.web.serving import CHROMIUM, Server, chromium

_SESSIONS, _ALERTS_EACH, _LIVE = 10_000, 5, 6
_APART = 600  # seconds, from one session to the next
_IDLE_SECONDS, _REPEATS = 30, 10
# The page notes the time itself, since asking it from outside would add to every figure.
_WHEN_SHOWN = """([selector, text]) => { window.shown = new Promise((resolve, reject) => {
    setTimeout(reject, 30_000, new Error(`${selector} never showed ${text}`));
    const isShown = () => [...document.querySelectorAll(selector)].some((node) => node.textContent.includes(text));
    const check = () => isShown() && resolve(Date.now() / 1000);
    new MutationObserver(check).observe(document, { subtree: true, childList: true, characterData: true });
}); }"""


def run():
    if not CHROMIUM:
        report("web", "needs Chromium")
        return
    with sandbox() as box, chromium() as browser:
        _write_history(box)
        timed(box, [CLI, "watch", "--once"])
        live = [Claude(box.home, f"live-{number}") for number in range(_LIVE)]
        for log in live:
            append(log.path, *_at(time.time(), log.user("Hello"), log.says("Done.")))
            box.launch_claude(log)
        _measure(box, browser, live[0])


def _measure(box, browser, log):
    started, server = time.time(), Server(box)
    report("web: from its start to its address", f"{time.time() - started:.2f} s")
    process = psutil.Process(server.process.pid)
    report("first view, while the server is still starting", f"{_first_view(browser, server)[1]:.2f} s")
    server.state()
    before = _cpu(process)
    views = [_first_view(browser, server) for _ in range(_REPEATS)]
    report("first view", spread([seconds for _, seconds, _ in views]))
    report("  the server's CPU for each", f"{1000 * (_cpu(process) - before) / _REPEATS:.0f} ms")
    report("  the page's CPU for each", f"{median_ms([cpu for *_, cpu in views]):.0f} ms")
    page = views[-1][0]
    totals = server.get("totals")["clients"][0]
    report("  of", f"{totals['sessions']} sessions, {totals['critical'] + totals['warnings']} alerts")
    questions = []
    for question in (f"Which {number}?" for number in range(_REPEATS)):
        asking = log.call("AskUserQuestion", questions=[{"question": question}])
        questions.append(_update(page, ".need", question, log, log.user("Go"), asking))
        append(log.path, *_at(time.time(), log.result("This one.")))
    report("from a question in the log to the page", spread(questions))
    commands = (f"rm -rf src/{time.time_ns()}" for _ in range(_REPEATS))
    before = _cpu(process)
    alerts = [_update(page, ".alert", command, log, log.user("Go on"), *log.ran(command)) for command in commands]
    report("from a risky call in the log to its alert on the page", spread(alerts))
    time.sleep(3)
    report("  the server's CPU for each", f"{1000 * (_cpu(process) - before) / _REPEATS:.0f} ms")
    before = _cpu(process)
    time.sleep(_IDLE_SECONDS)
    report(f"idle tab, {_LIVE} agents", f"{(_cpu(process) - before) / _IDLE_SECONDS:.2%} of a core")
    report("  the server's memory", f"{process.memory_info().rss / 1e6:.0f} MB")
    for label in ("/api/watch, the first time", "/api/watch again"):
        before = _cpu(process)
        server.get("watch")
        report(label, f"{_cpu(process) - before:.1f} s of CPU")


def _write_history(box):
    for number in range(_SESSIONS):
        log = Claude(box.home, f"session-{number}", f"/home/dev/project-{number % 100}")
        began = time.time() - _APART * (number + 1)
        calls = [record for call in range(_ALERTS_EACH) for record in log.ran(f"curl https://host{call}.example.org")]
        append(log.path, *_at(began, log.user("Look around"), *calls, log.says("Done."), apart=20))
        os.utime(log.path, (began + 300, began + 300))


def _at(moment, *records, apart=0):
    return [record | {"timestamp": format_time(moment + apart * index)} for index, record in enumerate(records)]


def _first_view(browser, server):
    """A new tab with no cookie, the seconds until it had every part of the overview, and its CPU time."""
    for context in browser.contexts:
        context.close()
    page = browser.new_page()
    parts = "#app:has(.chip):has(.agent):has(.bar[title]):has(.alert)"
    page.add_init_script(f"({_WHEN_SHOWN})(['{parts}', ''])")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    started = time.time()
    page.goto(server.url, wait_until="commit")
    seconds = page.evaluate("window.shown") - started
    metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    return page, seconds, metrics["ProcessTime"]


def _update(page, selector, text, log, *records):
    time.sleep(1)
    page.evaluate(_WHEN_SHOWN, [selector, text])
    written = time.time()
    append(log.path, *_at(written, *records))
    return page.evaluate("window.shown") - written


def _cpu(process):
    return sum(process.cpu_times()[:4])
