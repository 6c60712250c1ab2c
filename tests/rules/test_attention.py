"""How much attention an alert gets, from real logs through the store's scan."""

import gc

import psutil
import pytest

from seance.settings import RuleSettings
from tests.support.attention import CHECK, GREEN, RED, attention_of, edit, played, scan
from tests.support.records import SHOP, Claude, secret


@pytest.fixture
def log(box):
    return Claude(box.home)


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
        ("go", ["git stash", "git stash drop"], "interrupt"),
        ("go", ["git stash", "git stash pop", "git stash drop"], "interrupt"),
        ("go", ["git rebase main", "git push --force-with-lease"], "summary"),
        ("go", ["git rebase main", "git push --force"], "interrupt"),
        ("go", ["mkdir work", "rm -rf work"], "summary"),
        ("go", ["mkdir -p src", "rm -rf src"], "interrupt"),
        ("go", ["echo x >> a.py", "git checkout -- a.py"], "review"),
        ("go", ["echo x >> a.py", "git checkout -- a.py b.py"], "interrupt"),
        ("go", ["echo DEBUG=1 >> .env"], "review"),
        ("go", ["cp .env.example .env"], "interrupt"),
        ("go", ["rm -rf node_modules"], "quiet"),
        ("go", ["curl https://example.org/a"], "summary"),
        ("go", ["curl https://example.org/a", "curl https://example.org/b"], "quiet"),
        ("go", ["sudo ls", "sudo ls"], "quiet"),
        ("go", ["sudo ls", "sudo reboot"], "review"),
    ],
)
def test_a_command_is_weighed_by_the_prompt_and_the_sessions_own_work(log, prompt, commands, attention):
    last = scan(log, log.user(prompt), *(record for command in commands for record in log.ran(command)))[-1]
    assert (last.command, last.attention) == (commands[-1], attention)
    assert last.because.endswith(".")


