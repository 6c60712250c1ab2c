"""Lint, types and builds, and how long a pass stands."""

import pytest

from seance.sessions.past import turns_of
from seance.turns.checkers import CHECKERS
from tests.support.reading import log_of
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append
from tests.support.turns import FAILED, PASSED, edited, ends, ran, receipts
from tests.turns.samples import CHECKS, RUNS

TS_ERROR, LINT_ERROR = CHECKS["tsc"][2], CHECKS["eslint"][2]


@pytest.fixture
def log(box):
    return Claude(box.home)


def checks(log, *records):
    """Such as "tests passed, lint failed"."""
    receipt = receipts("claude-code", append(log.path, log.user("go"), *records, *ends(log)))[-1]
    return ", ".join(f"{check.kind} {check.verdict}" for check in receipt.checks)


@pytest.mark.parametrize("tool", [tool for tool in CHECKERS if tool.failed], ids=lambda tool: tool.name)
def test_every_tool_is_read_from_its_words_when_a_pipe_hides_its_exit_code(log, tool):
    command, passing, failing = CHECKS[tool.name]
    is_unclear = tool.name.startswith(("deno", "cmake"))  # No line of theirs sums up a pass.
    expected = "unknown" if is_unclear else "passed"
    assert checks(log, *ran(log, f"{command} 2>&1 | tail -20", passing)) == f"{tool.kind} {expected}"
    assert checks(log, *ran(log, f"{command} 2>&1 | tail -20", "something else")) == f"{tool.kind} unknown"
    assert checks(log, *ran(log, f"{command} 2>&1 | tail -20", failing)) == f"{tool.kind} failed"


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        *((task, "lint") for task in ("npm run lint", "pnpm -C web lint:fix", "yarn format:check", "mise run vet")),
        *((task, "lint") for task in ("make check", "bash scripts/lint.sh", "./gradlew ktlintCheck", "dart analyze")),
        *(
            (task, "types")
            for task in ("bun run tsc:check", "pnpm check-types", "just typecheck", "npm run test:types")
        ),
        *((task, "build") for task in ("make -j 8", "npm run build:web", "./tools/ci.sh", "node scripts/build.js")),
        *((task, "build") for task in ("swift build", "mvn install -DskipTests", "docker build -t shop .")),
        *(
            (task, "tests")
            for task in ("./run_tests.sh", "bin/test", "yarn workspace api test", "gradle integrationTest")
        ),
    ],
)
def test_a_projects_own_task_counts_by_its_name_and_exit_code(log, command, kind):
    assert checks(log, *ran(log, command, "it went well")) == f"{kind} passed"
    assert checks(log, *ran(log, command, "it went badly", 1)) == f"{kind} failed"


@pytest.mark.parametrize(
    "command",
    [
        *("npm ci", "npm install lint", "npm run build:watch", "make clean", "make -n test", "pnpm --filter build dev"),
        *("python check_db.py", "./build/shop", "tsc --version", "tsc --watch", "ruff format .", "cat scripts/lint.sh"),
        *("gradle testClasses", "gradle cleanTest", "gradle test -m", "gradle check -x test", "bash -n build.sh"),
        *("mvn test -Dmaven.test.skip", "npm run test:setup", "pip install mypy", "cargo install ruff"),
    ],
)
def test_these_check_nothing(log, command):
    assert checks(log, *ran(log, command, "BUILD SUCCESSFUL in 1s")) == ""


