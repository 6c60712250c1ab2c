"""The verdict says `passed` or `failed` only where the log shows it."""

import json

import pytest

from seance.turns.runners import TEST_RUNNERS
from tests.support.reading import alerts
from tests.support.records import SHOP, Antigravity, Claude, Codebuff, Codex, Cursor, Pool, patch
from tests.support.sandbox import append
from tests.support.turns import FAILED, PASSED, edited, ends, ran, receipts
from tests.turns.samples import RUNS


@pytest.fixture
def log(box):
    return Claude(box.home)


def verdict(log, *records, client="claude-code"):
    start = [log.user("go")] if client == "claude-code" else []
    tests = receipts(client, append(log.path, *start, *records))[-1].tests
    return tests and tests.verdict


@pytest.mark.parametrize("runner", [runner.name for runner in TEST_RUNNERS])
def test_every_runner_is_read_from_its_summary_when_a_pipe_hides_its_exit_code(log, runner):
    command, passing, failing = RUNS[runner]
    assert verdict(log, *ran(log, f"{command} 2>&1 | tail -20", passing), *ends(log)) == "passed"
    assert verdict(log, *ran(log, f"{command} 2>&1 | tail -20", "something else"), *ends(log)) == "unknown"
    assert verdict(log, *ran(log, f"{command} 2>&1 | tail -20", failing), *ends(log, "All tests pass.")) == "failed"
    assert [alert.rule for alert in alerts("claude-code", log.path)] == ["unsupported_claim"]


@pytest.mark.parametrize("runner", [name for name in RUNS if name != "gradle"])
def test_every_runner_is_known_inside_a_wrapper(log, runner):
    _, passing, failing = RUNS[runner]
    assert verdict(log, *ran(log, "make check | tail -20", passing), *ends(log)) == "passed"
    assert verdict(log, *ran(log, "make check | tail -20", failing), *ends(log)) == "failed"


