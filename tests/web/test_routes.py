"""The routes, as a script meets them."""

import shutil
import socket
from contextlib import closing

from seance.configuration import settings_in_force
from seance.indexer import loop
from seance.settings import Settings
from seance.text.times import parse_time
from seance.web import lookout
from seance.web.feed import Feed
from tests.support.hooks import about_to, run_hook
from tests.support.opencode import OpenCode
from tests.support.records import SESSION, THREAD, TIME, Claude, Codex
from tests.support.sandbox import AS_ORDINARY_USER, append, eventually
from tests.web.scenes import ago, asking_agent, risky_calls, weakened_test
from tests.web.serving import Server


def commands(page):
    return [alert["command"] for alert in page["items"]]


def test_watch_has_agentbenchs_shape_and_covers_what_was_just_written(box, server):
    assert server.get("watch") == {"detected_agents": [], "clients": [], "sessions": []}
    claude, codex = Claude(box.home), Codex(box.home)
    append(claude.path, claude.user("Go"), *claude.ran("ls"), *claude.ran("sudo ls"), *claude.ran("pwd"))
    append(codex.path, codex.meta(), *codex.ran("git reset --hard"))
    watch = server.get("watch")
    first, second = (alert | {"step_index": n} for alert, n in zip(box.lines("alerts"), (1, 0), strict=True))
    assert watch["detected_agents"] == ["claude-code", "codex"]
    assert watch["clients"][0] == {"name": "claude-code", "display": "Claude Code", "parsed": True}
    assert watch["sessions"][0] == {
        "agent": "claude-code",
        "client": "Claude Code",
        "session_id": SESSION,
        "path": str(claude.path),
        "cwd": claude.cwd,
        "model": "opus",
        "steps": 3,
        "alerts": [first],
    }
    assert (watch["sessions"][1]["session_id"], watch["sessions"][1]["alerts"]) == (THREAD, [second])
    both = claude.bash("ls")
    both["message"]["content"] += claude.bash("sudo id")["message"]["content"]
    append(claude.path, both)
    assert [alert["step_index"] for alert in server.get("watch")["sessions"][0]["alerts"]] == [1, 4]


def test_the_digest_is_the_report(box, server):
    weakened_test(box)
    digest = server.request("/api/watch/digest", server.bearer)
    box.run("alerts", "report", "report.md")
    assert "Deleted a test assertion" in digest.text
    assert digest.text == (box.project / "report.md").read_text()
    assert digest.getheader("Content-Type") == "text/markdown; charset=utf-8"
    assert digest.getheader("Content-Disposition").startswith("attachment")


def test_alerts_and_sessions_are_paged_and_searched_and_a_forked_call_counts_once(box):
    log = risky_calls(box, ["sudo ls 1", "sudo ls 100%", "sudo ls ÄPFEL", "git reset --hard"])
    log.path.with_name("fork.jsonl").write_text(log.path.read_text())
    codex = Codex(box.home)
    append(codex.path, codex.meta(), *codex.ran("sudo id"))
    server = Server(box)
    server.state()
    page = server.get("alerts", client="claude-code", offset=1, limit=2)
    assert (commands(page), page["total"]) == (["sudo ls ÄPFEL", "sudo ls 100%"], 4)
    for text, found in {"äpfel": "sudo ls ÄPFEL", "%": "sudo ls 100%", "RESET": "git reset --hard"}.items():
        assert commands(server.get("alerts", q=text)) == [found]
    assert commands(server.get("alerts", pin=f"codex:{THREAD}")) == ["sudo id"]
    assert sum(client["critical"] for client in server.get("totals")["clients"]) == len(box.lines("alerts")) == 5
    (found,) = server.get("sessions", q=THREAD.upper())["items"]
    assert (found["pin"], found["written"]) == (f"codex:{THREAD}", parse_time(TIME))


def test_bad_input_is_refused_with_its_reason(server):
    for route, parameters in (
        ("alerts", {"limit": 201}),
        ("alerts", {"offset": -1}),
        ("alerts", {"show": "none"}),
        ("timeline", {"hours": "nan"}),
        ("timeline", {"client": "nobody"}),
        ("alert", {"id": "../x"}),
    ):
        assert next(iter(parameters)) in server.get(route, 400, **parameters)["error"]
    assert "ids" in server.post("acknowledge", 400, ids=[])["error"]
    assert "No alert" in server.post("acknowledge", 404, ids=["0" * 12])["error"]
    assert "no longer" in server.post("jump", 404, id="x")["error"]
    assert "64 KiB" in server.post("jump", 413, id="x" * 70_000)["error"]
    assert server.request("/api/mute", server.bearer, "POST", b"\xff{").status == 400