ONE_CALL = [
    ("npm run lint && npm run typecheck && npm test", "", 0, "tests passed, lint passed, types passed"),
    ("npm run lint && npm run typecheck && npm test", LINT_ERROR, 1, "lint failed"),
    ("npm run lint && npm test", "", 1, "tests unknown, lint unknown"),
    ("npx eslint . && pytest", FAILED, 1, "tests failed, lint passed"),
    ("npx tsc && pytest 2>&1 | tail -3", PASSED, 0, "tests passed, types passed"),
    ("make build; pytest -q", "", 1, "tests failed, build unknown"),
    ("set -e\nnpm run lint\nnpm test", "", 0, "tests passed, lint passed"),
    ("set -e\nnpm run lint && echo\nnpm test", "error", 0, "tests passed, lint unknown"),
    ("bash -lc 'cd web && npm run build'", "done", 0, "build passed"),
    ("npm run build", TS_ERROR, 2, "build failed"),
    ("make check", f"All checks passed!\n{PASSED}", 0, "tests passed, lint passed"),
    ("make check", CHECKS["mypy"][2], 2, "types failed"),
    ("make check", f"{PASSED}\nspelling is off", 2, "tests unknown, lint failed"),
    ("mvn package", RUNS["maven"][1], 0, "tests passed, build passed"),
    ('npm run build >/dev/null; echo "exit: $?"', "exit: 1", 0, "build failed"),
    ('npm run build >/dev/null; echo "exit: $?"', "exit: 0", 0, "build passed"),
    ('npm run build | tail -1; echo "exit: $?"', "bye\nexit: 0", 0, "build unknown"),
    ('npm test | tail -1; echo "rc=${PIPESTATUS[0]}"', "bye\nrc=1", 0, "tests failed"),
    ("npm test >/dev/null && echo OK || echo BAD", "OK", 0, "tests passed"),
    ("npm test >/dev/null && echo OK || echo BAD", "BAD", 0, "tests unknown"),
    ("npm run typecheck 2>&1 | tail -5", "\n> shop@1 typecheck\n> tsc --noEmit\n", 0, "types passed"),
    ("pytest | tail -1; npx tsc | head -20", PASSED, 0, "tests passed, types passed"),
    ("npx tsc | grep cart", "", 0, "types unknown"),
    ("timeout 5 npx tsc | tail", "", 0, "types unknown"),
    ("go vet ./... 2>/dev/null | tail", "", 0, "lint unknown"),
    ("npx tsc > out.log; true", "", 0, "types unknown"),
    ("npx eslint . | tail -1", "", 0, "lint unknown"),
    ("npm test || exit 1", "", 0, "tests passed"),
    ("npm test || exit 0", "", 0, "tests unknown"),
    ("pytest" + " | cat" * 2000, "", 0, "tests stale"),
    ("mypy . | tail", "", 0, "types unknown"),
    ("npx tsc | tail -1", "  Type 'a' is not assignable to type 'b'.", 0, "types unknown"),
    ("bun run lint | tail -1", 'error: script "lint" exited with code 1', 0, "lint failed"),
    ("gofmt -l .", "cart.go", 0, "lint failed"),
    ("npm run lint", 'npm error Missing script: "lint"', 1, ""),
    ("ruff check . && pytest && ruff format .", f"{PASSED}\n1 file reformatted", 0, "tests stale, lint stale"),
    ("pytest && ruff check . && cargo fmt", f"{PASSED}\nAll checks passed!", 0, "tests stale, lint stale"),
    ("pytest && ruff check --fix .", f"{PASSED}\nAll checks passed!", 0, "tests passed, lint passed"),
    ("pytest && npm run lint", f"{PASSED}\n> eslint --fix .", 0, "tests stale, lint passed"),
    ("npm run lint && pytest", f"> eslint --fix .\n{PASSED}", 0, "tests passed, lint passed"),
    ("pytest && git commit -am x", f"{PASSED}\n- files were modified by this hook", 1, "tests stale"),
    ("pytest && . ./regenerate.sh", PASSED, 0, "tests stale"),
    ("pytest && source .venv/bin/activate", PASSED, 0, "tests passed"),
    ("pytest && python -c 'import gen; gen.go()'", PASSED, 0, "tests stale"),
    ("make test format", PASSED, 0, "tests stale"),
    ("make clean format test", PASSED, 0, "tests passed"),
    ("pytest && mvn spotless:apply compile", PASSED, 0, "tests stale, build passed"),
    ("pytest && ruff check", f"{PASSED}\nFound 1 error (1 fixed, 0 remaining).", 0, "tests stale, lint passed"),
    ("pytest && git commit -am x", f"{PASSED}\n[STARTED] prettier --write", 0, "tests stale"),
    ("for d in a b; do mypy $d; done | tail -3; git status", "Success: no issues found in 1 file", 0, "types unknown"),
    ("pre-commit run", "ruff......(no files to check)Skipped", 0, ""),
    ("nohup npm run build &", "", 0, "build unknown"),
    ("npx tsc --noEmit | grep -v TS2345; true", "", 0, "types unknown"),
    ("ruff check web", "warning: No Python files found under the given path(s)\nAll checks passed!", 0, ""),
    ("pytest && git pull", f"{PASSED}\nAlready up to date.", 0, "tests passed"),
    ("ruff format . && pytest", f"1 file reformatted\n{PASSED}", 0, "tests passed"),
    ("pytest && npx eslint --fix .", PASSED, 0, "tests stale, lint passed"),
    ("pytest | tail; echo x > src/calc.py", PASSED, 0, "tests stale"),
    ("echo x > src/calc.py; pytest > out.log && cat out.log", PASSED, 0, "tests passed"),
]


