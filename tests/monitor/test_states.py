"""The pill follows the log, through the real wrappers and monitor."""

import pytest

from tests.support.records import Codebuff, Pool
from tests.support.sandbox import COMMAND, Agent, eventually, held_by
from tests.support.sidebar import notifications, pill, pill_history, wait_for_pill


@pytest.fixture(params=["fork", "upstream", "no ctl"])
def hook_events(request, box):
    return box.install_ctl(request.param) if request.param != "no ctl" else list


def test_a_pool_turn_looks_the_same_by_every_route(box, seance, hook_events):
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    script = [
        ([], "Idle"),
        ([pool.start(), pool.prompt()], "Running"),
        ([pool.call("shell", cmd="pytest -q")], "Running pytest -q"),
        ([pool.request()], "Needs input"),
        ([pool.approve()], "Running pytest -q"),
        ([pool.result()], "Running"),
        ([pool.call("edit", "c2", path="/x/calc.py")], "Editing calc.py"),
        ([pool.result("edit", "c2"), pool.call("question", "c3", question="Which store?")], "Needs input"),
        ([pool.result("question", "c3", observation="disk")], "Running"),
        ([pool.says("All\npass."), pool.exit(), pool.record("session.input.processed")], "Idle"),
    ]
    for records, expected in script:
        agent.log(pool.path, *records)
        wait_for_pill(seance, "pool-7", expected)
    box.quit_wrapped(agent)
    assert seance.pills == {}
    assert notifications(seance) == [
        ("Pool", "Permission: Wants to run pytest -q"),
        ("Pool", "Waiting: Which store?"),
        ("Completed in shop", "tests stale: not run since the last edit, 1 file. All pass."),
    ]


def test_the_fork_is_driven_through_its_hooks_in_order(box, seance):
    hook_events, agent, log = box.install_ctl(), box.launch("freebuff"), Codebuff(box.home)
    for records, expected in (([], "Idle"), ([log.prompt()], "Running"), ([log.finished()], "Idle")):
        agent.log(log.path, log.noise(), *records)
        wait_for_pill(seance, "freebuff-7", expected)
    box.quit_wrapped(agent)
    assert hook_events() == ["session-start", "prompt-submit", "stop", "session-end"]


@pytest.mark.parametrize("poll", [False, True])
def test_the_monitor_polls_only_if_the_settings_say_so(box, seance, poll):
    box.configure(f"[logs]\npoll = {str(poll).lower()}\n")
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    for records, expected in (([], "Idle"), ([pool.start(), pool.prompt()], "Running"), ([pool.exit()], "Idle")):
        agent.log(pool.path, *records)
        wait_for_pill(seance, "pool-7", expected)
    assert ("anon_inode:inotify" in held_by(box.monitor_of(agent).pid)) is not poll


def test_text_is_cut_between_characters(box, seance, hook_events):
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    agent.log(pool.path, pool.start(), pool.prompt(), pool.call("shell", cmd="echo " + "日本語" * 9))
    eventually(lambda: (pill(seance, "pool-7") or "").startswith("Running echo 日本語"))
    agent.log(pool.path, pool.says("語" * 100), pool.exit())
    assert eventually(lambda: notifications(seance))[0][1].startswith("語" * 60)


ENDINGS = {
    "esc": (lambda log: [log.cancelled(), log.finished("error")], []),
    "failure": (lambda log: [log.failed(message="boom"), log.finished("error")], [("Codebuff failed in shop", "boom")]),
    "402": (
        lambda log: [log.failed(message="pay", statusCode=402)],
        [("Codebuff failed in shop", "Out of credits (HTTP 402): pay")],
    ),
    "done": (lambda log: [log.step_end("Fixed."), log.finished(), log.finished()], [("Completed in shop", "Fixed.")]),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_ending_goes_idle_and_is_announced_as_what_it_is(box, seance, ending):
    box.install_ctl()
    agent, log, (records, announced) = box.launch("codebuff"), Codebuff(box.home), ENDINGS[ending]
    agent.log(log.path, log.prompt(), log.step())
    wait_for_pill(seance, "codebuff-7", "Running")
    agent.log(log.path, *records(log))
    wait_for_pill(seance, "codebuff-7", "Idle")
    box.quit_wrapped(agent)
    assert notifications(seance) == announced


def test_an_open_question_in_the_transcript_needs_input_until_the_step_ends(box, seance):
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt(), log.step())
    agent.order("save", str(log.path.with_name("chat-messages.json")), log.question("Which store?"))
    wait_for_pill(seance, "freebuff-7", "Needs input")
    agent.log(log.path, log.step_end())
    wait_for_pill(seance, "freebuff-7", "Running")
    box.quit_wrapped(agent)
    assert notifications(seance) == [("Freebuff", "Waiting: Which store?")]