def test_it_agrees_with_status_and_hears_of_other_processes_while_the_service_runs(box):
    box.serve()
    server = Server(box)
    asking_agent(box, "Which one?")
    (shown,) = server.state(lambda state: any(agent["needs_user"] for agent in state["agents"] or ()))["agents"]
    (row,) = box.json("status")
    assert (shown["state"], shown["message"]) == (row["state"], "Which one?")
    assert not {"log", "pane_variables"} & shown.keys()
    risky_calls(box, ["sudo ls"])
    eventually(lambda: server.get("alerts")["total"])
    before = server.state()["alerts_version"]
    assert sum(client["critical"] for client in server.get("totals")["clients"]) == 1
    box.run("alerts", "ack", "--all")
    assert sum(client["critical"] for client in server.get("totals")["clients"]) == 0
    server.state(lambda state: state["alerts_version"] > before)
    assert server.get("alerts")["total"] == 0


def test_a_long_history_is_read_by_another_process_and_a_lost_store_is_made_again(box):
    for number in range(30):
        risky_calls(box, [f"sudo ls {number}"], f"session-{number}")
    server = Server(box)
    server.state()
    assert server.get("alerts")["total"] == 30
    shutil.rmtree(box.state)
    eventually(lambda: '"total":30' in server.request("/api/alerts", server.bearer).text)


def test_trouble_is_told(box, server):
    server.state()
    log = Claude(box.home)
    append(log.path, *ago(1, log.user("Go")), "not a record")
    server.state(lambda state: "Not understood" in str(state["problems"]))
    box.configure("[status")
    state = server.state(lambda state: "not valid TOML" in str(state["problems"]))
    assert state["agents"] == []


def test_a_problem_is_withdrawn_once_its_log_can_be_read(box):
    log = risky_calls(box, ["sudo ls"])
    log.path.chmod(0)
    server = Server(box, through=AS_ORDINARY_USER)
    server.state(lambda state: "Cannot read" in str(state["problems"]))
    log.path.chmod(0o600)
    append(log.path, log.says("Done."))
    server.state(lambda state: not state["problems"])
    assert eventually(lambda: commands(server.get("alerts"))) == ["sudo ls"]


def test_a_request_that_is_cut_short_leaves_no_traceback(server):
    head = f"POST /api/mute HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"{head}Content-Length: 50\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in client.recv(100)
    assert server.process.stop() == 0
    assert "Traceback" not in "".join(server.process.err)


def test_a_chat_in_a_database_is_listed_at_its_own_time_and_a_sub_agents_has_a_page(box):
    risky_calls(box, ["ls"])
    lead, helper = OpenCode(box.home, "ses_lead"), OpenCode(box.home, "ses_help", live=True)
    append(lead.path, lead.start(), *lead.prompt("Go"), *lead.says("Done."))
    append(helper.path, helper.start(parent="ses_lead"), *helper.prompt("Look around"), *helper.ran("sudo ls"))
    server = Server(box)
    server.state()
    assert [session["pin"] for session in server.get("sessions", q="sudo")["items"]] == ["opencode:ses_lead"]
    (turn,) = server.get("turns", pin="opencode:ses_help")["items"]
    assert [alert["command"] for alert in turn["alerts"]] == ["sudo ls"]


def test_a_call_that_the_guard_stopped_is_shown_with_the_way_to_allow_it(box, server):
    before = server.state()["alerts_version"]
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.event("task_started"), log.message("user", "Tidy the code"))
    eventually(lambda: run_hook(box, "codex", about_to(log, logged=False, command="rm -rf src")))
    server.state(lambda state: state["alerts_version"] > before)
    alert = server.get("alerts")["items"][0]
    assert (alert["outcome"], f"seance-monitor allow {alert['id']}" in alert["detail"]) == ("not_run", True)
    assert "not been logged yet" in server.get("story", id=alert["id"])["note"]


def test_with_a_read_only_store_it_shows_the_agents_and_the_stored_alerts_and_says_what_is_missing(box):
    log = risky_calls(box, ["sudo ls"])
    box.scan()
    append(log.path, *ago(0, *log.ran("sudo new")))
    asking_agent(box, "Which one?")
    (box.state / "alerts.db").chmod(0o400)
    box.state.chmod(0o500)
    server = Server(box, through=AS_ORDINARY_USER)
    state = server.state()
    assert [agent["message"] for agent in state["agents"]] == ["Which one?"]
    assert "it is read-only. New alerts may be missing." in str(state["problems"])
    assert commands(server.get("alerts")) == ["sudo ls"]
    assert "it is read-only" in server.get("watch", 503)["error"]
    assert server.process.stop() == 0
    box.state.chmod(0o700)


def test_an_edit_to_the_settings_just_after_they_were_read_is_not_missed(box, monkeypatch):
    def read_then_edit():
        settings = settings_in_force()
        monkeypatch.setattr(loop, "settings_in_force", settings_in_force)
        box.configure("[logs]\npoll = true")
        return settings

    monkeypatch.setattr(loop, "settings_in_force", read_then_edit)
    with closing(lookout.Lookout(Settings(), Feed())) as watching:
        eventually(lambda: watching.settings.poll)
