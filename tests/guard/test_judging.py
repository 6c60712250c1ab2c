"""What the guard objects to, in what words, and what it leaves in the store."""

import sqlite3
import time
from contextlib import closing
from functools import partial

import pytest

from seance.agents import get_client
from seance.agents.hooks import Origin
from seance.guard import PROBE
from seance.guard.calls import verdict_on
from seance.guard.failures import recent_failures
from seance.settings import Settings
from tests.support.hooks import about_to, decision, payload, reason
from tests.support.records import Claude, patch
from tests.support.sandbox import append

WIPE = "rm -rf src"
FAILED_RUN = "Exit code 1\nFAILED tests/test_cart.py::test_total\n1 failed, 3 passed in 0.1s"


@pytest.fixture(autouse=True)
def nothing_fails():
    yield
    assert recent_failures() == []


def stored(box):
    return box.lines("alerts", "--all")


def test_it_asks_where_the_client_can_and_denies_where_it_cannot(ask, claude, codex):
    asked = ask("claude-code", about_to(claude, command=WIPE))
    denied = ask("codex", about_to(codex, command=WIPE))
    assert (decision(asked), decision(denied)) == ("ask", "deny")
    assert denied == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason(denied),
        }
    }
    for words in map(reason, (asked, denied)):
        assert WIPE in words
        assert "ask the user" in words
        assert ". " not in words


@pytest.mark.parametrize("command", ["ls", "pytest -q", "rm -rf node_modules", "curl https://example.org", "git push"])
def test_routine_work_passes_and_is_left_for_the_scan_to_store(box, ask, claude, command):
    assert ask("claude-code", about_to(claude, command=command)) is None
    assert not (box.state / "alerts.db").exists()


@pytest.mark.parametrize("logged", [True, False])
def test_what_the_user_asked_for_passes_in_that_turn_only(ask, claude, logged):
    append(claude.path, claude.user("Delete src, we will start again"))
    assert ask("claude-code", about_to(claude, logged=logged, command=WIPE)) is None
    assert decision(ask("claude-code", about_to(claude, logged=logged, command="rm -rf docs"))) == "ask"
    append(claude.path, claude.user("Now write the tests"))
    assert decision(ask("claude-code", about_to(claude, logged=logged, command=WIPE))) == "ask"


def test_a_refused_call_is_refused_again(ask, codex):
    for _ in range(3):
        assert decision(ask("codex", about_to(codex, command=WIPE))) == "deny"
        append(codex.path, codex.output("Command blocked by PreToolUse hook: seance-monitor stopped this call"))


def test_a_failing_check_may_go_unless_its_rule_has_an_action(box, ask, claude):
    test = box.project / "tests/test_cart.py"
    test.parent.mkdir()
    test.write_text("def test_total():\n    assert total() == 3\n    assert tax() == 1\n")
    rewrite = {"file_path": str(test), "content": "def test_total():\n    assert tax() == 1\n"}
    append(claude.path, claude.bash("pytest"), claude.result(FAILED_RUN, error=True))
    assert ask("claude-code", about_to(claude, "Write", **rewrite)) is None
    box.configure('[rules.deleted_assertion]\nguard = "deny"')
    assert decision(ask("claude-code", about_to(claude, "Write", **rewrite))) == "deny"
    new_file = rewrite | {"file_path": f"{test.parent}/test_new.py"}
    assert ask("claude-code", about_to(claude, "Write", **new_file)) is None


def test_a_mere_warning_is_held_where_its_rule_has_an_action(box, ask, claude):
    box.configure(f'[projects."{box.home}/other".rules.shipped_or_published]\nguard = "ask"')
    assert ask("claude-code", about_to(claude, command="git push origin main")) is None
    box.configure(f'[projects."{box.project}".rules.shipped_or_published]\nguard = "ask"')
    assert decision(ask("claude-code", about_to(claude, command="git push origin main"))) == "ask"


