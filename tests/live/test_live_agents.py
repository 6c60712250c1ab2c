"""`status`."""

import os
import pwd
import shutil
import signal
import subprocess

import psutil
import pytest

from seance.linux.processes import read_process
from seance.live.survey import ProcessTree, is_at_home
from tests.support.records import Claude, Codebuff, Codex, Pool
from tests.support.sandbox import append, eventually
from tests.support.sidebar import wait_for_pill


def agents(box):
    return [agent for agent in box.json("status") if agent["cwd"] == str(box.project)]


def states(box):
    return [(agent["agent"], agent["state"], agent["tool"]) for agent in agents(box)]


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("busy", "Running"),
        ("waiting", "Needs input"),
        ("shell", "Idle"),
        ("idle", "Idle"),
        (None, "Running"),
        ("pondering", "Running"),
    ],
)
def test_claude_codes_state_is_its_status_files_until_it_dies(box, status, state):
    log = Claude(box.home, cwd=box.project)
    process = box.launch_claude(log, status=status)
    append(log.path, log.user("go"), *log.ran("sudo ls"), log.bash("pytest -q"))
    (agent,) = agents(box)
    assert (agent["state"], agent["tool"], agent["critical"]) == (
        state,
        {"Running": "Running pytest -q", "Needs input": "Wants to run pytest -q"}.get(state),
        1,
    )
    line = box.run("status", "--short").stdout
    assert state.lower() in line
    assert line.endswith("| 1 critical\n")
    assert "~/shop" in box.run("status").stdout
    os.killpg(process.pid, signal.SIGKILL)  # left unreaped: a zombie is not live either
    assert agents(box) == []


def test_codex_does_not_claim_to_know_of_an_approval(box):
    codex, process = Codex(box.home, cwd=box.project), box.launch("codex", wrapped=False)
    assert [(agent["state"], agent["note"]) for agent in agents(box)] == [("Idle", "no log found yet")]
    process.log(
        codex.path,
        codex.meta(),
        codex.event("task_started"),
        codex.message("user", "x" * 200_000),
        codex.call("exec_command", cmd="make"),
    )
    assert states(box) == [("codex", "Running", "Running make")]
    assert "cannot tell" in agents(box)[0]["note"]
    process.log(codex.path, codex.output(), codex.call("request_user_input", questions=[{"question": "Which?"}]))
    assert states(box) == [("codex", "Needs input", None)]


def test_a_log_that_the_daemon_still_holds_is_live_only_with_a_terminal(box):
    codex = Codex(box.home, cwd=box.project)
    daemon, terminal = box.launch("codex", "app-server", wrapped=False), box.launch("codex", wrapped=False)
    daemon.log(codex.path, codex.meta(), codex.event("task_started"), codex.event("task_complete"))
    assert [(agent["pid"], agent["session_id"]) for agent in agents(box)] == [(terminal.pid, codex.thread)]
    terminal.quit()
    assert agents(box) == []


def test_wrapped_or_not_each_agent_is_listed_once_with_those_that_wait_first(box, seance):
    pool, buff = Pool(box.home, cwd=box.project), Codebuff(box.home)
    box.launch("freebuff", wrapped=False).log(buff.path, buff.prompt(), hold=False)
    box.launch("pool").log(pool.path, pool.start(), pool.prompt(), pool.call("shell", cmd="make"), pool.request())
    wait_for_pill(seance, "pool-7", "Needs input")
    assert states(box) == [("pool", "Needs input", "Wants to run make"), ("freebuff", "Running", None)]
    explanation = box.run("doctor", **box.pane()).stdout
    assert pool.path.name in explanation
    assert "an unanswered request for approval. Bound because the agent has it open" in explanation


def test_a_start_time_agrees_with_psutil_whatever_the_process_is_called(box):
    (program := box.bin / "a) Z (b").symlink_to(shutil.which("sleep"))
    pid = box.spawn([program, "100"]).pid
    assert read_process(pid).started == pytest.approx(psutil.Process(pid).create_time(), abs=2)


def test_a_second_process_in_the_folder_does_not_borrow_the_first_ones_session(box):
    log, (first, second) = Claude(box.home, cwd=box.project), (box.launch("claude", wrapped=False) for _ in range(2))
    append(log.path, log.user("go"))
    report = {"pid": first.pid, "sessionId": log.session, "cwd": log.cwd, "status": "busy"}
    append(box.home / f".claude/sessions/{first.pid}.json", report)
    assert [(agent["pid"], agent["state"]) for agent in agents(box)] == [(first.pid, "Running"), (second.pid, "Idle")]


@pytest.mark.parametrize("client", ["codebuff", "freebuff"])
def test_the_service_binds_a_chat_that_begins_after_it_has_seen_the_agent(box, client):
    log, agent = Codebuff(box.home), box.launch(client, wrapped=False)
    box.serve()
    agent.log(log.path, log.prompt(), hold=False)
    eventually(lambda: [row["log"] for row in agents(box)] == [str(log.path)])


def test_the_service_follows_an_agent_of_no_known_client(box, seance):
    (logs := box.home / "logs").mkdir()
    box.configure("[status]\nidle_after = 600")
    box.serve()
    box.start("run", "--name", "acme", "--log-dir", logs, "--", "cat", **box.pane())
    eventually(lambda: states(box) == [("acme", "Idle", None)])
    append(logs / "chat.jsonl", "hello")
    eventually(lambda: states(box) == [("acme", "Running", None)])


def test_a_wrapped_launch_is_found_even_while_it_changes_program(box, seance):
    again = box.script("again", 'exec "$0"')
    launch = box.start("run", "--name", "acme", "--log-dir", box.home, "--", again, **box.pane())
    wait_for_pill(seance, "acme-7", "Idle")
    assert all(launch.pid in ProcessTree(str(box.home)).wrapped for _ in range(100))


def test_a_process_with_another_home_is_not_ours_even_while_it_changes_program(box):
    for _ in range(20):
        with subprocess.Popen(["bash", "-c", "exec sleep 0.01"], env=box.variables | {"HOME": box.root}) as other:
            while other.poll() is None:
                assert not is_at_home(other.pid, str(box.home))


def test_a_process_that_names_no_home_has_the_accounts(box):
    with subprocess.Popen(["cat"], env={"PATH": os.defpath}, stdin=subprocess.PIPE) as cleaned:
        eventually(lambda: is_at_home(cleaned.pid, pwd.getpwuid(os.getuid()).pw_dir))
        assert not is_at_home(cleaned.pid, str(box.home))


def test_a_process_that_shows_no_environment_is_ours(box):
    with subprocess.Popen(["/bin/cat"], env={}, stdin=subprocess.PIPE) as hidden:
        eventually(lambda: is_at_home(hidden.pid, str(box.home)))