FLAKY = "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Flakes: 1"
ONE_RUN = [
    ("cd web && CI=1 timeout 60 npm test -- --silent", "", 0, "passed"),
    ("cd web && CI=1 timeout 60 npm test -- --silent", "", 1, "failed"),
    ("set -o pipefail; npm test | tail -1", "", 0, "passed"),
    ('pytest -k "a|b" && git status', "", 0, "passed"),
    ("pnpm test", "", 1, "failed"),
    ("yarn test:unit", "", 1, "failed"),
    ("pytest; echo done", "done", 0, "unknown"),
    ("pytest || true", "", 0, "unknown"),
    ("true || pytest", "", 0, "unknown"),
    ("pytest &", "", 0, "unknown"),
    ("bash -c 'pytest | wc -l'", "9", 0, "unknown"),
    ("npm run build && npm test", "error TS2345", 2, "unknown"),
    ("pytest && ruff check .", f"{PASSED}\nFound 1 error.", 1, "passed"),
    ("pytest --cov", f"FAIL Required test coverage of 90% not reached\n{PASSED}", 1, "unknown"),
    ("pytest && ruff check . && npm test", f"{PASSED}\nFound 1 error.", 1, "unknown"),
    ("pytest -s", f"{FAILED}\n{PASSED}", 0, "passed"),
    ("pytest -s | tail", f"[worker] 2 failed\n2 failing\n{PASSED}", 0, "passed"),
    ("pytest -q | grep FAILED", "FAILED tests/test_a.py::test_mul", 0, "failed"),
    ("npm test", "FAIL src/a.test.js\nretrying", 0, "unknown"),
    ("go test ./... | tee /dev/null", "ok  \tshop\t0.1s\n\n... [90 lines truncated] ...", 0, "unknown"),
    ("pytest -q | grep FAILED", "", 1, "unknown"),
    ("go test ./... | grep ok", "ok  \tshop\t0.1s", 0, "unknown"),
    ("go test ./... | grep -E '^(ok|FAIL)'", "ok  \tshop\t0.1s", 0, "passed"),
    ("go test ./... | head -1", "ok  \tshop\t0.1s", 0, "unknown"),
    ("go test ./... | head -50", "ok  \tshop\t0.1s", 0, "passed"),
    ("go test -run Nothing ./...", "ok  \tshop\t0.1s [no tests to run]", 0, None),
    ("npx playwright test | tail -1", "  1 passed (2.6s)", 0, "unknown"),
    ("npm test | grep passing", "  1 passing (10ms)", 0, "unknown"),
    ("pnpm -r test | tail", "web test:  1 pass\nweb test:  1 fail\napi test:  2 pass\napi test:  0 fail", 0, "failed"),
    ("pnpm test | tail", "  2 passing (7ms)\n ELIFECYCLE  Test failed.", 0, "unknown"),
    ("timeout 5 pytest", "..", 124, "unknown"),
    ("pytest | tail", f"!!!!!! KeyboardInterrupt !!!!!!\n{PASSED}", 0, "unknown"),
    ("pytest | tail", f"!!!!!! _pytest.outcomes.Exit: no database !!!!!!\n{PASSED}", 0, "unknown"),
    ("gradle test", "2 tests completed, 1 failed\nThere were failing tests.\nBUILD SUCCESSFUL in 1s", 0, "unknown"),
    ("gradle test", "> Task :a:test NO-SOURCE\n> Task :b:test\n\nBUILD SUCCESSFUL in 1s", 0, "passed"),
    ("cargo test --no-fail-fast | tail", f"{RUNS['cargo'][1]}\n\nerror: 1 target failed:", 0, "failed"),
    ("mvn test | tail", f"[ERROR] Tests run: 3, Failures: 1 <<< FAILURE!\n{FLAKY}", 0, "passed"),
    ("vitest run | grep -E 'Tests |Test Files'", RUNS["vitest"][1], 0, "passed"),
    ("vitest run | grep 'Tests '", "      Tests  2 passed (2)", 0, "unknown"),  # A file may have failed to load.
    ("jest | tail -2", "Tests:       2 passed, 2 total\nSnapshots:   0 total", 0, "unknown"),
    ("mocha | grep -E 'passing|FAIL'", "  1 passing (10ms)", 0, "unknown"),
    ("cargo test | grep 'test result'", "test result: ok. 2 passed; 0 failed", 0, "passed"),
    ("go test ./cart | grep ok", "ok  \tshop/cart\t0.1s", 0, "passed"),
    ("bun test | tail -3", " 0 fail\n 4 expect() calls\nRan 2 tests across 1 file.", 0, "passed"),
    ("playwright test | tail -2", "[2/2] p.spec.js:1:56 \u203a b\n  2 passed (1.4s)", 0, "passed"),
    ("playwright test | grep -E 'passed|failed'", "1 failed\n  2 passed (1.4s)", 0, "failed"),
    ("gradle test", "> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s", 0, None),
    ("mvn test", "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2\n[INFO] BUILD SUCCESS", 0, None),
    ("python -m unittest", "Ran 2 tests in 0.000s\n\nOK (skipped=2)", 0, None),
    ("pytest -k nothing", "5 deselected in 0.01s", 5, None),
    ("bun test -t nothing", " 0 pass\n 2 skip\n 0 fail\nRan 2 tests", 0, None),
    ("deno test --filter nothing", "ok | 0 passed | 0 failed | 2 filtered out (47ms)", 0, None),
    ("rspec", "2 examples, 0 failures, 2 pending", 0, None),
    ("npm test", "> shop@1 test\n> echo 'none yet'\n\nnone yet", 0, None),
    ("npm test", "> jest || true\n\nError: Cannot find module", 0, "unknown"),
    ("make test", "make: [Makefile:2: test] Error 1 (ignored)", 0, "unknown"),
    ("playwright test", "  2 skipped", 0, "unknown"),
    ("docker run -d shop pytest", "4f1c9a", 0, "unknown"),
    ("pytest -qq", "..... [100%]", 0, "passed"),
    ("go -C api test ./...", "", 1, "failed"),
    ("tox -e lint", "", 0, None),
    ("tox list", "py311", 0, None),
    ("npm test --if-present", "", 0, None),
    ("make test", "make: 'test' is up to date.", 0, None),
    ("go test ./nowhere/...", "FAIL\t./nowhere/... [setup failed]\nFAIL", 1, None),
    ("docker compose exec web pytest", PASSED, 0, "passed"),
    ("./scripts/run_tests.sh", FAILED, 1, "failed"),
    ("git commit -m 'Fix it'", f"{PASSED}\n[main 1a2b3c4] Fix it", 0, "passed"),
    ("git commit -m 'Make pytest pass'", "[main 1a2b3c4] Make pytest pass", 0, None),
    ("make check", "lint is clean", 0, None),
    ("pytest", "bash: pytest: command not found", 127, None),
    ("python -m pytest | tail", "/usr/bin/python: No module named pytest", 0, None),
    ("pytest --collect-only", "5 tests collected", 0, None),
    ("uv pip install pytest", "", 0, None),
    ("test -f pytest.ini && echo pytest", "", 0, None),
    ("cat old.log; gh run view --log | grep test", FAILED, 0, None),
    ("git stash && pytest; git stash pop", FAILED, 0, None),
]