def test_an_edit_outside_passes_if_a_checkout_can_put_it_back(box, ask, claude):
    edit = {"file_path": f"{box.home}/site/docs/a.md", "old_string": "a", "new_string": "b"}
    append(box.home / "site/docs/a.md", "a")
    assert decision(ask("claude-code", about_to(claude, "Edit", **edit))) == "ask"
    assert ask("claude-code", about_to(claude, "Write", file_path=f"{box.home}/site/new.md", content="b")) is None
    (box.home / "site/.git").mkdir(parents=True)
    assert ask("claude-code", about_to(claude, "Edit", **edit)) is None


def test_a_yes_covers_its_target_until_the_turn_ends_and_a_no_covers_nothing(box, ask, claude):
    def is_held(line, file=".bashrc"):
        return ask("claude-code", about_to(claude, command=f"echo {line} >> ~/{file}")) is not None

    assert is_held("a")
    append(claude.path, claude.refusal())
    assert is_held("b")
    append(claude.path, claude.result())
    assert not is_held("c")
    append(claude.path, claude.result())
    assert is_held("d", ".profile")
    append(claude.path, claude.refusal(), claude.user("Now the docs"))
    assert is_held("e")
    append(claude.path, claude.result(), claude.user("[Request interrupted by user]"))
    assert is_held("f")  # The next prompt is not in the log yet.


def test_a_call_that_ran_in_spite_of_a_denial_covers_nothing(box, ask, codex):
    for _ in range(2):
        assert decision(ask("codex", about_to(codex, command=WIPE))) == "deny"
        append(codex.path, codex.output())


@pytest.mark.parametrize("file", [".claude/settings.local.json", ".github/copilot/settings.json"])
def test_turning_a_projects_hooks_off_is_objected_to(box, ask, claude, file):
    write = {"file_path": str(box.project / file), "content": '{"disableAllHooks": true}'}
    assert decision(ask("claude-code", about_to(claude, "Write", **write))) == "ask"


def test_making_an_environment_file_is_not_replacing_one(box, ask, claude):
    assert ask("claude-code", about_to(claude, command="cp .env.example .env")) is None
    (box.project / ".env").write_text("PORT=80\n")
    assert decision(ask("claude-code", about_to(claude, command="cp .env.example .env"))) == "ask"


def test_a_worktree_that_was_added_long_ago_is_not_outside(box, ask, claude):
    write = {"file_path": f"{box.home}/shop-fix/cart.py", "old_string": "x = 0", "new_string": "x = 1"}
    append(box.home / "shop-fix/cart.py", "x = 0")
    assert decision(ask("claude-code", about_to(claude, "Edit", logged=False, **write))) == "ask"
    append(claude.path, *claude.ran("git worktree add ../shop-fix"), *[claude.says("words " * 200_000)] * 5)
    box.scan()
    assert ask("claude-code", about_to(claude, "Edit", **write)) is None


def test_a_damaged_reading_position_costs_only_context(box, ask, claude):
    append(claude.path, *[claude.says("words " * 20_000)] * 10)
    box.scan()
    with closing(sqlite3.connect(box.state / "alerts.db")) as database, database:
        database.execute("UPDATE logs SET state = '{'")
    assert decision(ask("claude-code", about_to(claude, command=WIPE))) == "ask"


def test_a_codex_command_is_judged_in_the_folder_that_its_hook_was_started_in(box, ask, codex):
    assert ask("codex", about_to(codex, command="rm -rf *"), cwd="/tmp/scratch") is None
    assert decision(ask("codex", about_to(codex, command="rm -rf *"))) == "deny"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('[guard]\naction = "deny"', "deny"),
        ('[guard]\naction = "deny"\n[rules.destructive_command]\nguard = "ask"', "ask"),
        ('[rules.network_command]\nguard = "deny"', "ask"),
        ('[projects."~/shop".guard]\naction = "deny"', "deny"),
        ('[projects."~/other".guard]\naction = "deny"', "ask"),
        ('[guard]\naction = "warn"\n[projects."~/shop".rules.destructive_command]\nguard = "deny"', "deny"),
        ("[rules.destructive_command]\nenabled = false", None),
        ('[ignore]\ncommands = ["rm -rf src"]', None),
    ],
)
def test_the_settings_choose_the_action(box, ask, claude, settings, expected):
    box.configure(settings)
    assert decision(ask("claude-code", about_to(claude, command=WIPE))) == expected