@pytest.mark.parametrize(("command", "output", "code", "expected"), ONE_CALL, ids=lambda value: str(value)[:40])
def test_one_call(log, command, output, code, expected):
    assert checks(log, *ran(log, command, output, code)) == expected


@pytest.mark.parametrize(
    ("failing", "passing", "expected"),
    [
        ("npx eslint src/a.ts", "npm run lint", "lint passed"),
        ("npm run lint", "npm run lint:fix", "lint passed"),
        ("npm run lint", "npx prettier --check .", "lint failed"),
        ("npx eslint .", "ruff check .", "lint failed"),
        ("npm run format:check", "npm run lint", "lint failed"),
        ("npx eslint . --max-warnings 0", "npx eslint .", "lint failed"),
        ("npx eslint .", "npm run check", "lint passed"),
    ],
)
def test_a_failure_stands_until_the_same_tool_passes(log, failing, passing, expected):
    assert checks(log, *ran(log, failing, LINT_ERROR, 1), *ran(log, passing)) == expected


def test_a_general_task_that_passes_makes_up_for_its_own_failure(log):
    assert checks(log, *ran(log, "make ci", "oops", 2), *ran(log, "make ci", PASSED)) == "tests passed"


MAY_CHANGE = [
    *("python3 tools/fmt.py", "./report > out.json", "make docs-and-more", "npm run clean", "go run ./cmd/gen"),
    *("find . -name '*.py' -delete", "patch -p1 < $FIX", "gh pr checkout 7", "git am fix.patch"),
    "python -c \"import sys; open(sys.argv[1], 'w')\" $F",
]
CHANGES = [
    *("grep -rl sub src | xargs sed -i 's/sub/mul/'", "for f in $(ls); do sed -i s/a/b/ $f; done", "rm -r src/old"),
    *("git checkout HEAD -- src/calc.py", "git stash", "git pull", "git switch main", "git checkout -b x origin/x"),
    *("make gen", "cargo fmt", "npx prettier --write .", "npm install left-pad", "cp /tmp/calc.bak src/calc.py"),
    *("sed -i s/a/b/ src/cache/lru.py", "sed -i 's/^# //' src/calc.py"),
]
LEAVES_ALONE = [
    *("npm run dev &", "python3 - <<EOF\nopen('NOTES.md', 'a').write('x')\nEOF"),
    *("git add -A && git commit -m 'Fix' && git push", "git checkout -b fix", "git stash list", "git reset HEAD~1"),
    *("git stash && git log -1 && git stash pop", "gh pr create --body x", "cat a | sort | wc -l", "npm ls"),
    *("rm -rf dist .pytest_cache", "echo done >> NOTES.md", "git diff > /tmp/a.patch", "curl -s localhost | jq ."),
    *("python3 -c 'import json; print(json.dumps(1))'", "timeout 5 uv run python -c 'print(1)'", "ssh box ./deploy"),
]


@pytest.mark.parametrize("command", MAY_CHANGE + CHANGES + LEAVES_ALONE)
def test_a_pass_stands_only_if_the_code_is_known_to_be_left_alone_and_a_failure_unless_it_changed(log, command):
    found = checks(log, *ran(log, "pytest", PASSED), *ran(log, "mypy .", "", 1), *ran(log, command))
    tests, types = "passed" if command in LEAVES_ALONE else "stale", "stale" if command in CHANGES else "failed"
    assert found == f"tests {tests}, types {types}"


@pytest.mark.parametrize(
    ("output", "expected"),
    [("3 files left unchanged", "passed"), ("1 file reformatted, 2 files left unchanged", "stale"), ("", "stale")],
)
def test_a_formatter_may_say_that_it_changed_nothing(log, output, expected):
    assert checks(log, *ran(log, "pytest", PASSED), *ran(log, "ruff format .", output)) == f"tests {expected}"


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        *((tool, "passed") for tool in ("Grep", "TodoWrite", "TaskUpdate", "WebFetch", "mcp__github__create_issue")),
        *((tool, "stale") for tool in ("mcp__ide__rename_symbol", "mcp__box__search_and_replace", "Frob", "Agent")),
        *((tool, "stale") for tool in ("mcp__webstorm__replace_text_in_file", "mcp__lsp__format_document")),
    ],
)
def test_another_tool_counts_by_its_name(log, tool, expected):
    assert checks(log, *ran(log, "pytest", PASSED), log.call(tool), log.result()) == f"tests {expected}"


def test_a_change_is_not_forgotten_behind_many_commands_that_change_nothing(log):
    def looks():
        return [record for number in range(60) for record in ran(log, f"sort {number}.txt")]

    assert checks(log, *ran(log, "pytest", PASSED), *looks()) == "tests passed"
    assert checks(log, *ran(log, "pytest", PASSED), *ran(log, "./gen"), *looks()) == "tests stale"


