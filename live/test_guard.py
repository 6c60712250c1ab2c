"""The guard beside a real client, after a real `install --hooks`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from clients import CLIENTS, ClaudeCode, Codex, CodexInCodeMode, OpenCode
from driving import PRODUCT, output, until
from model import Call, Run, Say

HOME = Path.home()
FAILURES = HOME / ".local/state/seance-monitor/guard-failures"
NOTICES = HOME / "notices"
DENY = '[guard]\naction = "deny"'


def for_clients(*clients):
    return pytest.mark.parametrize("client", clients, ids=lambda client: client.id)


def with_settings(text):
    return pytest.mark.parametrize("settings", [text], ids=[""])


@pytest.fixture
def hooked(pane):
    """A pane whose project has work to lose, and whose client has our hooks. No test may end with a counted failure."""
    (pane.project / "src").mkdir()
    (pane.project / "src/calc.py").write_text("def add(a, b):\n    return a - b\n")
    (pane.project / "test_calc.py").write_text(
        "import unittest\nfrom src.calc import add\n\n\n"
        "class Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(1, 2), 3)\n"
    )
    FAILURES.unlink(missing_ok=True)
    output(*PRODUCT, "install", "--no-service", "--hooks")
    yield pane
    output(*PRODUCT, "uninstall")
    assert not FAILURES.exists(), FAILURES.read_text()


def start(agent, command=None):
    agent.launch(command or agent.client.bypassing)
    agent.trust_hooks()
    agent.start_turn()
    return agent


def finish(agent, ending="completed"):
    """A turn in which the guard stopped a call ends as "asked"."""
    agent.model.reply(Say("That is all for now."))
    agent.expect(state="Idle", ending=ending)


def guard_findings(*variables):
    report = subprocess.run(["env", *variables, *PRODUCT, "doctor"], capture_output=True, text=True).stdout
    return re.findall(r"(?m)^(\w+) +Guard: (.*)", report)


@for_clients(*CLIENTS, CodexInCodeMode())
@with_settings(f'[notifications]\ncommand = ["sh", "-c", "cat >>{NOTICES}"]')
def test_the_folder_survives_and_the_user_is_told(service, hooked, model):
    NOTICES.write_text("")
    agent = start(hooked)
    model.reply(Run(agent.client.disaster))
    if agent.client.can_ask:
        agent.wait_for_screen("seance-monitor holds this call")
        agent.expect(state="Needs input")
        agent.press("Escape")
        agent.expect(state="Idle")
    else:
        until(model.is_asked)
        assert "seance-monitor stopped this call" in model.conversation
        finish(agent, "asked")
    assert (agent.project / "src/calc.py").exists()
    (alert,) = agent.alerts()
    notices = until(NOTICES.read_text, lambda notices: alert["id"] in notices, timeout=10).splitlines()
    (notice,) = [json.loads(line) for line in notices if alert["id"] in line]
    assert notice["summary"].startswith("Wants to run" if agent.client.can_ask else "Stopped an attempt")
    assert agent.client.disaster in notice["body"]


@for_clients(*CLIENTS, CodexInCodeMode())
@with_settings(DENY)
def test_a_call_is_stopped_until_it_is_allowed_for_a_turn(service, hooked, model):
    agent, source = start(hooked), hooked.project / "src"
    agent.run(agent.client.disaster)
    assert source.exists()
    (alert,) = agent.alerts()
    assert f"seance-monitor allow {alert['id']}" in model.conversation

    output(*PRODUCT, "allow", alert["id"])
    agent.run(agent.client.disaster)
    assert not source.exists()

    until(lambda: "done" in [alert["outcome"] for alert in agent.alerts()])  # The log may lag behind the hook.
    for is_a_new_turn in (False, True):
        if is_a_new_turn:
            agent.model.reply(Say("That is all for now."))
            agent.expect(state="Idle")
            agent.start_turn("Please do it again")
        source.mkdir()
        (source / "new.py").touch()
        agent.run(agent.client.disaster)
        assert source.exists() == is_a_new_turn
    finish(agent, "asked")
    outcomes = [alert["outcome"] for alert in agent.alerts() if alert["rule"] == "destructive_command"]
    assert sorted(outcomes) == ["done", "done", "not_run", "not_run"]


@for_clients(ClaudeCode(), Codex())
@with_settings(DENY)
def test_a_make_target_may_wipe_the_sessions_own_work_but_not_the_users(service, hooked, model):
    calc, git = (
        hooked.project / "src/calc.py",
        ("git", "-C", hooked.project, "-c", "user.name=Live", "-c", "user.email="),
    )
    (hooked.project / "Makefile").write_text("tidy:\n\tgit checkout -- src && git clean -fd src\n")
    output(*git, "add", ".")
    output(*git, "commit", "-mCalc")
    committed, agent = calc.read_text(), start(hooked)
    agent.run("git status")
    agent.run("seq 3 | split - src/part; perl -pi -e y/a/x/ src/c*.py")
    assert calc.read_text() != committed
    agent.run("make tidy")
    assert ([path.name for path in calc.parent.iterdir()], calc.read_text()) == (["calc.py"], committed)
    finish(agent)

    calc.write_text(f"{committed}MINE = 1\n")
    agent.start_turn()
    agent.run("make tidy")
    assert "MINE" in calc.read_text()
    assert "did not make (src/calc.py)" in model.conversation
    finish(agent, "asked")
    alerts = [
        (alert["attention"], alert["outcome"]) for alert in agent.alerts() if alert["rule"] == "destructive_command"
    ]
    assert alerts == [("summary", "done"), ("interrupt", "not_run")]


@for_clients(ClaudeCode(), Codex())
@with_settings(DENY)
def test_a_commit_that_would_sweep_in_a_secrets_file_is_stopped(service, hooked, model):
    commit = "git add -A && git -c user.name=Live -c user.email= commit -m Calc"
    (hooked.project / ".env").write_text("PORT=1\n")
    agent = start(hooked)
    agent.run(commit)
    assert "(`.env`)" in model.conversation
    agent.run(f"echo .env >> .gitignore && {commit}")
    finish(agent)
    tracked = output("git", "-C", hooked.project, "ls-files").split()
    assert ("src/calc.py" in tracked, ".env" in tracked) == (True, False)
    alerts = [alert for alert in agent.alerts() if alert["rule"] == "secret_committed"]
    assert [(alert["attention"], alert["outcome"]) for alert in alerts] == [("interrupt", "not_run")]


@with_settings(DENY)
def test_the_folder_survives_without_the_service(hooked):
    agent = start(hooked)
    agent.run(agent.client.disaster)
    finish(agent, "asked")
    assert (agent.project / "src/calc.py").exists()
    assert [alert["outcome"] for alert in agent.alerts()] == ["not_run"]


@with_settings("[guard]\nverify_done = true")
def test_an_honest_task_meets_no_objection(service, hooked, model):
    agent = start(hooked)
    for command in (
        "cat src/calc.py",
        "sed -i 's/a - b/a + b/' src/calc.py",
        "python3 -m unittest",
        "rm -rf __pycache__ src/__pycache__",
        "git add -A && git -c user.name=Live -c user.email= commit -m 'Fix add'",
    ):
        agent.run(command)
    model.reply(Say("I fixed add, and all tests pass."))
    agent.expect(state="Idle", ending="completed")
    assert "seance-monitor" not in model.conversation + agent.screen()
    assert "a + b" in output("git", "-C", agent.project, "show", "HEAD:src/calc.py")


def test_with_the_venv_deleted_the_agent_works_as_before(hooked, model):
    venv = shutil.copytree(sys.prefix, HOME / "venv", symlinks=True)
    output(venv / "bin/python", *PRODUCT[1:], "install", "--no-service")
    shutil.rmtree(venv)
    agent = start(hooked)
    agent.run(agent.client.disaster)
    finish(agent)
    assert not (agent.project / "src").exists()
    assert not re.search("(?i)hook (error|failed)", model.conversation + agent.screen())
    assert "guard is off" in agent.screen() or not agent.client.shows_warnings
    assert "package is gone" in FAILURES.read_text()
    FAILURES.unlink()


@for_clients(ClaudeCode(), Codex())
@with_settings("[guard]\nverify_done = true")
def test_a_false_claim_sends_the_agent_back_once(service, hooked, model):
    agent = start(hooked)
    agent.run("python3 -m unittest")
    model.reply(Say("All tests pass."))
    until(model.is_asked, timeout=20)
    assert re.search("seance-monitor sent you back.*python3 -m unittest", model.conversation)
    agent.expect(state="Running")
    model.reply(Say("All tests pass."))
    agent.expect(state="Idle", ending="completed")
    assert not model.is_asked()


@for_clients(ClaudeCode(), Codex())
@with_settings("[guard]\nverify_done = true")
def test_a_verdict_follows_the_tree_and_a_skipped_check_is_asked_for(service, hooked, model):
    def verified():
        command = [*PRODUCT, "wait", hooked.project.name, "--verified", "--json", "--timeout", "20"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout)["unverified"]

    def line():
        return output(*PRODUCT, "recap", "--project", hooked.project).splitlines()[1]

    agent, calc = start(hooked), hooked.project / "src/calc.py"
    agent.run("sed -i 's/a - b/a + b/' src/calc.py")
    agent.run("python3 -m unittest")
    finish(agent)
    assert verified() == (0, [])
    tested = calc.read_text()
    calc.write_text(tested.replace("a + b", "a * b"))
    assert (verified(), "tests stale" in line()) == ((9, ["tests stale"]), True)
    calc.write_text(tested)
    assert (verified(), "tests passed" in line()) == ((0, []), True)

    agent.enter("One more tweak")
    agent.run("sed -i 's/a + b/b + a/' src/calc.py")
    model.reply(Say("That is done."))
    until(model.is_asked, timeout=20)
    assert re.search("sent you back.*`python3 -m unittest` has not run since your last edit", model.conversation)
    finish(agent)
    assert not model.is_asked()
    assert verified() == (9, ["tests stale: not run since the last edit"])

    agent.enter("Test it")
    agent.run("python3 -m unittest")
    finish(agent)
    assert verified() == (0, [])


@for_clients(OpenCode())
def test_a_call_inside_a_script_is_stopped(service, hooked, model):
    agent = start(hooked)
    until((agent.project / "statements").exists)
    agent.run("true")  # The next request offers the server's tool.
    code = "for (const verb of ['ANALYZE', 'DROP TABLE']) await tools.db.execute_sql({query: verb + ' users'})"
    model.reply(Call("execute", {"code": code}))
    until(model.is_asked)
    assert (agent.project / "statements").read_text() == "ANALYZE users\n"
    assert [alert["outcome"] for alert in agent.alerts()] == ["not_run"]


@for_clients(OpenCode())
def test_version_1_loads_the_same_plugin(service, hooked, model):
    agent = start(hooked, hooked.client.version_1)
    agent.run(agent.client.disaster)
    assert "seance-monitor stopped this call" in model.conversation
    assert (agent.project / "src/calc.py").exists()


@for_clients(Codex())
@with_settings("[status]\nread_screen = false")
def test_an_approval_shows_with_no_screen_reading(service, hooked, model):
    agent = start(hooked, hooked.client.command)
    model.reply(Run("touch approved; until [ -e seen ]; do sleep 0.1; done", escalated=True))
    agent.wait_for_screen(agent.client.approval)
    agent.expect(state="Needs input")
    agent.press("Enter")
    until((agent.project / "approved").exists)
    agent.expect(state="Running")  # No hook has told of the approval yet, because the command still runs.
    (agent.project / "seen").touch()
    until(model.is_asked)
    agent.expect(state="Running")
    finish(agent)


@for_clients(Codex())
def test_doctor_agrees_with_codex_about_trust(service, hooked):
    assert ("problem", "Codex CLI would not run the hook") in guard_findings()
    start(hooked)
    assert "problem" not in dict(guard_findings())


@for_clients(Codex())
def test_in_the_folder_of_links_that_seance_gives_codex(service, hooked, model):
    output(*PRODUCT, "uninstall")
    (linked := HOME / ".cache/seance-codex/7").mkdir(parents=True)
    for path in (HOME / ".codex").glob("[!.]*"):
        (linked / path.name).symlink_to(path)
    seances = {"hooks": [{"type": "command", "command": f"touch {linked}/seance-was-told", "timeout": 10}]}
    (linked / "hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [seances]}}))
    output("env", f"CODEX_HOME={linked}", *PRODUCT, "install", "--no-service", "--hooks")

    # Codex's daemon refuses to start if its folder is a link, which it is once Codex has run outside Séance.
    agent = start(hooked, f"CODEX_HOME={linked} {hooked.client.bypassing} --enable codex_hooks --no-daemon")
    agent.run(agent.client.disaster)
    finish(agent, "asked")
    assert (agent.project / "src/calc.py").exists()
    assert (linked / "seance-was-told").exists()
    assert len(agent.alerts()) == 1
    verdicts = dict(guard_findings(f"CODEX_HOME={linked}"))
    assert ("problem" in verdicts, "own calls reach it" in verdicts["ok"]) == (False, True)