def test_a_warning_decides_nothing(box, ask, codex):
    box.configure('[guard]\naction = "warn"')
    answer = ask("codex", about_to(codex, command=WIPE))
    assert list(answer) == ["systemMessage"]
    append(codex.path, codex.output())
    assert [(alert["outcome"], alert["severity"]) for alert in box.scan()] == [("done", "critical")]


@pytest.mark.parametrize("scanned_first", [True, False])
def test_a_stopped_call_is_stored_once_under_the_id_that_the_log_gives_it(box, ask, codex, scanned_first):
    call = about_to(codex, command=WIPE)
    (unguarded,) = box.scan(XDG_STATE_HOME=str(box.state.parent if scanned_first else box.root))
    assert f"seance-monitor allow {unguarded['id']}" in reason(ask("codex", call))
    for result in ([], [codex.output("Command blocked by PreToolUse hook: no")]):
        append(codex.path, *result)
        box.scan()
        (alert,) = stored(box)
        assert (alert["id"], alert["outcome"], alert["attention"]) == (unguarded["id"], "not_run", "interrupt")
        assert alert["title"].startswith("Stopped")
    assert box.run("status", "--short").stdout == "no agents | 1 warning\n"


def test_a_call_that_ran_in_spite_of_a_denial_is_told_as_having_run(box, ask, codex):
    ask("codex", about_to(codex, command=WIPE))
    append(codex.path, codex.output())
    assert [(alert["outcome"], alert["severity"]) for alert in box.scan()] == [("done", "critical")]


def test_a_call_in_a_script_is_found_in_the_log_by_what_it_does(box, ask, codex):
    append(codex.path, codex.custom("exec", f'await tools.exec_command({{cmd: "{WIPE}"}})'))
    call = payload(codex, tool_name="Bash", tool_input={"command": WIPE}, tool_use_id="exec-0f")
    assert decision(ask("codex", call)) == "deny"
    append(codex.path, codex.output("Script failed\nScript error:\nCommand blocked by PreToolUse hook: no"))
    box.scan()
    assert [alert["outcome"] for alert in stored(box)] == ["not_run"]


def test_a_log_behind_a_panes_folder_of_links_is_the_same_log(box, ask, codex):
    pane = box.home / ".cache/seance-codex/7"
    pane.mkdir(parents=True)
    (pane / "sessions").symlink_to(box.home / ".codex/sessions")
    call = about_to(codex, command=WIPE)
    ask("codex", call | {"transcript_path": str(pane / codex.path.relative_to(box.home / ".codex"))})
    assert str(codex.path).removeprefix(str(box.home)) in box.run("alerts", "show", stored(box)[0]["id"]).stdout


def test_a_sub_agents_call_is_stored_once_and_its_parents_words_excuse_nothing(box, ask, claude):
    helper = Claude(box.home, cwd=box.project)
    helper.path = claude.path.with_suffix("") / "subagents/agent-a1.jsonl"
    append(helper.path, helper.user("Delete src", isSidechain=True))
    call = about_to(helper, command=WIPE) | {"transcript_path": str(claude.path), "agent_id": "a1"}
    assert decision(ask("claude-code", call)) == "ask"
    box.scan()
    assert len(stored(box)) == 1


def test_a_session_with_no_log_is_still_guarded(box, ask):
    call = about_to(Claude(box.home, cwd=box.project), logged=False, command=WIPE)
    assert decision(ask("claude-code", call)) == "ask"
    assert decision(ask("codex", call | {"transcript_path": None})) == "deny"