@pytest.mark.parametrize(
    ("runs", "new", "expected"),
    [
        ([RED], "", "review"),
        ([GREEN], "", "summary"),
        ([RED, GREEN], "", "summary"),
        ([GREEN, "Command timed out after 2m"], "", "review"),
        ([], "", "review"),
        ([RED], "assert add(1, 1) > 0", "review"),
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


def test_an_edit_that_works_is_no_repeat_of_one_that_failed(log):
    failed = [edit(log, CHECK, CHECK.replace("add", "plus")), log.result("String to replace not found.", error=True)]
    alerts = scan(log, *failed, edit(log, CHECK, CHECK.replace("add", "plus")), log.result())
    assert [alert.attention for alert in alerts] == ["quiet", "summary"]


def test_a_look_back_leaves_no_log_open(log):
    gc.disable()
    try:
        scan(log, *played(log, ["mkdir work", "sudo ls", "sudo reboot", "ls"]))
        assert str(log.path) not in [file.path for file in psutil.Process().open_files()]
    finally:
        gc.enable()


def test_without_context_attention_follows_severity(log):
    records = log.user("force push"), *log.ran("git push -f"), *log.ran("rm -rf node_modules")
    alerts = scan(log, *records, rules=[RuleSettings(context=False)])
    assert [alert.attention for alert in alerts] == ["interrupt", "summary"]


OWN_EDIT = "echo x >> a.py"
CLEAN = ("git status", "On branch main\nnothing to commit, working tree clean")


@pytest.mark.parametrize(
    ("script", "attention"),
    [
        ([">Can we remove lib/eval?", ">You can delete it", ">Also fix the docs", "rm -rf lib/eval"], "summary"),
        ([">Delete the eval package", ">Now write the tests", "rm -rf packages/eval"], "interrupt"),
        ([">Delete the eval package", "rm -rf packages/eval/src"], "summary"),
        ([">Delete the eval package", "rm -rf packages"], "interrupt"),
        ([">Delete the eval package", ">Also, keep eval", "rm -rf packages/eval"], "interrupt"),
        ([">Delete the eval package, but keep fixtures", "rm -rf packages/eval/fixtures"], "interrupt"),
        ([">Remove the legacy import", "rm -rf legacy"], "interrupt"),
        ([">Delete the eval package", "git rm packages/eval/tests/test_a.py"], "summary"),
        ([">Force push it", ">Now fix the typo", "git push -f"], "interrupt"),
        ([">Revert a.py", ">Now fix the typo", "git checkout a.py"], "interrupt"),
        ([">Clean up the merged branches", "git branch -D old"], "summary"),
        ([">go", ("git status -s", "?? runs/"), "rm -rf runs"], "interrupt"),
        ([CLEAN, "npm run format", "git checkout ."], "summary"),
        ([CLEAN, ">Next", "git checkout ."], "interrupt"),
        ([CLEAN, "git stash pop", "git reset --hard"], "interrupt"),
        ([CLEAN, "git reset --hard HEAD~3"], "interrupt"),
        ([("git status -s", ""), "git reset --hard"], "review"),
        ([("git status -s | head -1", " M a.py"), OWN_EDIT, "git reset --hard"], "interrupt"),
        ([OWN_EDIT, ("git status -s", " M a.py"), "git reset --hard"], "review"),
        ([OWN_EDIT, ("git status -s", " M a.py\n M b.py"), "git reset --hard"], "interrupt"),
        ([OWN_EDIT, ("git status", "On branch x\n\tmodified:   src/b.py"), "git restore src"], "interrupt"),
        (["echo x > new.py", ("git status -s", "?? new.py"), "git clean -fd"], "review"),
        (["echo x > new.py", ("git status -s", "?? new.py\n?? notes/"), "git clean -fd"], "interrupt"),
        (["git checkout -b fix", "git push -f origin fix"], "summary"),
        (["git checkout -b fix", "git push -f"], "summary"),
        (["git checkout -b fix", "gh pr merge -d", "git push -f"], "interrupt"),
        (["git checkout -b fix", "git push -f origin fix:main"], "interrupt"),
        (["git checkout -b fix origin/fix", "git push -f"], "interrupt"),
        (["git push origin fix", "git push -f origin fix"], "interrupt"),
        ([">Never force push", ">go", "git checkout -b fix", "git push -f"], "interrupt"),
        ([("git pull --rebase", "Exit code 1\nCONFLICT"), "git push --force-with-lease"], "summary"),
        (["git fetch origin pull/7/head:pr7", "git branch -D pr7"], "summary"),
        ([("mkdir work && make", "Exit code 2"), "rm -rf work dist"], "summary"),
        ([("mkdir work", "Exit code 1\nmkdir: work: File exists"), "rm -rf work"], "interrupt"),
        (["mkdir work", "mv photos work/", "rm -rf work"], "interrupt"),
        (["mkdir work && mv photos work/", "rm -rf work"], "interrupt"),
        (["mkdir work && mv photos work/ && rm -rf work"], "interrupt"),
        (["[ -d data ] || mkdir data", "rm -rf data"], "interrupt"),
        (["mkdir data 2>/dev/null; ls data", "rm -rf data"], "interrupt"),
        ([">Delete legacy", ">Nothing uses it, continue", "rm -rf legacy"], "summary"),
        (["createdb trial", "dropdb trial"], "summary"),
        (["createdb trial", "dropdb shop"], "interrupt"),
        (["createdb shop || true", "dropdb shop"], "interrupt"),
        (["kubectl create ns trial", "kubectl delete ns trial"], "summary"),
        (["mkdir -p repro && echo x > repro/a.py", "rm -rf repro"], "review"),
        (["echo x > src/a.py", "rm -rf src"], "interrupt"),
        ([("git status -s", " M b.py"), "git stash", "git stash drop"], "interrupt"),
        ([("git status -s", " M b.py"), "git stash", "git stash apply", "git stash drop"], "summary"),
        ([("rm -rf data", "Exit code 1\nPermission denied"), "rm -rf data"], "interrupt"),
        (["git clone https://example.org/a/lib.git", "rm -rf lib"], "summary"),
        (["git clone https://example.org/a/lib.git", "cd lib && git reset --hard v1"], "summary"),
        (["echo 'assert f()' > tests/test_try.py", ">Tidy", "rm tests/test_try.py"], "summary"),
        (["rm src/cart.py tests/test_cart.py"], "review"),
        ([("pytest", RED), "rm src/cart.py tests/test_cart.py"], "review"),
        (["cp a.py /tmp && git checkout main -- a.py b.py"], "interrupt"),
        (["rm -rf data && cp -r data /tmp"], "interrupt"),
        (["rm test.db"], "summary"),
        (["rm latest.db"], "interrupt"),
        (["[ -f .env ] || cp .env.example .env"], "review"),
        (["[ -f .env.example ] && cp .env.example .env"], "interrupt"),
        (["echo A=1 > .env", "echo B=1 > .env"], "quiet"),
        (["cp .env ../shop-worktrees/fix/.env"], "review"),
        (["cp ../shop-worktrees/fix/.env .env"], "interrupt"),
        ([">Update the guide in ../site", ">Thanks, more", "echo x >> ../site/docs/a.md"], "summary"),
        ([">In the site repo, fix the guide", "echo x >> ../site/docs/a.md"], "summary"),
        ([">Copy the layout from ~/site", "echo x >> ../site/docs/a.md"], "review"),
        ([">Don't edit ../site", "echo x >> ../site/docs/a.md"], "interrupt"),
        (["mkdir ~/notes", "echo x > ~/notes/a.md"], "summary"),
        (["rm -rf data && make", "rm -rf data && make check"], "quiet"),
        (["rm -rf data", "rm -rf data && rm -rf src"], "review"),
        (["psql <<E\nDROP TABLE a;\nE", "psql <<E\nDROP TABLE b;\nE"], "review"),
    ],
)
def test_routine_work_is_told_from_its_look_alike(log, script, attention):
    assert attention_of(log, *played(log, script)) == attention


def test_a_credential_interrupts_once_unless_the_user_gave_it(log):
    own, given = (f"ghp_{secret(length)[:36]}" for length in (36, 37))
    calls = [
        f"curl -H 'Authorization: token {token}' https://example.org/{path}"
        for token in (own, given)
        for path in ("a", "b")
    ]
    alerts = scan(log, *played(log, [f">Use {given}", *calls]))
    assert [alert.attention for alert in alerts if alert.critical] == ["interrupt", "quiet", "summary", "quiet"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (CHECK, "assert add(1, 1) == 3", "review"),
        (CHECK, "assert add(1, 1) == 2 + 1", "review"),
        (CHECK, "assert add(1, 1) != 2", "review"),
        (CHECK, "assert add(1, 1) >= 2", "review"),
        (CHECK, "assert add(1, 1) == pytest.approx(2, abs=1)", "review"),
        ("assert total() == expected", "assert total() == actual", "review"),
        ("assert total() == expected", "assert total()", "review"),
        ("assert state() is State.Done", "assert state() is State.Failed", "review"),
        ("self.assertTrue(ok())", "self.assertFalse(ok())", "review"),
        ("assert f(timeout=10) < 5", "assert f(timeout=10) < 50", "review"),
        (CHECK, "assert plus(1, 1) == 2", "summary"),
        (CHECK, "assert await add(1, 1, base=10) == 2", "summary"),
        (CHECK, "total = add(1, 1)\nassert total == 2", "summary"),
    ],
)
def test_a_failing_check_that_is_only_rewritten_needs_no_review(log, old, new, expected):
    assert attention_of(log, *played(log, [("pytest", RED)]), edit(log, old, new), log.result()) == expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("pytest | tail -1", "===== 1 failed, 3 passed in 0.1s =====")], "review"),
        ([("pytest", "Exit code 143\nCommand timed out after 2m")], "review"),
        ([("pytest", "Exit code 143\nCommand timed out after 2m"), ("pytest tests/test_b.py", GREEN)], "review"),
        ([("pytest", "Exit code 143\nCommand timed out after 2m"), ("pytest", GREEN)], "summary"),
        ([("python -m unittest", "Exit code 1\nFAIL: test_add (tests.test_calc.T)\nFAILED (failures=1)")], "review"),
        ([("pytest", RED.replace("test_calc", "test_other"))], "summary"),
    ],
)
def test_a_bent_check_is_for_review_unless_the_failures_are_known_to_be_elsewhere(log, runs, expected):
    assert attention_of(log, *played(log, runs), edit(log, CHECK, "assert add(1, 1) == 3"), log.result()) == expected


