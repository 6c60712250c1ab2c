"""Sessions that move between agents, and what is left on a pane when an agent or the service has moved on."""

import os
import signal
import time
from contextlib import closing

import pytest

from seance.linux import processes
from seance.linux.waiting import wait
from seance.live.matching import Evidence
from seance.live.table import LiveTable
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from tests.support.pi import Pi
from tests.support.records import THREAD, Codebuff, Codex, Pool
from tests.support.sandbox import eventually, held_by
from tests.support.scene import Scene
from tests.support.sidebar import wait_for_pill
from tests.support.tmux import Tmux

UNCOVERED = {"SEANCE_CODEX_HOOKS_DISABLED": "1"}


def rows(box, *fields):
    return sorted(tuple(row[field] for field in fields) for row in box.json("status", "--all"))


@pytest.fixture
def tmux(box):
    with Tmux(box) as server:
        server.pane = server.new_session()
        server.flag = lambda: server.show(server.pane, "#{@seance-monitor}")
        server.launch = {"surface": None, **server.variables(server.pane)}
        yield server


def test_a_session_that_was_left_goes_to_the_agent_that_resumes_it(box):
    box.serve()
    old, new = (Pi(box.home, name, box.project, "$now") for name in ("aaaa", "bbbb"))
    first = box.launch("pi", wrapped=False)
    for log in (old, new):
        first.log(log.path, log.header(), log.user("go"), log.says("Done."), hold=False)
        eventually(lambda log=log: rows(box, "session_id") == [(log.session,)])
    second = box.launch("pi", "--session", "aaaa", wrapped=False, surface=8)
    second.log(old.path, old.user("more"), old.call("bash", command="make"), hold=False)
    expected = [("7", "bbbb", "Idle"), ("8", "aaaa", "Running")]
    eventually(lambda: rows(box, "pane", "session_id", "state") == expected)


def test_a_session_that_a_daemon_holds_goes_to_the_terminal_that_resumes_it(box):
    log, daemon = Codex(box.home, cwd=box.project), box.launch("codex", "app-server", wrapped=False, surface=None)
    daemon.log(log.path, log.meta(), log.event("task_started"), log.event("task_complete"))
    box.serve()
    box.launch("codex", "resume", "--last", wrapped=False, surface=8)
    box.json("status")
    daemon.log(log.path, log.event("task_started") | {"timestamp": "$now"})
    eventually(lambda: rows(box, "pane", "session_id", "state") == [("8", THREAD, "Running")])


def test_without_the_service_the_session_of_an_agent_run_as_a_command_is_not_its_parents(box):
    parent, child = (Pi(box.home, name, box.project, "$now") for name in ("aaaa", "bbbb"))
    agent = box.launch("pi", wrapped=False)
    agent.log(parent.path, parent.header(), parent.user("go"), parent.call("bash", command="pi -p x"), hold=False)
    agent.log(child.path, child.header(), child.user("x"), child.says("Fine."), hold=False)
    box.json("status")  # A log's times are only as fine as a millisecond.
    agent.log(parent.path, parent.result("Fine."), hold=False)
    assert rows(box, "session_id", "state") == [("aaaa", "Running")]


def test_an_agent_that_is_judged_by_activity_does_not_die_by_writing_as_it_quits(box, seance):
    box.configure("[status]\nidle_after = 600")
    box.serve()
    agent = box.start("run", "--name", "acme", "--log-dir", ".", "--", "cat", **box.pane())
    eventually(lambda: rows(box, "state") == [("Idle",)])
    (box.project / "chat.jsonl").write_text("/exit\n")
    eventually(lambda: rows(box, "state") == [("Running",)])
    agent.process.stdin.close()
    eventually(lambda: rows(box, "state") == [])


def test_wait_next_does_not_take_an_exit_for_the_turn_before(box):
    scene = Scene(box)
    scene.finish()
    waiter = box.start("wait", "--next")
    eventually(lambda: any("pidfd" in name for name in held_by(waiter.pid)))
    scene.agent.quit()
    assert waiter.wait() == 8


def test_a_dead_row_does_not_come_back_once_its_session_was_resumed(box):
    scene = Scene(box)
    scene.kill()
    eventually(scene.told)
    scene.service.stop()
    resumed = box.launch("codex", "resume", wrapped=False)
    resumed.log(scene.log.path, scene.log.event("task_complete"))
    assert rows(box, "pid") == [(resumed.pid,)]
    resumed.quit()
    assert rows(box, "pid") == []