def test_a_turn_that_ends_with_no_record_ends_with_its_saved_state(box, seance):
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    for message in ("The session ended before this response completed.", "Invalid API key"):
        agent.order(
            "save", str(log.path.with_name("run-state.json")), {"output": {"type": "error", "message": message}}
        )
    assert eventually(lambda: notifications(seance)) == [("Freebuff failed in shop", "Invalid API key")]
    wait_for_pill(seance, "freebuff-7", "Idle")


@pytest.mark.parametrize(("build", "announcements"), [("fork", 0), ("upstream", 1)])
def test_pools_own_hooks_announce_for_it_where_they_work(box, seance, build, announcements):
    (settings := box.home / ".config/poolside/settings.yaml").parent.mkdir(parents=True)
    settings.write_text("hooks:\n  Stop:\n    - command: seance ctl pool-hook stop\n")
    box.install_ctl(build)
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    agent.log(pool.path, pool.start(), pool.prompt())
    wait_for_pill(seance, "pool-7", "Running")
    agent.log(pool.path, pool.exit())
    wait_for_pill(seance, "pool-7", "Idle")
    box.quit_wrapped(agent)
    assert len(notifications(seance)) == announcements


def test_a_burst_collapses_to_the_latest_state(box, seance):
    box.install_ctl()
    agent, pool = box.launch("pool"), Pool(box.home, cwd=box.project)
    agent.log(
        pool.path, pool.start(), pool.prompt(), *(pool.call("shell", f"c{n}", cmd=f"job {n}") for n in range(300))
    )
    wait_for_pill(seance, "pool-7", "Running job 299")
    assert len(pill_history(seance, "pool-7")) < 30


@pytest.mark.parametrize(("quiet", "announcements"), [("false", 1), ("true", 0)])
def test_a_strange_format_falls_back_to_activity(box, seance, quiet, announcements):
    box.configure(f"[status]\nidle_after = 0.5\nquiet = {quiet}")
    agent = box.launch("freebuff")
    wait_for_pill(seance, "freebuff-7", "Idle")
    agent.log(Codebuff(box.home).path, "not JSON", "nor this")
    eventually(lambda: pill_history(seance, "freebuff-7") == ["Idle", "Running", "Idle"])
    box.quit_wrapped(agent)
    assert len(notifications(seance)) == announcements


def test_activity_mode_by_setting_ignores_the_markers(box, seance):
    box.configure('[agents.freebuff]\nmode = "activity"\nidle_after = 0.3')
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    wait_for_pill(seance, "freebuff-7", "Idle")
    agent.log(log.path, log.prompt())
    eventually(lambda: pill_history(seance, "freebuff-7") == ["Idle", "Running", "Idle"])


@pytest.mark.parametrize("through", ["run", "wrapper"])
def test_any_other_agent_gets_activity_mode_with_no_code(box, seance, through):
    logs, program = box.home / "not yet/logs", box.install_agent("aider")
    box.configure(
        f'[status]\nidle_after = 0.3\n[agents.aider]\nlog_dir = "{logs}"\npattern = "*.txt"'
        if through == "wrapper"
        else ""
    )
    if through == "wrapper":
        box.run("install", "--no-service")
        command = [box.home / ".local/share/seance-monitor/bin/aider"]
    else:
        command = [
            *COMMAND,
            "run",
            "--name",
            "aider",
            "--log-dir",
            logs,
            "--pattern",
            "*.txt",
            "--idle-after",
            "0.3",
            "--",
            program,
        ]
    agent = box.spawn(command, Agent, **box.pane())
    wait_for_pill(seance, "aider-7", "Idle")
    agent.log(logs / "2026/chat.txt", "anything")
    eventually(lambda: pill_history(seance, "aider-7") == ["Idle", "Running", "Idle"])
    assert agent.quit() == 0
    wait_for_pill(seance, "aider-7", None)


def test_run_with_a_missing_program_is_127(box):
    assert "command not found" in box.run("run", "--name", "x", "--log-dir", ".", "--", "nothing-here", code=127).stderr


def test_a_mistake_in_the_settings_is_logged_and_shown_in_the_pane(box, seance):
    box.configure("[status]\nidle_afer = 1")
    agent, log = box.launch("freebuff"), Codebuff(box.home)
    agent.log(log.path, log.prompt())
    wait_for_pill(seance, "freebuff-7", "Running")
    assert "status.idle_afer is not a setting" in (box.state / "monitor.log").read_text()
    assert "status.idle_afer is not a setting" in seance.sent("notification.create")[0]["body"]