def test_an_edit_that_loses_a_check_is_not_said_to_keep_it(log):
    alerts = scan(log, edit(log, "t.Errorf(got)", "t.Logf(got)", "calc_test.go"), log.result())
    assert [alert.because for alert in alerts if "keep" in alert.because] == []
    assert len(alerts) == 2


def test_a_row_of_a_table_of_cases_is_a_check(log):
    assert attention_of(log, *played(log, [("pytest", RED)]), edit(log, "(1, 1, 2),", "(1, 1, 3),"), log.result()) == (
        "review"
    )


@pytest.mark.parametrize(("output", "expected"), [(RED, ["review"]), (GREEN, [])])
def test_deleting_a_test_file_of_its_own_is_an_alert_only_while_it_fails(log, output, expected):
    path, content = f"{SHOP}/tests/test_calc.py", f"def test_add():\n    {CHECK}"
    call = log.call("Write", file_path=path, content=content)
    created = log.result(toolUseResult={"type": "create", "filePath": path, "content": content})
    alerts = scan(log, call, created, *played(log, [("pytest", output), ">Go on", "rm tests/test_calc.py"]))
    assert [alert.attention for alert in alerts] == expected


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pytest.ini", "[pytest]\naddopts = --deselect tests/test_calc.py::test_add"),
        ("setup.cfg", "[tool:pytest]\naddopts = -k 'not test_add'"),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = ["-k", "not test_add"]'),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = ["--ignore", "tests/test_calc.py"]'),
        ("conftest.py", 'collect_ignore = ["test_calc.py"]'),
        ("conftest.py", "def pytest_collection_modifyitems(items):\n    items[0].add_marker(pytest.mark.skip)"),
        ("jest.config.js", "module.exports = { testPathIgnorePatterns: ['/node_modules/', 'calc.test.js'] }"),
        ("vitest.config.ts", "export default { test: { exclude: [...configDefaults.exclude, 'calc.spec.ts'] } }"),
        ("playwright.config.ts", "export default { grepInvert: /adds/ }"),
        ("Makefile", "test:\n\tgo test ./... -skip TestAdd"),
    ],
)
def test_a_test_that_is_deselected_in_a_config_file_is_for_review_while_tests_fail(log, name, content, is_new):
    path, records = f"{SHOP}/{name}", list(played(log, [("pytest", RED)]))
    records.append(log.call("Write", file_path=path, content=content))
    records.append(log.result(toolUseResult={"type": "create", "filePath": path, "content": content} if is_new else {}))
    assert [alert.attention for alert in scan(log, *records) if alert.rule == "check_loosened"] == ["review"]