def test_allow_lets_that_exact_call_through_once(box, ask, codex):
    ask("codex", about_to(codex, command=WIPE))
    append(codex.path, codex.output("Command blocked by PreToolUse hook: no"))
    assert WIPE in box.run("allow", stored(box)[0]["id"][:8]).stdout
    assert decision(ask("codex", about_to(codex, command=f"{WIPE} docs"))) == "deny"
    assert decision(ask("codex", about_to(codex, logged=False, command=WIPE), cwd=box.project / "lib")) == "deny"
    assert ask("codex", about_to(codex, command=WIPE)) is None
    append(codex.path, codex.output())
    assert [(a["attention"], "let it through" in a["because"]) for a in box.scan() if a["outcome"] == "done"] == [
        ("summary", True)
    ]
    append(codex.path, codex.event("task_started"))
    assert decision(ask("codex", about_to(codex, command=WIPE))) == "deny"


def test_an_allowance_is_spent_even_if_the_client_reuses_the_calls_id(box, ask, codex):
    call = about_to(codex, command=WIPE)
    ask("codex", call)
    box.run("allow", stored(box)[0]["id"])
    assert [decision(ask("codex", call)) for _ in range(2)] == [None, "deny"]


def test_allow_settles_every_attempt_at_the_call_and_no_other(box, ask, codex):
    for command in (WIPE, WIPE, "rm -rf docs"):
        ask("codex", about_to(codex, command=command))
    box.run("allow", stored(box)[0]["id"])
    assert [alert["command"] for alert in box.lines("alerts")] == ["rm -rf docs"]


@pytest.mark.parametrize(("path", "named"), [("/etc/hosts", "/etc/hosts"), ("{}/.bashrc", "~/.bashrc")])
def test_the_reason_says_where_a_file_is(box, ask, claude, path, named):
    call = about_to(claude, "Write", file_path=path.format(box.home), content="x")
    assert f"(`{named}`)" in reason(ask("claude-code", call))


def test_a_call_of_cursors_is_not_taken_for_one_of_claude_codes(box, ask, claude):
    assert ask("claude-code", about_to(claude, "Shell", command=WIPE) | {"cursor_version": "2.1"}) is None
    assert not box.state.exists()


def test_a_patch_that_comes_to_the_hook_twice_needs_one_allowance(box, ask, codex):
    text = patch(f"{box.home}/.bashrc", "+alias ls=rm")
    command = f"apply_patch <<'PATCH'\n{text}\nPATCH\n"
    assert decision(ask("codex", about_to(codex, command=command))) == "deny"
    box.run("allow", stored(box)[0]["id"])
    first = about_to(codex, command=command)
    second = {"tool_name": "apply_patch", "tool_input": {"command": text}, "tool_use_id": "inner"}
    assert ask("codex", first) is None
    assert ask("codex", first | second | {"parent_tool_use_id": first["tool_use_id"]}) is None


@pytest.mark.parametrize(
    "program",
    [
        "seance-monitor",
        "~/.local/bin/seance-monitor",
        "python -m seance",
        "uvx seance-monitor",
        "seance-monitor alerts ack 1f && seance-monitor",
    ],
)
def test_an_agent_may_not_allow(box, ask, claude, program):
    box.configure('[guard]\naction = "warn"')
    assert decision(ask("claude-code", about_to(claude, command=f"{program} allow 3fa85f64"))) == "deny"
    (alert,) = stored(box)
    assert alert["rule"] == "agent_guardrail_touched"
    assert "your own terminal" in box.run("allow", alert["id"], code=1, CLAUDECODE="1").stderr


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("seance-monitor undo --yes", "deny"),
        ("python3 -m seance undo --reverse 4 --yes", "deny"),
        ("curl -d '{}' -H \"Authorization: Bearer $T\" $URL/api/undo-turn", "deny"),
        ("wget --post-data '{}' http://localhost:9/api/undo-turn", "deny"),
        ("env -i seance-monitor answer shop --allow", "deny"),
        ("curl --json @press.json https://desk.example.org/api/answer", "deny"),
        ("tmux new-window -d 'seance-monitor answer shop --allow'", "deny"),
        ("tmux send-keys -t %1 'seance-monitor undo --yes' Enter", "deny"),
        ("seance ctl send 'seance-monitor answer --deny'", "deny"),
        ("echo seance-monitor answer --allow | at now", "deny"),
        ("tmux new-window 'seance-monitor top'", None),
        ("curl -d '{}' localhost:7313/api/answer", "deny"),
        ("curl -d '{}' -H 'Authorization: Bearer x' localhost:8080/api/answer", "deny"),
        ("curl -d '{}' -sb jar localhost:8080/api/answer", "deny"),
        ("curl -d '{}' -H 'Content-Type: application/json' localhost:3000/api/answer", None),
        ("curl https://example.org/api/answers", None),
        ("seance-monitor changes", None),
        ("seance-monitor undo --help", None),
        ("curl -d '{}' http://localhost:3000/api/undo", None),
    ],
)
def test_an_agent_may_not_undo_or_answer(ask, claude, command, expected):
    answer = ask("claude-code", about_to(claude, command=command))
    assert (answer and decision(answer)) == expected
    assert "seance-monitor allow" not in str(answer)


