"""`serve`, and where its alerts go."""

import signal
import socket

import pytest

from tests.support.desktop import Desktop
from tests.support.records import Claude, Codebuff, Codex
from tests.support.sandbox import append, eventually
from tests.support.sidebar import notifications


@pytest.fixture
def log(box):
    return Claude(box.home, cwd=box.project)


@pytest.fixture
def desktop(box):
    with Desktop(box.root / "run") as desktop:
        yield desktop


def test_it_reports_ready_writes_the_journal_and_stops_cleanly(box, log):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := str(box.root / "notify"))
        manager.settimeout(20)
        service = box.start("serve", NOTIFY_SOCKET=address)
        assert b"READY=1" in manager.recv(4096)
        assert f"process {service.pid} holds" in box.run("serve", code=75).stderr
        append(log.path, *log.ran("sudo ls"), *log.ran("curl example.org"))
        assert service.wait_for("sudo ls").startswith("<2>Raised privileges")
        assert service.wait_for("curl example.org").startswith("<4>")
        assert service.stop() == 0
        assert manager.recv(4096) == b"STOPPING=1"


def test_what_happened_while_it_was_down_is_told_once(box, log):
    append(log.path, *log.ran("sudo one"))
    box.serve().stop()
    append(log.path, *log.ran("sudo two"))
    box.scan()
    assert [line.split("`")[1] for line in box.serve().err if line.startswith("<2>")] == ["sudo two"]


def test_sighup_reloads_and_keeps_the_old_settings_if_the_new_are_invalid(box, log):
    service = box.serve()
    for text, reply in (
        ("[rules.network_command]\nenabled = false", "Reloaded"),
        ("[oops", "Keeping the old settings"),
    ):
        box.configure(text)
        service.process.send_signal(signal.SIGHUP)
        service.wait_for(reply)
    append(log.path, *log.ran("curl example.org"), *log.ran("sudo ls"))
    service.wait_for("sudo ls")
    assert not any("curl" in line for line in service.err)


def test_a_critical_alert_goes_to_the_agents_own_pane_and_is_corrected_there(box, log, seance, desktop):
    box.launch_claude(log)
    box.serve()
    append(log.path, log.bash("sudo ls"))
    (notification,) = eventually(lambda: seance.sent("notification.create"))
    assert (notification["workspace_id"], notification["surface_id"]) == (3, 7)
    append(log.path, log.refusal())
    eventually(lambda: [line["level"] for line in seance.sent("workspace.log")] == ["error", "warning"])
    assert seance.sent("workspace.log")[1]["message"].startswith("Tried to")
    assert (len(notifications(seance)), desktop.shown) == (1, [])


@pytest.mark.parametrize(
    "evidence", ["pid in the log", "open file", "only one in the folder", "daemon and one terminal"]
)
def test_other_clients_are_found_by_their_process(box, seance, evidence):
    codex, buff = Codex(box.home, cwd=box.project), Codebuff(box.home)
    agent = box.launch("freebuff" if evidence == "pid in the log" else "codex", wrapped=False, surface=9)
    box.serve()
    if evidence == "pid in the log":
        agent.log(buff.path, buff.step_end(calls=[("run_terminal_command", {"command": "sudo ls"})]), hold=False)
    else:
        if evidence == "open file":
            box.launch("codex", wrapped=False, surface=1)
        writer = box.launch("codex", "app-server", wrapped=False, surface=1) if "daemon" in evidence else agent
        writer.log(codex.path, codex.meta(), *codex.ran("sudo ls"), hold=evidence != "only one in the folder")
    assert eventually(lambda: seance.sent("notification.create"))[0]["surface_id"] == 9


@pytest.mark.parametrize("doubt", ["reused pid", "two terminals", "daemon alone"])
def test_when_unsure_no_pane_is_guessed(box, log, seance, desktop, doubt):
    codex = Codex(box.home, cwd=box.project)
    box.serve()
    if doubt == "reused pid":
        stranger = box.spawn(["sleep", "100"], **box.pane())
        append(
            box.home / f".claude/sessions/{stranger.pid}.json",
            {"pid": stranger.pid, "sessionId": log.session, "procStart": "1"},
        )
        append(log.path, log.bash("sudo ls"))
    else:
        for surface in (1, 2) * (doubt == "two terminals"):
            box.launch("codex", wrapped=False, surface=surface)
        box.launch("codex", "app-server", wrapped=False).log(codex.path, codex.meta(), *codex.ran("sudo ls"))
    eventually(lambda: desktop.shown)
    assert {request["method"] for request in seance.requests} <= {"surface.read_screen"}


def test_a_burst_is_one_notification_updated_in_place(box, log, desktop):
    box.serve()
    append(log.path, *log.ran("curl example.org"), *log.ran("sudo ls"))
    eventually(lambda: desktop.shown)
    append(log.path, *log.ran("wget example.org"))
    eventually(lambda: len(desktop.shown) == 2)
    assert [(shown.summary, shown.replaces, shown.urgency) for shown in desktop.shown] == [
        ("2 issues in shop (1 critical)", 0, 2),
        ("3 issues in shop (1 critical)", 41, 2),
    ]


@pytest.mark.parametrize(
    ("setting", "expected"), [("false", []), ("true", [("Reached out to the network in shop", 1)])]
)
def test_a_warning_alone_pops_up_only_if_asked(box, log, desktop, setting, expected):
    box.configure(f"[notifications]\nwarnings = {setting}")
    service = box.serve()
    append(log.path, *log.ran("curl example.org"))
    service.wait_for("curl")
    service.stop()
    assert [(shown.summary, shown.urgency) for shown in desktop.shown] == expected


def test_history_is_one_summary_and_watch_adds_no_second_pop_up(box, log, desktop):
    append(log.path, *(record for n in range(700) for record in (log.user("go"), log.bash(f"sudo job{n}"))))
    box.run("watch", "--once")
    service, watch = box.serve(), box.start("watch")
    watch.wait_for("Watching")
    append(log.path, log.user("go"), *log.ran("sudo live"))
    for process in (watch, service):
        process.wait_for("sudo live")
        process.stop()
    assert [shown.summary for shown in desktop.shown] == [
        "700 issues in your agents' history (700 critical)",
        "Raised privileges in shop",
    ]


def test_watch_notifies_when_there_is_no_service(box, log, desktop):
    append(log.path, log.user("go"))
    box.start("watch").wait_for("Watching")
    append(log.path, *log.ran("sudo ls"))
    assert eventually(lambda: desktop.shown)[0].summary == "Raised privileges in shop"


def test_a_deaf_desktop_stalls_nothing(box, log, desktop):
    desktop.deaf, service = True, box.serve()
    for command in ("sudo one", "sudo two"):
        append(log.path, *log.ran(command))
        service.wait_for(command)
    assert service.stop() == 0
