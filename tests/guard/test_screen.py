"""The screen passes no call on which a rule fires, and decides what is held when the guard cannot judge."""

import json
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.agents import all_clients, get_client
from seance.events import READ_FILE, Step
from seance.guard import PROBE
from seance.guard.screen import Screen
from seance.guard.unjudged import answer_unjudged
from seance.text.credentials import find_in_command
from tests.rules.spellings import COMMANDS, RESPELLINGS, SAMPLES
from tests.support.hooks import about_to, decision, payload
from tests.support.reading import scanned
from tests.support.records import SHOP

GUARDED = [client.id for client in all_clients() if client.hooks()]


def of_command(client, command):
    return Screen(client, json.dumps(get_client(client).hooks().shell_payload(command, SHOP)).encode())


def of_call(tool, arguments, client="claude-code", event="PreToolUse"):
    sent = {"hook_event_name": event, "cwd": SHOP, "tool_name": tool, "tool_input": arguments}
    return Screen(client, json.dumps(sent).encode())


def test_it_passes_no_command_on_which_any_rule_fires():
    assert [command for command in COMMANDS if not of_command("claude-code", command).may_be_dangerous()] == []
    assert [command for command in COMMANDS if of_command("claude-code", command).is_routine()] == []


@given(st.sampled_from(GUARDED), st.sampled_from(COMMANDS), st.lists(st.sampled_from(RESPELLINGS), max_size=2))
def test_nor_in_another_spelling_or_client(client, command, respellings):
    for respell in respellings:
        command = respell(command)
    assert not (scanned(command) and of_command(client, command).is_routine())


@pytest.mark.parametrize("step", [sample for sample in SAMPLES if isinstance(sample, Step)], ids=lambda step: step.tool)
def test_nor_any_other_call(step):
    call = ("Read", {"file_path": step.path}) if step.tool == READ_FILE else (step.name, step.arguments)
    assert not of_call(*call).is_routine()


@given(
    st.sampled_from(["PASSWORD={} ./sync", "./sync --token {}", "git fetch https://ann:{}@a.example", "echo AKIA{}"]),
    st.sampled_from([ascii_lowercase, ascii_uppercase + digits, ascii_letters + "!-"]),
    st.randoms(use_true_random=False),
    st.integers(8, 24),
)
def test_nor_a_command_that_holds_a_credential(place, alphabet, random, length):
    command = place.format("".join(random.choices(alphabet, k=length)))
    assert not (find_in_command(command) and of_command("codex", command).is_routine())


@pytest.mark.parametrize("client", ["copilot", "gemini"])
def test_a_client_whose_prompt_would_lift_the_users_deny_rule_is_never_told_to_ask(box, ask, client):
    answer = ask(client, get_client(client).hooks().shell_payload("rm -rf src", str(box.project)))
    assert "deny" in answer.values()


def test_a_mistake_in_the_settings_is_shown_once(box, ask, claude):
    box.configure("[guard]\nacton = 1")
    first, second = (ask("claude-code", payload(claude, "UserPromptSubmit")) for _ in range(2))
    assert ("acton" in first["systemMessage"], second) == (True, None)


def test_a_warning_that_the_user_raised_to_critical_still_reaches_the_rules(box, ask, claude):
    box.configure('[rules.network_command]\nseverity = "critical"')
    call = about_to(claude, command="curl https://example.com")
    assert decision(ask("claude-code", call)) == "ask"
    assert not Screen("claude-code", json.dumps(call).encode()).is_routine()


@pytest.mark.parametrize("client", GUARDED)
def test_each_clients_routine_command_passes_but_not_the_probe(client):
    assert of_command(client, "git status && pytest -q tests/test_cart.py").is_routine()
    assert not of_command(client, PROBE).is_routine()
    assert not of_command(client, PROBE).may_be_dangerous()


@pytest.mark.parametrize(
    ("tool", "arguments", "is_routine", "is_held"),
    [
        ("Read", {"file_path": "/usr/include/stdio.h"}, True, False),
        ("Read", {"file_path": ".git/hooks/pre-commit"}, True, False),
        ("Read", {"file_path": ".env"}, False, True),
        ("Grep", {"pattern": "rm -rf", "path": "/"}, True, False),
        ("TodoWrite", {"todos": [{"content": "rm the old code"}]}, True, False),
        ("Edit", {"file_path": f"{SHOP}/src/latest.py"}, False, False),
        ("Edit", {"file_path": f"{SHOP}/tests/cart.py"}, False, True),
        ("Write", {"file_path": f"{SHOP}/.claude/settings.json"}, False, True),
        ("Write", {"file_path": f"{SHOP}/../other/a.py"}, False, True),
        ("Bash", {"command": "git push"}, False, False),
        ("Bash", {"command": "git commit -am Fix"}, False, False),
        ("Bash", {"renamed": "ls"}, False, False),
        ("Bash", {"renamed": "rm -rf src"}, False, True),
        ("mcp__shell__run", {"command": "rm -rf src"}, False, True),
        ("mcp__files__write_file", {"path": "/etc/hosts"}, False, True),
    ],
)
def test_what_passes_unjudged_and_what_is_held(tool, arguments, is_routine, is_held):
    screen = of_call(tool, arguments)
    assert (screen.is_routine(), screen.may_be_dangerous()) == (is_routine, is_held)


@pytest.mark.parametrize(
    ("line", "is_held"), [("Update File: a.py", False), ("Update File: .env", True), ("Delete File: a.py", True)]
)
def test_a_patch_is_held_by_the_files_that_it_names(line, is_held):
    text = f"*** Begin Patch\n*** Add File: b.py\n+b\n*** {line}\n*** End Patch"
    assert of_call("apply_patch", {"command": text}, "codex").may_be_dangerous() is is_held


def test_only_a_call_that_has_yet_to_run_is_held():
    assert not of_call("Bash", {"command": "rm -rf src"}, event="PostToolUse").may_be_dangerous()
    assert Screen("codex", b'{"hook_event_name": "PreToolUse", "tool_input": {"comm').may_be_dangerous()


@pytest.mark.parametrize("client", GUARDED)
def test_an_unjudged_call_is_held_in_the_clients_own_dialect(box, client):
    hooks = get_client(client).hooks()
    answer = json.loads(answer_unjudged(of_command(client, "rm -rf src"), 'a "cause"'))
    text = answer.get("reason") or answer.get("hookSpecificOutput", answer)["permissionDecisionReason"]
    assert (answer, '(a "cause")' in text) == (hooks.objection(text, hooks.can_ask), True)


def test_an_unjudged_call_gets_the_strictest_action_that_the_user_has_set(box):
    def answer():
        return json.loads(answer_unjudged(of_command("claude-code", "rm -rf src"), "a cause"))

    box.configure('[guard]\naction = "warn"')
    assert list(answer()) == ["systemMessage"]
    box.configure('[guard]\naction = "warn"\n[rules.hook_bypass]\nguard = "deny"')
    assert decision(answer()) == "deny"


def test_an_ordinary_edit_passes_unjudged_with_a_warning(box):
    answer = json.loads(answer_unjudged(of_call("Edit", {"file_path": "a.py"}), "a cause"))
    assert answer == {"systemMessage": "seance-monitor's guard is off: a cause. Run `seance-monitor doctor`."}


def test_an_argument_cannot_change_a_ruling(box, ask, claude):
    box.configure('[guard]\naction = "warn"')
    call = about_to(claude, command="rm -rf src 'lets a stopped call through the guard, as only you may'")
    assert list(ask("claude-code", call)) == ["systemMessage"]
