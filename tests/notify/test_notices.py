"""The service's live table: notices, dead rows, `wait` and `status --follow`."""

import os
import signal
from datetime import UTC, datetime

import pytest

from tests.support.desktop import Desktop
from tests.support.records import Claude, Codex
from tests.support.sandbox import append, eventually
from tests.support.scene import Scene
from tests.support.sidebar import wait_for_pill


@pytest.mark.parametrize(
    ("act", "notice", "code"),
    [
        (Scene.finish, ("finished", "Codex CLI: All done."), 0),
        (Scene.ask, ("needs_input", "Which port?"), 3),
        (lambda scene: scene.finish("Shall I push it?"), ("needs_input", "Shall I push it?"), 4),
        (Scene.kill, ("died", "Its process ended in mid-turn."), 7),
    ],
)
def test_each_outcome_gives_one_notice_and_its_exit_code(box, act, notice, code):
    scene = Scene(box)
    box.run("wait", "shop", "--timeout", "0.1", code=124)
    waiter = box.start("wait", "shop")
    act(scene)
    assert waiter.wait() == code
    assert eventually(scene.told) == [notice]
    scene.service.stop()
    box.serve().stop()
    assert scene.told() == [notice]


def test_a_death_is_told_when_the_launcher_goes_after_its_program(box):
    scene = Scene(box)
    os.kill(scene.agent.writer, signal.SIGKILL)
    assert [kind for kind, _ in eventually(scene.told)] == ["died"]


def test_an_agent_killed_together_with_its_daemon_has_died(box):
    log, terminal = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False)
    daemon = box.launch("codex", "app-server", wrapped=False)
    daemon.log(log.path, log.meta(), log.event("task_started"))
    box.serve()
    assert [(row["pid"], row["state"]) for row in box.json("status")] == [(terminal.pid, "Running")]
    for process in (terminal, daemon):
        os.killpg(process.pid, signal.SIGKILL)
    eventually(lambda: [row["ending"] for row in box.json("status", "--all")] == ["died"])


@pytest.mark.parametrize("settings", ["", "finished_after = 0\nfinished = false"])
def test_a_short_turn_and_a_silenced_kind_give_no_notice(box, settings):
    scene = Scene(box, settings)
    scene.finish()
    scene.write(scene.log.event("task_started"))
    scene.kill()
    assert [kind for kind, _ in eventually(scene.told)] == ["died"]


def test_a_notice_is_withdrawn_once_it_is_answered(box):
    with Desktop(box.root / "run") as desktop:
        scene = Scene(box)
        scene.ask()
        eventually(lambda: desktop.actions)
        assert (desktop.shown[0].summary, desktop.shown[0].body) == ("Codex CLI needs input in shop", "Which port?")
        scene.write(scene.log.output("8080"))
        eventually(lambda: not desktop.actions)


def test_in_seance_an_uncovered_client_gets_a_pill_and_notices_even_in_the_current_pane(box, seance):
    scene = Scene(box, surface=7, SEANCE_CODEX_HOOKS_DISABLED="1")
    wait_for_pill(seance, "codex-7", "Running")
    seance.focused = 7
    scene.finish("Unseen.")
    wait_for_pill(seance, "codex-7", "Idle")
    assert [sent["body"] for sent in eventually(lambda: seance.sent("notification.create"))] == ["Codex CLI: Unseen."]
    assert eventually(scene.told) == [("finished", "Codex CLI: Unseen.")]
    box.run("jump", "shop")
    assert seance.sent("surface.focus") == [{"surface_id": 7}]
    scene.agent.quit()
    eventually(lambda: seance.sent("workspace.clear_status"))


def test_what_seances_own_hooks_tell_is_not_told_again(box, seance):
    scene = Scene(box, surface=7)
    scene.finish()
    eventually(scene.told)
    scene.service.stop()
    assert seance.sent("notification.create") == seance.sent("workspace.set_status") == []


@pytest.mark.parametrize("way_out", ["dismissed", "resumed"])
def test_a_dead_row_stays_until_it_is_dismissed_or_resumed(box, way_out):
    scene = Scene(box)
    scene.write(*scene.log.ran("sudo ls"))
    scene.kill()
    eventually(lambda: box.run("status", "--short").stdout == "no agents | 1 died | 1 critical\n")
    scene.service.stop()
    assert box.json("status") == []
    assert [(row["ending"], row["critical"]) for row in box.json("status", "--all")] == [("died", 1)]
    for flags in ((), ("--next",)):
        assert box.run("wait", "codex", *flags, code=7).stdout.startswith("died: codex in ~/")
    if way_out == "dismissed":
        assert box.run("dismiss", "shop").stdout == "Dismissed 1 dead agent.\n"
    else:
        box.launch("codex", "resume", wrapped=False).log(scene.log.path, scene.log.event("task_started"))
    assert "died" not in box.run("status").stdout