OK, CARGO_OK = "ok  \tshop/a\t0.1s\nok  \tshop/b\t0.1s", "test result: ok. 2 passed; 0 failed"
SEVERAL_RUNS = [
    ("for d in a b; do pytest $d; done | tail -1", PASSED, 0, "unknown"),
    ("for i in 1 2; do pytest; done | tail -1", PASSED, 0, "unknown"),
    ("for i in 1 2; do pytest | tail -1; done", f"{PASSED}\n{PASSED}", 0, "passed"),
    ("for d in */; do (cd $d && pytest); done | grep passed", f"{PASSED}\n{PASSED}", 0, "unknown"),
    ("for i in $(seq 9); do bash -c 'pytest -q'; done | tail -1", PASSED, 0, "unknown"),
    ("while read d; do pytest $d; done < list | tail -1", PASSED, 0, "unknown"),
    ("for d in */; do pytest $d; done", f"{FAILED}\n{PASSED}", 0, "failed"),
    ("until nc -z db 1; do sleep 1; done; pytest | tail -1; echo done", PASSED, 0, "passed"),
    ("ls -d */ | xargs -n1 pytest | tail -1", PASSED, 0, "unknown"),
    ("git ls-files tests | xargs pytest", FAILED, 123, "failed"),
    ("git ls-files tests | xargs pytest", PASSED, 0, "passed"),
    ("find . -name 'test_*.py' -exec pytest {} ';'", PASSED, 0, "unknown"),
    ("cd a; pytest; cd ../b; pytest", f"{FAILED}\n{PASSED}", 0, "failed"),
    ("(cd a && npm test >/dev/null); (cd b && npm test)", PASSED, 0, "unknown"),
    ("(cd a && npm test) && (cd b && npm test)", "", 0, "passed"),
    ("(go test ./a/...; go test ./b/...) | tail -2", OK, 0, "unknown"),
    ("go test ./a/... | tail -2; go test ./b/... | tail -2", f"{OK}\n{OK}", 0, "passed"),
    ("go test ./a/... | tail -1; go test ./b/... | cat", "FAIL" + f"\n{OK}" * 40, 0, "unknown"),
    ("go test ./... | tail; pytest a | grep passed; pytest b | grep passed", f"{OK}\n{PASSED}", 0, "unknown"),
    ("./run_tests.sh", f"{FAILED}\n{PASSED}", 0, "unknown"),
    ("./run_tests.sh | grep -E 'FAILED|passed'", f"FAILED tests/test_a.py::test_mul\n{PASSED}", 0, "unknown"),
    ("npm test --workspaces | tail", PASSED, 0, "unknown"),
    ("make -i test | tail -1", PASSED, 0, "unknown"),
    ("pnpm -r test | grep passed", PASSED, 0, "unknown"),
    ("pnpm -r test | tail", PASSED, 0, "passed"),
    ("make -k test | tail", f"{PASSED}\nmake: Target 'test' not remade because of errors.", 0, "unknown"),
    ("tox | tail", f"{PASSED}\n  py311: FAIL code 1\n  py312: OK\n  evaluation failed :( (1.2 seconds)", 0, "unknown"),
    ("cargo test --no-fail-fast | grep 'test result' | tail -1", CARGO_OK, 0, "unknown"),
    ("cargo test -p a | grep result; cargo test -p b | grep result", f"{CARGO_OK}\n{CARGO_OK}", 0, "unknown"),
    ("cargo test --no-fail-fast | grep 'test result'", CARGO_OK, 0, "passed"),
    ("(set -o pipefail; true); npm test | tail", "", 0, "unknown"),
    ("set -o pipefail; set +o pipefail; npm test | tail", "", 0, "unknown"),
]