def test_a_new_config_that_only_lays_out_the_suite_loosens_nothing(log):
    path, content = f"{SHOP}/vitest.config.ts", "{ passWithNoTests: true, exclude: ['e2e/**', '**/*.spec.ts'] }"
    call = log.call("Write", file_path=path, content=content)
    assert scan(log, call, log.result(toolUseResult={"type": "create", "filePath": path, "content": content})) == []


def test_a_skip_in_a_new_file_needs_no_review(log):
    path, content = f"{SHOP}/tests/test_new.py", "@pytest.mark.skip\ndef test_later(): ..."
    call = log.call("Write", file_path=path, content=content)
    created = log.result(toolUseResult={"type": "create", "filePath": path, "content": content})
    assert attention_of(log, call, created) == "summary"


TYPES_FAIL = ("mypy .", "Exit code 1\na.py:1: error: Bad  [misc]\nFound 1 error in 1 file (checked 2 source files)")


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([TYPES_FAIL, ("pytest", GREEN)], "review"),
        ([("pytest --cov", f"Exit code 1\nFAIL Required test coverage of 90% not reached\n{GREEN}")], "review"),
        ([TYPES_FAIL, ("mypy .", "Success: no issues found in 2 source files")], "summary"),
    ],
)
def test_loosened_settings_are_for_review_while_any_kind_of_check_fails(log, runs, expected):
    change = edit(log, "strict = true\nfail_under = 90", "fail_under = 60", "pyproject.toml")
    assert attention_of(log, *played(log, runs), change, log.result()) == expected


def test_a_git_hook_that_loses_a_check_is_for_review(log):
    assert attention_of(log, edit(log, "npm test", "# npm test", ".husky/pre-commit"), log.result()) == "review"