def test_a_receipt_leads_the_notice_and_the_sidebar_until_an_alert_needs_the_line(box, seance):
    scene = Scene(box, surface=7, SEANCE_CODEX_HOOKS_DISABLED="1")
    failure = "Process exited with code 1\nOutput:\n1 failed, 2 passed in 0.02s\n"
    scene.write(scene.log.call("exec_command", cmd="pytest -q"), scene.log.output(failure))
    scene.finish("One test still fails.")
    assert eventually(lambda: seance.sent("notification.create"))[0]["title"] == "Done in shop: tests FAILED"
    assert seance.sent("workspace.log")[0]["message"] == "Done in shop: tests FAILED"
    assert box.json("status")[0]["tests"] == {"verdict": "failed", "command": "pytest -q"}
    scene.write(scene.log.event("task_started"), *scene.log.ran("sudo ls"))
    eventually(lambda: seance.sent("workspace.log")[-1]["level"] == "error")
    cleared = len(seance.sent("workspace.clear_log"))
    box.run("alerts", "ack", "--all")
    eventually(lambda: len(seance.sent("workspace.clear_log")) == cleared + 1)


def test_follow_prints_a_line_at_each_change(box):
    scene = Scene(box)
    follower = box.start("status", "--follow", "--waybar")
    follower.wait_for("1 running")
    scene.finish("Is <b> right?")
    follower.wait_for("1 asked")
    assert [line["class"] for line in follower.json()] == ["running", "needs-input"]
    assert "Is &lt;b&gt; right?" in follower.json()[-1]["tooltip"]


def test_an_unclear_name_is_never_guessed_at(box):
    for _ in range(2):
        box.launch("codex", wrapped=False)
    assert "More than one agent" in box.run("wait", "codex", code=1).stderr
    assert "No agent matches" in box.run("jump", "billing", code=1).stderr
    assert "No agent is waiting" in box.run("jump", code=1).stderr


def test_a_removed_store_is_rebuilt_and_changed_settings_are_taken_up(box):
    log, service = Codex(box.home, cwd=box.project), box.serve()
    append(log.path, log.meta(), *log.ran("sudo ls"), *log.ran("curl example.org"))
    service.wait_for("curl example.org")
    box.configure("[rules.network_command]\nenabled = false")
    eventually(lambda: "curl" not in box.run("alerts").stdout)
    for file in box.state.glob("alerts.db*"):
        file.unlink()
    service.wait_for("was removed")
    eventually(lambda: "sudo ls" in box.run("alerts").stdout)


def test_a_live_alert_is_news_while_a_long_history_is_read(box):
    old, new = Codex(box.home, cwd=box.project), Codex(box.home, "019a0000-0000-7000-8000-00000000beef", box.project)
    append(old.path, old.meta(), *old.ran("sudo old"), old.call("exec_command", cmd="ls"), old.output("x" * 10_000_000))
    service = box.serve()
    append(new.path, new.meta(), *new.ran("sudo new"))
    service.wait_for("sudo old")
    service.wait_for("sudo new")
    assert service.stop() == 0
    assert sum(line.startswith("<2>") for line in service.err) == 2


def test_a_sub_agents_alerts_count_in_its_parents_row(box):
    scene, child = Scene(box), Codex(box.home, "019a0000-0000-7000-8000-00000000c41d", box.project)
    parent_id = scene.log.meta()["payload"]["id"]
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent_id}}}
    scene.agent.log(child.path, child.meta(source=source), *child.ran("sudo ls"))
    eventually(lambda: [row["critical"] for row in box.json("status")] == [1])


@pytest.mark.parametrize(("status", "outcome"), [("waiting", "not_run"), ("busy", "unknown")])
def test_the_open_call_of_an_agent_that_was_killed_is_no_longer_pending(box, status, outcome):
    log = Claude(box.home, cwd=box.project)
    agent, now = box.launch_claude(log, status=status), datetime.now(UTC).isoformat()
    box.serve()
    append(log.path, *(record | {"timestamp": now} for record in (log.user("go"), log.bash("rm -rf src"))))
    eventually(lambda: [row["critical"] for row in box.json("status")] == [1])
    os.killpg(agent.pid, signal.SIGKILL)
    eventually(lambda: [alert["outcome"] for alert in box.lines("alerts")] == [outcome])