@pytest.mark.parametrize(
    ("command", "output", "code", "expected"), ONE_RUN + SEVERAL_RUNS, ids=lambda one: str(one)[:50]
)
def test_one_run(log, command, output, code, expected):
    assert verdict(log, *ran(log, command, output, code)) == expected


@pytest.mark.parametrize(
    ("failing", "passing", "unedited", "after_an_edit"),
    [
        ("pytest", "pytest tests/test_a.py", "failed", "stale"),
        ("pytest tests/", "pytest -k add", "failed", "stale"),
        ("cd web && npm test", "cd api && npm test", "failed", "stale"),
        ("pytest", "pytest -kadd", "failed", "stale"),
        ("pytest", "pytest --ignore-glob=*_a.py", "failed", "stale"),
        ("go test ./...", "go test .", "failed", "stale"),
        ("go test -race ./...", "go test ./...", "failed", "stale"),
        ("go test ./cart", "go test -race ./...", "passed", "passed"),
        ("npm run test:integration", "npm test", "failed", "stale"),
        ("pytest -x | tail", "python -m pytest tests -q", "passed", "passed"),
        ("pytest tests/unit/test_a.py::test_mul", "pytest tests/unit", "passed", "passed"),
        ("pytest -k mul", "make test", "passed", "passed"),
    ],
)
def test_a_failure_stands_until_the_same_tests_are_run_again(log, failing, passing, unedited, after_an_edit):
    good, bad = RUNS["go"][1:] if failing.startswith("go") else (PASSED, FAILED)
    assert verdict(log, *ran(log, failing, bad, 1), *ran(log, passing, good), *ends(log)) == unedited
    assert verdict(log, *ran(log, failing, bad, 1), *edited(log), *ran(log, passing, good)) == after_an_edit


def test_a_pass_in_one_language_does_not_make_up_for_a_failure_in_another(log):
    assert verdict(log, *ran(log, "pytest", FAILED, 1), *ran(log, "npm test", RUNS["jest"][1])) == "failed"


def test_of_two_runs_issued_together_both_count(log):
    first, first_result = ran(log, "pytest tests/test_a.py", FAILED, 1)
    second, second_result = ran(log, "pytest tests/test_b.py", PASSED)
    assert verdict(log, first, second, second_result) == "unknown"
    assert receipts("claude-code", append(log.path, first_result))[0].tests.command == "pytest tests/test_a.py"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("src/calc.py", "a + b", "a * b", "stale"),
        ("src/calc.py", "    x()", "x()", "stale"),
        ("package.json", '"1.0"', '"2.0"', "stale"),
        ("src/a.ts", "f();", "// f();", "stale"),
        ("src/calc.py", "x = a // 2  # half", "x = a // 3  # half", "stale"),
        (
            "src/calc.py",
            'def f():\n    """\n    >>> f()\n    1\n    """',
            'def f():\n    """\n    >>> g()\n    """',
            "stale",
        ),
        ("src/lib.rs", "price\n    * rate", "price\n    * tax", "stale"),
        ("src/a.ts", " * Adds.\n */\nf();\n/**\n * Old", " * Sums.\n */\nf();\n/**\n * New", "passed"),
        ("tests/fixtures/page.md", "a", "b", "stale"),
        ("logo.svg", "a", "b", "stale"),
        ("README.md", "a", "b", "passed"),
        (".github/workflows/ci.yml", "a", "b", "passed"),
        ("src/calc.py", "x = 1  # one", "# It is one.\nx = 1", "passed"),
        ("src/calc.py", 'def f():\n    """Old."""\n    x()', 'def f():\n    """New\n    words."""\n    x()', "passed"),
        ("src/a.ts", "f(a);", "/**\n * Why.\n */\nf(a);", "passed"),
        ("../../../tmp/try.py", "a", "b", "passed"),
    ],
)
def test_only_an_edit_of_code_makes_a_run_stale(log, path, old, new, expected):
    assert verdict(log, *ran(log, "pytest", PASSED), *edited(log, path, old, new)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i 's/a/b/' src/calc.py", "stale"),
        ("cat > src/new.py <<'EOF'\nx = 1\nEOF", "stale"),
        ("sed -i 's/a/b/' src/calc.py && pytest", "passed"),
        ("./report > out.json; rm -rf dist", "stale"),
    ],
)
def test_a_command_can_edit_code_too(log, command, expected):
    assert verdict(log, *ran(log, "pytest", PASSED), *ran(log, command)) == expected