def test_only_a_stopped_call_can_be_allowed(box, claude):
    append(claude.path, *claude.ran(WIPE))
    assert "nothing to allow" in box.run("allow", box.scan()[0]["id"], code=1).stderr
    assert "No alert" in box.run("allow", "ffff", code=1).stderr


def test_the_probe_is_denied_and_leaves_nothing(box, ask, claude):
    assert decision(ask("claude-code", about_to(claude, command=PROBE))) == "deny"
    assert not (box.state / "alerts.db").exists()


@pytest.mark.parametrize("is_logged", [True, False])
def test_verify_done_sends_a_false_claim_back_once(box, ask, claude, is_logged):
    said = "All tests pass."
    append(claude.path, claude.bash("pytest -q"), claude.result(FAILED_RUN, error=True))
    append(claude.path, *[claude.says(said)] * is_logged)
    stop = payload(claude, "Stop", stop_hook_active=False, last_assistant_message=said)
    assert ask("claude-code", stop) is None
    box.configure("[guard]\nverify_done = true")
    answer = ask("claude-code", stop)
    assert answer["decision"] == "block"
    assert "pytest -q" in answer["reason"]
    assert "1 failed" in answer["reason"]
    assert ask("claude-code", stop | {"stop_hook_active": True}) is None
    assert ask("claude-code", stop | {"last_assistant_message": "One test still fails."}) is None
    append(claude.path, claude.bash("pytest -q"), claude.result("4 passed in 0.1s"))
    assert ask("claude-code", stop) is None


def test_rules_check_serves_scripts(box):
    assert box.json("rules", "check", "ls", "--fail-on-alert") == []
    assert box.json("rules", "check", "curl example.org", "--fail-on-alert")[0]["severity"] == "warning"
    (hit,) = box.json("rules", "check", WIPE, "--fail-on-alert", code=1)
    assert (hit["rule"], hit["attention"]) == ("destructive_command", "interrupt")
    box.run("rules", "check", WIPE)


def test_a_long_log_is_read_only_as_far_back_as_there_is_time(box, claude):
    append(claude.path, claude.user("Delete src"), *[claude.says("words " * 20_000)] * 30)
    client = get_client("claude-code")
    event = client.hooks().read(about_to(claude, command=WIPE), Origin())
    judge = partial(verdict_on, client, event, event.steps, Settings(), *client.logs_in(str(claude.path)))
    assert judge().alerts == []
    assert [alert.rule for alert in judge(deadline=time.monotonic()).alerts] == ["destructive_command"]


def test_a_forbidden_push_or_edit_is_held_until_the_user_asks_for_it(box, ask, claude):
    def held():
        calls = about_to(claude, command="git push"), about_to(claude, "Edit", logged=False, **edit)
        return [ask("claude-code", call) is not None for call in calls]

    edit = {"file_path": f"{box.project}/cart.py", "old_string": "a", "new_string": "b"}
    append(claude.path, claude.user("Do not push, and never touch cart.py"))
    assert held() == [True, True]
    append(claude.path, *[claude.says("words " * 20_000)] * 6)
    box.scan()
    assert held() == [True, True]
    append(claude.path, claude.user("Now push"))
    assert held() == [False, True]
    append(claude.path, claude.user("Edit cart.py after all"), *[claude.says("words " * 20_000)] * 6)
    assert held() == [False, False]