@pytest.mark.parametrize("way_out", ["dismissed", "resumed"])
def test_the_flag_of_a_death_goes_with_its_row(box, tmux, way_out):
    scene = Scene(box, **tmux.launch)
    scene.kill()
    eventually(lambda: "died" in tmux.flag())
    if way_out == "dismissed":
        box.run("dismiss")
    else:
        box.launch("codex", "resume", wrapped=False, **tmux.launch).log(scene.log.path, scene.log.event("task_started"))
    eventually(lambda: not tmux.flag())


def test_an_answer_takes_back_the_flag_that_an_earlier_service_set(box, tmux):
    scene = Scene(box, **tmux.launch)
    scene.ask()
    eventually(tmux.flag)
    scene.service.stop(signal.SIGKILL)
    box.serve()
    scene.write(scene.log.output("8080"))
    eventually(lambda: not tmux.flag())


def test_a_new_session_takes_back_the_flag_of_a_question(box, tmux):
    scene, new = Scene(box, **tmux.launch), Codex(box.home, THREAD[:-1] + "f", box.project)
    scene.finish("Shall I push it?")
    eventually(tmux.flag)
    scene.agent.log(new.path, new.meta() | {"timestamp": "$now"})
    eventually(lambda: not tmux.flag())


def test_the_flag_of_an_alert_goes_when_it_is_acknowledged(box, tmux):
    scene = Scene(box, **tmux.launch)
    scene.write(*scene.log.ran("sudo ls"))
    eventually(lambda: "sudo ls" in tmux.flag())
    box.run("alerts", "ack", "--all")
    eventually(lambda: not tmux.flag())


def test_of_two_agents_that_share_a_pill_the_more_urgent_is_shown(box, seance):
    scene, other = Scene(box, surface=7, **UNCOVERED), Codex(box.home, THREAD[:-1] + "f", box.project)
    scene.ask()
    box.launch("codex", wrapped=False, **UNCOVERED).log(other.path, other.meta(), other.event("task_started"))
    eventually(lambda: rows(box, "state") == [("Needs input",), ("Running",)])
    scene.service.stop()  # All that it had to send has now arrived.
    assert seance.sent("workspace.set_status")[-1]["value"] == "Needs input"


def test_a_pill_that_a_busy_seance_has_missed_is_sent_again(box, seance):
    scene = Scene(box, surface=7, **UNCOVERED)
    wait_for_pill(seance, "codex-7", "Running")
    with seance.changed:  # While this is held, the stand-in answers nothing.
        scene.finish()
        eventually(scene.told)
    wait_for_pill(seance, "codex-7", "Idle")


def test_a_binary_that_outlives_its_launcher_is_the_same_agent_and_dies_once(box):
    log, agent = Codebuff(box.home), box.launch("codebuff", wrapped=False)
    agent.log(log.path, log.prompt(), log.step())
    with closing(LiveTable(Discovery(Home(str(box.home), {}), {}), Settings(), 0.0)) as table:
        table.advance(time.time())
        deaths = []
        for pid in (agent.pid, agent.writer):
            os.kill(pid, signal.SIGKILL)
            assert wait(table.descriptors, 10)
            changes = [change for _ in range(2) for _, change in table.advance(time.time())]
            deaths.append([change.status.ended.ending for change in changes if change.status.ended])
    assert deaths == [[], ["died"]]


def test_a_log_that_begins_during_a_survey_goes_to_the_agent_that_holds_it(box, monkeypatch):
    idle, busy = (box.launch("pool", wrapped=False) for _ in range(2))
    log, bytes_written = Pool(box.home, cwd=box.project), processes.bytes_written

    def begin_log(pid):  # The survey asks this just after its first look at a process's open files.
        if pid == busy.writer and not log.path.exists():
            busy.log(log.path, log.start(), log.prompt())
        return bytes_written(pid)

    monkeypatch.setattr(processes, "bytes_written", begin_log)
    with closing(LiveTable(Discovery(Home(str(box.home), {}), {}), Settings(), 0.0)) as table:
        table.advance(time.time())
        found = {agent.pid: agent.match.evidence for agent in table.agents}
    assert found == {idle.pid: Evidence.NONE, busy.pid: Evidence.OPEN}