def test_a_call_that_was_refused_neither_runs_nor_edits(log):
    edit = [edited(log)[0], log.refusal()]
    assert verdict(log, *ran(log, "pytest", PASSED), *edit, log.bash("pytest"), log.refusal()) == "passed"


def test_a_rerun_is_the_command_that_it_repeats_even_in_a_later_turn(log):
    append(log.path, log.user("go"), *ran(log, "pytest | tail", f"{PASSED}\n[rerun: b1]"), *ends(log))
    assert verdict(log, log.call("Bash", rerun="b1"), log.result(FAILED)) == "failed"
    assert receipts("claude-code", log.path)[-1].tests.command == "pytest | tail"


def in_background(log, command):
    output = "Command running in background with ID: b7. Output is being written to: /tmp/tasks/b7.output"
    return ran(log, command, output, toolUseResult={"backgroundTaskId": "b7"})


def test_a_background_run_is_unknown_until_it_is_polled_or_read(log):
    assert verdict(log, *in_background(log, "pytest"), *ends(log)) == "unknown"
    polled = f"<status>completed</status>\n<exit_code>1</exit_code>\n<output>\n{FAILED}\n</output>"
    assert verdict(log, log.call("TaskOutput", task_id="b7"), log.result(polled), *ends(log)) == "failed"
    started = in_background(log, "pytest | tail")
    notice = f"<task-notification><tool-use-id>{log.last}</tool-use-id><summary>completed (exit code 0)</summary>"
    assert verdict(log, *started, log.user(notice, origin={"kind": "task-notification"})) == "unknown"
    append(log.path, log.call("Read", file_path="/tmp/tasks/b7.output"), log.result(f"     1→{PASSED}"))
    assert receipts("claude-code", log.path)[-1].tests.verdict == "passed"


RUNNING = "Chunk ID: 1\nProcess running with session ID 77\nOutput:\n.."


def codex_verdict(log, *records):
    return verdict(log, log.meta(), log.event("task_started"), *records, client="codex")


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (RUNNING, "unknown"),
        *((f"Process exited with code {c}\nOutput:\n", v) for c, v in enumerate(["passed", "failed"])),
    ],
)
def test_a_codex_run_goes_on_in_its_polls(box, last, expected):
    log = Codex(box.home)
    records = [log.call("exec_command", cmd="pytest"), log.output(RUNNING)]
    for output in (RUNNING, last):
        records += [log.call("write_stdin", session_id=77, chars=""), log.output(output)]
    assert codex_verdict(log, *records, log.event("task_complete")) == expected


def test_a_codex_script_is_followed_through_its_polls_or_its_item(box):
    def printed(**result):
        return log.output(f"Script completed\nOutput:\n{json.dumps(result)}")

    log = Codex(box.home)
    started = [log.custom("exec", 'text(await tools.exec_command({cmd: "pytest"}))'), printed(session_id=7, output="")]
    poll = [log.custom("exec", "text(await tools.write_stdin({session_id: 7}))"), printed(exit_code=1, output=FAILED)]
    assert codex_verdict(log, *started, *poll) == "failed"
    log.path.unlink()
    assert codex_verdict(log, *started, log.executed("pytest", exit_code=0, aggregated_output=PASSED)) == "passed"


