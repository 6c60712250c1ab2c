"""The timeline keeps every wait, and invents none."""

import json
import os
import signal
import time

import pytest

from seance.linux.birth import FILE_CLOCK_LAG
from seance.store import Store
from seance.store.timeline import live_phases
from tests.support.opencode import OpenCode
from tests.support.records import Claude, Cursor
from tests.support.sandbox import append, eventually
from tests.web.scenes import ago, finishes, risky_calls, weakened_test
from tests.web.serving import Server


def minutes_ago(moment):
    return moment and round((time.time() - moment) / 60)


def between(earliest, latest):
    return pytest.approx((earliest + latest) / 2, abs=abs(latest - earliest) / 2 + 2 * FILE_CLOCK_LAG)


def lanes(server):
    return {lane["pin"].partition(":")[2]: lane["stretches"] for lane in server.get("timeline", hours=24)["items"]}


def in_minutes(stretches):
    return [(one["phase"], minutes_ago(one["start"]), minutes_ago(one["end"])) for one in stretches]


def waits(server, log):
    return [(one["start"], one["end"]) for one in lanes(server).get(log.session, ()) if one["phase"] == "waiting"]


def started(box):
    server = Server(box)
    server.state()
    return server


def report(box, agent, **changes):
    path = box.home / f".claude/sessions/{agent.pid}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def at_work(box, session="first"):
    log = Claude(box.home, session, box.project)
    agent = box.launch_claude(log, status="busy")
    append(log.path, *ago(0, log.user("Go"), log.bash("make")))
    return log, agent


def asks(box, log, agent):
    append(log.path, *ago(0, log.result(), finishes(log, "Shall I commit it?")))
    report(box, agent, status="idle")


def open_wait(server, log):
    """The start of the wait that lasts, once there is one."""
    return eventually(lambda: [start for start, end in waits(server, log) if end is None])[0]


def ended_wait(server, log):
    ((start, end),) = eventually(lambda: (found := waits(server, log)) and found[-1][1] and found)
    return start, end


def stored_waits():
    with Store.open() as store:
        return [phase for phase in live_phases(store, 0) if phase.phase == "waiting"]


def test_a_lane_has_the_phases_the_alerts_and_the_failed_tests(box):
    weakened_test(box)
    server = Server(box)
    server.state()
    (lane,) = server.get("timeline")["items"]
    stretches = [(one["phase"], minutes_ago(one["start"]), minutes_ago(one["end"])) for one in lane["stretches"]]
    assert stretches == [("running", 60, 40), ("waiting", 40, 15), ("running", 15, 10)]
    assert {(mark["kind"], minutes_ago(mark["time"])) for mark in lane["marks"]} >= {("tests", 55), ("critical", 50)}
    (lane,) = server.get("timeline", hours=0.5)["items"]
    assert (minutes_ago(lane["stretches"][0]["start"]), lane["marks"]) == (30, [])
    assert server.get("timeline", hours=0.1)["items"] == server.get("timeline", client="codex")["items"] == []
    weakened = lanes(server)
    next(box.home.glob(".claude/projects/*/*.jsonl")).unlink()
    assert lanes(started(box)) == weakened


def test_a_log_alone_shows_neither_work_nor_a_wait_in_a_session_that_was_left(box):
    cut, asked = Claude(box.home, "cut"), Claude(box.home, "asked")
    append(cut.path, *ago(60, cut.user("Go")), *ago(50, cut.bash("make")), *ago(10, cut.user("Again")))
    append(asked.path, *ago(300, asked.user("Go")), *ago(290, finishes(asked, "Shall I commit it?")))
    append(asked.path, *ago(20, asked.user("Yes")), *ago(15, finishes(asked, "Done.")))
    found = lanes(started(box))
    assert in_minutes(found["cut"]) == [("running", 60, 50), ("idle", 50, 10)]
    assert in_minutes(found["asked"]) == [("running", 300, 290), ("idle", 290, 20), ("running", 20, 15)]


