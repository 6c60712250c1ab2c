"""The timeline says what the state machine said."""

import json
import time

import pytest

from seance.agents import get_client
from seance.sessions import reader
from seance.sessions.course import Course
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.past import Phase
from seance.settings import AgentSettings
from tests.support.opencode import OpenCode
from tests.support.records import Claude, Pool
from tests.support.sandbox import append, eventually
from tests.web.scenes import ago, finishes, weakened_test
from tests.web.serving import Server


def log_at(client, path):
    return get_client(client).logs_in(str(path))[0]


def minutes_ago(moment):
    return moment and round((time.time() - moment) / 60)


def phases(client, path, since=0.0):
    read = Course(log_at(client, path), AgentSettings(), since)
    read.read(time.time())
    return [(minutes_ago(start), phase) for start, phase in read.phases]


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
    assert (
        server.get("timeline", hours=0.1) == server.get("timeline", client="codex") == {"items": [], "has_more": False}
    )


def test_after_every_record_the_phase_is_the_one_that_status_would_show(box):
    pool = Pool(box.home)
    records = [pool.start(), pool.prompt(), pool.call("shell", cmd="make"), pool.request(), pool.approve()]
    records += [pool.result(), pool.says("Which one?"), pool.exit(), pool.prompt(), pool.says("Done."), pool.exit()]
    followed, seen = None, set()
    for number, record in enumerate(records):
        append(pool.path, *ago(20 - number, record))
        now = time.time() - 60 * (20 - number) + 30
        log = log_at("pool", pool.path)
        followed = followed or Course(log, AgentSettings(), 0.0)
        session = FollowedSession(get_client("pool"), log, AgentSettings(), Owner())
        for one in (followed, session):
            one.read(now)
            one.tick(now)
        ended = session.tracker.ending
        seen.add(expected := Phase.of(session.status.state, ended and ended.ending))
        assert [Phase.IDLE, *(phase for _, phase in followed.phases)][-1] is expected
    assert seen == set(Phase)


def test_a_turn_that_logged_no_end_does_not_run_until_the_next(box):
    log = Claude(box.home)
    append(log.path, *ago(60, log.user("Go")), *ago(50, log.bash("make")), *ago(10, log.user("Again")))
    assert phases("claude-code", log.path) == [(60, "running"), (50, "idle"), (10, "running")]


@pytest.mark.parametrize(("since", "first"), [(25, 60), (200, 100)])
def test_only_as_much_of_a_long_log_is_read_as_reaches_back_far_enough(box, monkeypatch, since, first):
    log = Claude(box.home)
    for minutes in range(100, 0, -10):
        append(log.path, *ago(minutes, log.user("Go")), *ago(minutes - 5, finishes(log, "Done.")))
    turn = log.path.stat().st_size // 10
    monkeypatch.setattr(reader, "_WINDOWS", (turn + 20, 6 * turn + 20))
    assert phases("claude-code", log.path, time.time() - 60 * since)[0] == (first, "running")


def test_a_wait_that_no_log_shows_is_noted_by_the_service_and_drawn_later(box):
    log = Claude(box.home, cwd=box.project)
    append(log.path, *ago(5, log.user("Go"), log.bash("make")))
    agent = box.launch_claude(log, status="waiting")
    service = box.serve()
    assert box.json("status")[0]["state"] == "Needs input"
    time.sleep(1)  # A shorter wait is not kept.
    report = box.home / f".claude/sessions/{agent.pid}.json"
    report.write_text(json.dumps(json.loads(report.read_text()) | {"status": "busy"}))
    eventually(lambda: box.json("status")[0]["state"] == "Running")
    service.stop()
    server = Server(box)
    server.state()
    (lane,) = server.get("timeline")["items"]
    assert [stretch["phase"] for stretch in lane["stretches"]] == ["running", "waiting", "running"]
    assert lane["stretches"][-1]["end"] is None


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