def test_an_old_codex_result_is_unwrapped_and_a_patch_makes_it_stale(box):
    log = Codex(box.home)
    run = log.call("shell", command=["bash", "-lc", "pytest | tail"])
    assert codex_verdict(log, run, log.output(json.dumps({"output": FAILED, "metadata": {"exit_code": 0}}))) == "failed"
    append(log.path, log.custom("apply_patch", patch("a.py", "@@", "-a", "+b")), log.output("Success."))
    assert receipts("codex", log.path)[0].tests.verdict == "stale"


def test_pool(box):
    log = Pool(box.home)
    result = log.result(observation=f"output:\n```\n{FAILED}\n```", shell_run_tool_result={"exit_code": 0})
    assert (
        verdict(log, log.start(), log.prompt(), log.call("shell", cmd="pytest | tail"), result, client="pool")
        == "failed"
    )


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"type": "json", "value": {"stdout": "", "exitCode": 1}}, "failed"),
        ({"type": "text", "text": PASSED}, "unknown"),
    ],
)
def test_a_codebuff_basher_counts_unless_it_only_retold_the_output(box, part, expected):
    log = Codebuff(box.home)
    spawn = ("spawn_agents", {"agents": [{"agent_type": "basher", "params": {"command": "pytest"}}]})
    value = [{"agentType": "basher", "value": {"type": "lastMessage", "value": [{"content": [part]}]}}]
    assert verdict(log, log.prompt(), log.step(), log.step_end("", [spawn], value=value), client="codebuff") == expected


@pytest.mark.parametrize(("status", "expected"), [("DONE", "passed"), ("RUNNING", "unknown")])
def test_antigravity(box, status, expected):
    log = Antigravity(box.home)
    result = log.record(2, "RUN_COMMAND", content="\t\t\t\tThe command completed successfully.") | {"status": status}
    call = log.call(1, "run_command", CommandLine="npm test", Cwd=SHOP)
    assert verdict(log, log.user(0, "go"), call, result, client="antigravity") == expected


def test_cursors_transcript_holds_no_results_but_its_database_does(box):
    log = Cursor(box.home)
    assert verdict(log, log.user("go"), log.call("Shell", command="pytest"), client="cursor") == "unknown"
    database = log.database()
    log.bubble(database, "b", "run_terminal_cmd", {"output": FAILED, "exitCode": 1}, command="pytest")
    assert receipts("cursor", log.database_path)[0].tests.verdict == "failed"
    database.close()


def script_output(log, *results, indent=None):
    return log.output("Script completed\nOutput:\n" + "\n".join(json.dumps(one, indent=indent) for one in results))


@pytest.mark.parametrize("wrap", [lambda result: result, lambda result: [result], lambda result: {"tests": result}])
def test_a_codex_script_may_print_its_result_in_any_layout(box, wrap):
    log = Codex(box.home)
    script = log.custom("exec", 'text(await tools.exec_command({cmd: "npm test"}))')
    assert codex_verdict(log, script, script_output(log, wrap({"exit_code": 1, "output": "{"}), indent=2)) == "failed"


@pytest.mark.parametrize(("codes", "expected"), [((0, 1), "passed"), ((1, 0), "failed"), ((0,), "unknown")])
def test_each_command_of_a_codex_script_gets_its_own_result(box, codes, expected):
    log = Codex(box.home)
    script = log.custom("exec", "".join(f'text(await tools.exec_command({{cmd: "{c}"}}));' for c in ("npm test", "ls")))
    assert codex_verdict(log, script, script_output(log, *({"exit_code": c, "output": ""} for c in codes))) == expected


def test_a_wait_for_a_codex_script_does_not_take_over_its_process(box):
    log = Codex(box.home)
    records = [log.custom("exec", 'text(await tools.exec_command({cmd: "npm test"}))')]
    for cell, result in enumerate([{"session_id": 7}, {"session_id": 7}, {"exit_code": 0}]):
        records += [log.output(f"Script running with cell ID {cell}"), log.call("wait", cell_id=cell)]
        records += [script_output(log, {"output": "", **result})]
        records += [log.custom("exec", "text(await tools.write_stdin({session_id: 7}))")]
    assert codex_verdict(log, *records) == "passed"