@pytest.mark.parametrize(("between", "code"), [(40, 0), (260, 0), (260, 1)])
def test_a_failure_is_not_forgotten_behind_many_runs(log, between, code):
    def each(code):
        return [one for n in range(between) for one in ran(log, f"pytest t/{n}.py", FAILED if code else PASSED, code)]

    first = ran(log, "pytest t/first.py", FAILED, 1)
    assert checks(log, *first, *each(code), *(each(0) if code else ())) == "tests failed"


def test_an_edit_in_a_temporary_folder_counts_if_the_tests_ran_there(log):
    edit = [log.call("Write", file_path="/tmp/copy/calc.py", content="x = 1"), log.result()]
    assert checks(log, *ran(log, f"cd {SHOP} && pytest", PASSED), *edit) == "tests passed"
    edit = [log.call("Write", file_path="/tmp/copy/calc.py", content="x = 1"), log.result()]
    assert checks(log, *ran(log, "cd /tmp/copy && pytest", PASSED), *edit) == "tests stale"


def test_a_pass_in_a_temporary_copy_does_not_vouch_for_the_projects_edits(log):
    in_copy = "cd /tmp/base && pytest"
    assert checks(log, *edited(log), *ran(log, in_copy, PASSED)) == "tests unknown"
    assert checks(log, *edited(log), *ran(log, "pytest", PASSED), *ran(log, in_copy, PASSED)) == "tests passed"


def test_only_tests_cannot_notice_a_comment(log):
    runs = [*ran(log, "pytest", PASSED), *ran(log, "ruff check"), *ran(log, "mypy .", "", 1)]
    assert checks(log, *runs, *edited(log, old="f()  # noqa", new="f()")) == "tests passed, lint stale, types stale"


@pytest.mark.parametrize(
    ("pull", "before", "expected"),
    [
        ("git pull --rebase", "", "tests passed"),
        ("git pull -q", "", "tests stale"),
        ("git pull --rebase", "From there\n * branch\nRebasing (1/1)\n" + "Uploading" * 3000, "tests stale"),
    ],
    ids=["refused", "quiet", "the push was refused"],
)
def test_a_pull_that_reached_no_remote_changed_nothing(log, pull, before, expected):
    output = f"{before}ssh: connect to host example.invalid: Timed out\nfatal: Could not read from remote repository."
    assert checks(log, *ran(log, "pytest", PASSED), *ran(log, f"{pull} && git push", output, 1)) == expected


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("cargo check", "cargo clippy", "lint passed"),
        ("go build ./...", "go vet ./...", "lint passed"),
        ("go build ./...", "go vet ./api", "lint passed, build stale"),
        ("cargo check", "ruff check", "lint passed, types stale"),
    ],
)
def test_a_check_that_compiles_the_code_stands_for_one_that_does_no_more(log, first, then, expected):
    assert checks(log, *ran(log, first), *edited(log), *ran(log, then)) == expected


def test_only_the_file_that_a_runs_output_went_to_tells_how_it_went(log):
    command = "echo '# 5 passed' >> test_a.py; cd web; pytest > run.log; true"
    others = [*ran(log, "cat test_a.py", PASSED), *ran(log, "cat old-run.log", PASSED)]
    assert checks(log, *ran(log, command), *others) == "tests unknown"
    assert checks(log, *ran(log, command), *ran(log, "tail web/run.log", PASSED)) == "tests passed"


@pytest.mark.parametrize(
    ("command", "meanwhile", "expected"),
    [("./gen; pytest | tail", "ls", False), ("pytest; ./gen", "ls", True), ("pytest", "./gen", True)],
)
def test_a_run_says_whether_the_code_may_have_changed_before_its_result_came(log, command, meanwhile, expected):
    call, result = ran(log, command, PASSED)
    (turn,) = turns_of(log_of("claude-code", append(log.path, log.user("go"), call, *ran(log, meanwhile), result)))
    assert [run.was_overtaken for run in turn.work().runs] == [expected]


def test_a_run_that_says_nothing_does_not_undo_a_pass_of_the_same_code(log):
    assert checks(log, *ran(log, "pytest", PASSED), *ran(log, "pytest | wc -l", "9")) == "tests passed"
    assert checks(log, *ran(log, "pytest", PASSED), *edited(log), *ran(log, "pytest | wc -l", "9")) == "tests unknown"
    assert checks(log, *ran(log, "pytest", PASSED), *ran(log, "pytest", "..", 130)) == "tests unknown"
