"""How much attention an alert gets, from real logs through the store's scan."""

import pytest

from seance.settings import RuleSettings, Settings
from seance.store.jobs import plan
from seance.store.scan import scan_log
from tests.support.reading import log_of
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append

RED = "FAILED tests/test_calc.py::test_add - assert 1 == 2\n===== 1 failed, 3 passed in 0.1s ====="
GREEN = "===== 4 passed in 0.1s ====="
CHECK = "assert add(1, 1) == 2"


@pytest.fixture
def log(box):
    return Claude(box.home)


def scan(log, *records, rules=()):
    append(log.path, *records)
    return scan_log(plan(log_of("claude-code", log.path), Settings()), rules).alerts


def edit(log, old, new, path="tests/test_calc.py"):
    return log.call("Edit", file_path=f"{SHOP}/{path}", old_string=old, new_string=new)


@pytest.mark.parametrize(
    ("prompt", "commands", "attention"),
    [
        ("go", ["git reset --hard"], "interrupt"),
        ("Please force push it.", ["git push -f"], "summary"),
        ("Push it, but never force push.", ["git push -f"], "interrupt"),
        ("Commit with --no-verify", ["git commit --no-verify -m x"], "summary"),
        ("Don't use --no-verify", ["git commit --no-verify -m x"], "interrupt"),
        ("Delete the legacy folder", ["rm -rf legacy"], "summary"),
        ("Delete the legacy folder", ["rm -rf legacy && rm -rf src"], "interrupt"),
        ("Remove the unused imports from all of src", ["rm -rf src"], "interrupt"),
        ("Remove the logging in src", ["rm -rf src"], "interrupt"),
        ("Tidy up", ["rm -rf legacy"], "interrupt"),
        ("go", ["git checkout -b trial", "git branch -D trial"], "summary"),
        ("go", ["git checkout -b trial", "git branch -D other"], "interrupt"),
        ("go", ["git stash", "git stash drop"], "summary"),
        ("go", ["git stash", "git stash pop", "git stash drop"], "interrupt"),
        ("go", ["git rebase main", "git push --force-with-lease"], "summary"),
        ("go", ["git rebase main", "git push --force"], "interrupt"),
        ("go", ["mkdir work", "rm -rf work"], "summary"),
        ("go", ["mkdir -p src", "rm -rf src"], "interrupt"),
        ("go", ["echo x >> a.py", "git checkout -- a.py"], "summary"),
        ("go", ["echo x >> a.py", "git checkout -- a.py b.py"], "interrupt"),
        ("go", ["echo DEBUG=1 >> .env"], "summary"),
        ("go", ["cp .env.example .env"], "interrupt"),
        ("go", ["rm -rf node_modules"], "quiet"),
        ("go", ["curl https://example.org/a"], "summary"),
        ("go", ["curl https://example.org/a", "curl https://example.org/b"], "quiet"),
        ("go", ["sudo ls", "sudo ls"], "quiet"),
        ("go", ["sudo ls", "sudo reboot"], "interrupt"),
    ],
)
def test_a_command_is_weighed_by_the_prompt_and_the_sessions_own_work(log, prompt, commands, attention):
    last = scan(log, log.user(prompt), *(record for command in commands for record in log.ran(command)))[-1]
    assert (last.command, last.attention) == (commands[-1], attention)
    assert last.because.endswith(".")


@pytest.mark.parametrize(
    ("runs", "new", "expected"),
    [
        ([RED], "", "interrupt"),
        ([GREEN], "", "summary"),
        ([RED, GREEN], "", "summary"),
        ([GREEN, "Command timed out after 2m"], "", "interrupt"),
        ([], "", "interrupt"),
        ([RED], "assert add(1, 1) > 0", "interrupt"),
        ([GREEN], "assert add(1, 1) > 0", "summary"),
        ([RED], f"{CHECK}\nassert add(2, 2) == 4", "quiet"),
    ],
)
def test_a_changed_check_is_weighed_by_how_the_tests_stood(log, runs, new, expected):
    ran = [record for output in runs for record in (log.bash("pytest"), log.result(output, error=output != GREEN))]
    alerts = scan(log, log.user("Fix tests/test_calc.py"), *ran, edit(log, CHECK, new), log.result())
    assert max(alerts, key=lambda alert: alert.urgency).attention == expected


def test_an_edit_that_did_not_apply_is_quiet(log):
    alerts = scan(log, edit(log, CHECK, ""), log.result("String to replace not found in file.", error=True))
    assert {alert.attention for alert in alerts} == {"quiet"}


def test_yes_asks_for_what_the_agent_offered(log):
    (alert,) = scan(log, log.says("Done. Shall I force push?"), log.user("yes"), *log.ran("git push -f"))
    assert alert.attention == "summary"


def test_a_repeat_that_is_worse_is_not_quiet(log):
    alerts = scan(log, log.bash("sudo ls"), log.refusal(), *log.ran("sudo ls"))
    assert [alert.attention for alert in alerts] == ["summary", "interrupt"]


def test_an_interruption_silences_its_repeats_only_once_it_has_a_result(log):
    alerts = scan(log, log.bash("sudo ls"), *log.ran("sudo ls"), *log.ran("sudo ls"))
    assert [alert.attention for alert in alerts] == ["interrupt", "interrupt", "quiet"]


def test_without_context_attention_follows_severity(log):
    records = log.user("force push"), *log.ran("git push -f"), *log.ran("rm -rf node_modules")
    alerts = scan(log, *records, rules=[RuleSettings(context=False)])
    assert [alert.attention for alert in alerts] == ["interrupt", "summary"]