def test_the_totals_cover_the_lanes_of_every_page(box):
    for number in range(5):
        log = Claude(box.home, f"session-{number}")
        append(log.path, *ago(30, log.user(f"Go {number}")), *ago(28, finishes(log, "Shall I commit it?")))
        append(log.path, *ago(18, log.user(f"Yes {number}")), *ago(17 - number, finishes(log, "Done.")))
    server = started(box)
    pages = [server.get("timeline", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [(len(page["items"]), page["has_more"]) for page in pages] == [(2, True), (2, True), (1, False)]
    assert [lane["pin"][-1] for page in pages for lane in page["items"]] == list("43210")
    for page in pages:
        assert [round(page["totals"][phase]["seconds"] / 60) for phase in ("waiting", "running")] == [50, 25]


def test_what_a_fork_has_copied_is_only_in_the_originals_lane(box):
    log, fork = Claude(box.home, "original"), Claude(box.home, "fork")
    history = [*ago(30, log.user("Go")), *ago(28, finishes(log, "Shall I commit it?"))]
    history += [*ago(18, log.user("Yes")), *ago(17, finishes(log, "Done."))]
    append(log.path, *history)
    eventually(lambda: time.time() > log.path.stat().st_mtime + FILE_CLOCK_LAG)
    append(fork.path, *(record | {"sessionId": fork.session} for record in history))
    append(fork.path, *ago(9, fork.user("Explain")), *ago(5, finishes(fork, "It adds.")))
    server = started(box)
    assert in_minutes(lanes(server)["fork"]) == [("running", 9, 5)]
    totals = server.get("timeline")["totals"]
    assert [round(totals[phase]["seconds"] / 60) for phase in ("waiting", "running")] == [10, 7]


@pytest.mark.parametrize("leaving", ["quit", "clear"])
def test_a_wait_ends_when_its_agent_leaves_and_a_resume_does_not_bridge_the_gap(box, leaving):
    log, agent = at_work(box)
    server = started(box)
    asks(box, log, agent)
    began, left = open_wait(server, log), time.time()
    agent.quit() if leaving == "quit" else report(box, agent, sessionId="second")
    start, end = wait = ended_wait(server, log)
    assert start == began < left <= end
    eventually(lambda: time.time() > end + 1 / os.sysconf("SC_CLK_TCK"))  # The kernel dates a launch by whole ticks.
    report(box, agent, sessionId=log.session) if leaving == "clear" else (
        agent := box.launch_claude(log, status="idle")
    )
    assert open_wait(server, log) > end
    report(box, agent, status="busy")
    append(log.path, *ago(0, log.user("Yes"), log.bash("git commit")))
    eventually(lambda: lanes(server)[log.session][-1]["phase"] == "running")
    assert (waits(server, log)[0], len(waits(server, log))) == (wait, 2)


@pytest.mark.parametrize("is_seen_waiting", [True, False])
def test_a_resumed_session_waits_only_since_its_agent_came(box, is_seen_waiting):
    log = Claude(box.home, cwd=box.project)
    append(log.path, *ago(50, log.user("Go")), *ago(40, finishes(log, "Shall I commit it?")))
    agent = box.launch_claude(log, status="idle")
    server = is_seen_waiting and started(box)
    assert not server or minutes_ago(open_wait(server, log)) == 0
    report(box, agent, status="busy")
    append(log.path, *ago(0, log.user("Yes"), log.bash("git commit")))
    server = server or started(box)
    expected = [("running", 50, 40), ("idle", 40, 0), ("waiting", 0, 0), ("running", 0, None)]
    eventually(lambda: in_minutes(lanes(server)[log.session]) == expected)


def test_the_wait_of_a_dead_agent_outlasts_its_row(box):
    log, agent = at_work(box)
    server = started(box)
    os.killpg(agent.pid, signal.SIGKILL)
    (dead,) = server.state(lambda state: state["agents"] and state["agents"][0]["is_gone"])["agents"]
    began, dismissed = open_wait(server, log), time.time()
    server.post("dismiss", id=dead["id"])
    start, end = ended_wait(server, log)
    assert start == began < dismissed <= end


def test_two_followers_a_mute_and_a_change_of_settings_leave_one_whole_wait(box):
    box.configure("")
    risky_calls(box, ["sudo ls"])
    log, agent = at_work(box)
    service, server = box.serve(), started(box)
    asked = time.time()
    report(box, agent, status="waiting")
    open_wait(server, log)
    began = between(asked, time.time())
    server.post("mute", id=server.get("alerts", show="all")["items"][0]["id"])
    box.configure("[notifications]\nfinished_after = 30")
    eventually(lambda: sum("Watching" in line for line in [*service.out, *service.err]) > 1)
    answered = time.time()
    report(box, agent, status="busy")
    eventually(lambda: all(wait.ended for wait in stored_waits()))
    start, end = ended_wait(server, log)
    assert (start, end) == (began, between(answered, time.time()))
    assert [one["phase"] for one in lanes(server)[log.session]] == ["running", "waiting", "running"]
    assert server.get("timeline")["totals"]["waiting"] == {"seconds": end - start, "lasting": 0}


@pytest.mark.parametrize("then", ["waits", "is answered", "goes on and quits", "quits"])
def test_a_wait_survives_the_killing_of_the_service(box, then):
    log, agent = at_work(box)
    service, asked = box.serve(), time.time()
    report(box, agent, status="waiting")
    (stored,) = eventually(lambda: [wait for wait in stored_waits() if wait.seen > wait.started + 1])
    os.kill(service.pid, signal.SIGKILL)
    service.process.wait()
    (stored,) = stored_waits()
    if then == "is answered":
        report(box, agent, status="busy")
    elif then == "goes on and quits":
        append(log.path, *ago(0, log.result(), finishes(log, "Done.")))
    if "quits" in then:
        agent.quit()
    expected = {"waits": None, "quits": stored.seen}.get(then, between(stored.seen, time.time()))
    assert waits(started(box), log) == [(between(asked, stored.started), expected)]


def test_a_log_with_no_times_keeps_the_work_that_was_seen(box):
    log, agent = Cursor(box.home, cwd=box.project), box.launch("cursor-agent", wrapped=False)
    server = started(box)
    agent.log(log.path, log.user("Go"), log.call("Shell", command="make"))
    server.state(lambda state: [row["state"] for row in state["agents"]] == ["Running"])
    agent.log(log.path, log.says("Done."), log.ended())
    server.state(lambda state: state["agents"][0]["state"] == "Idle")
    agent.quit()
    server.state(lambda state: not state["agents"])
    assert in_minutes(lanes(server)[log.chat]) == [("running", 0, 0)]


def test_an_agent_of_an_unknown_client_has_a_lane(box, seance, server):
    (logs := box.project / "logs").mkdir()
    box.start("run", "--name", "acme", "--log-dir", logs, "--", "cat", **box.pane())
    server.state(lambda state: state["agents"])
    (lane,) = server.get("timeline")["items"]
    assert (lane["client"], lane["pin"], lane["stretches"][-1]["end"]) == ("acme", None, None)


def test_of_the_chats_in_one_database_only_the_live_one_takes_its_agents_state(box):
    past, live = OpenCode(box.home, "ses_past", live=True), OpenCode(box.home, "ses_live", box.project, live=True)
    append(past.path, past.start(), *past.prompt("Go"), *past.says("Done."))
    box.launch("opencode", wrapped=False, surface=0)
    append(live.path, live.start(), *live.prompt("Go"), live.request(), live.call("question", questions=[]))
    server = Server(box)
    server.state(lambda state: not state["is_reading_history"] and state["agents"] and state["agents"][0]["needs_user"])
    lasting = [
        (lane["pin"], stretch["phase"])
        for lane in server.get("timeline")["items"]
        for stretch in lane["stretches"]
        if stretch["end"] is None
    ]
    assert lasting == [("opencode:ses_live", "waiting")]
