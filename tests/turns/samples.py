"""For each runner: a command, the end of a passing run's output, and the end of a failing one's."""

RUNS = {
    "pytest": (
        "uv run python -m pytest -q",
        "2 failed\n\x1b[32m\x1b[1m2 passed\x1b[0m\x1b[32m, 1 warning in 0.01s\x1b[0m",
        "===== 1 failed, 1 passed in 65.05s (0:01:05) =====",
    ),
    "unittest": (
        "python3 -m unittest discover",
        "Ran 2 tests in 0.000s\n\nOK (skipped=1)",
        "Ran 2 tests in 0.001s\n\nFAILED (failures=1)",
    ),
    "jest": (
        "npx jest",
        "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\nSnapshots:   0 total",
        "Test Suites: 1 failed, 1 passed, 2 total\nTests:       2 passed, 2 total\nSnapshots:   0 total",
    ),
    "vitest": (
        "pnpm vitest run",
        " Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)\n   Start at  17:33:45",
        " Test Files  1 failed (1)\n      Tests  1 failed | 1 passed (2)\n   Start at  17:33:47",
    ),
    "mocha": ("npx mocha", "  2 passing (7ms)", "  1 passing (10ms)\n  1 failing\n\n  1) b:\n     Error: x"),
    "node": ("node --test", "# pass 2\n# fail 0\n# cancelled 0", "\u2139 pass 1\n\u2139 fail 1\n\u2139 cancelled 0"),
    "bun": ("bun test", " 2 pass\n 1 skip\n 0 fail\nRan 3 tests across 1 file.", " 1 pass\n 1 fail\nRan 2 tests"),
    "deno": ("deno test -A", "ok | 2 passed | 0 failed (9ms)", "FAILED | 1 passed | 1 failed (9ms)"),
    "jasmine": ("npx jasmine", "2 specs, 0 failures", "2 specs, 1 failure"),
    "ava": ("npx ava", "  ─\n\n  2 tests passed", "  ─\n\n  1 test failed"),
    "playwright": (
        "npx playwright test",
        "  ✓  2 pw/p.spec.mjs:1:58 \u203a b (2ms)\n\n  2 passed (3.2s)",
        "\n  1 failed\n    pw/p.spec.mjs:1:58 \u203a b ───\n  1 passed (2.6s)",
    ),
    "go": (
        "go test ./...",
        "?   \tshop/cmd\t[no test files]\nok  \tshop\t(cached)",
        "--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tshop\t0.004s\nok  \tshop/tax\t0.004s\nFAIL",
    ),
    "cargo": (
        "cargo test --workspace",
        "test result: ok. 2 passed; 0 failed; 0 ignored\n\nrunning 0 tests\n\ntest result: ok. 0 passed; 0 failed",
        "test result: FAILED. 1 passed; 1 failed; 0 ignored\n\nerror: test failed, to rerun pass `--lib`",
    ),
    "nextest": (
        "cargo nextest run",
        "     Summary [   0.004s] 2 tests run: 2 passed, 0 skipped",
        "     Summary [   0.004s] 2 tests run: 1 passed, 1 failed, 0 skipped",
    ),
    "maven": (
        "./mvnw -B clean test",
        "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS",
        "[ERROR] Tests run: 2, Failures: 0, Errors: 1, Skipped: 0\n[INFO] BUILD FAILURE",
    ),
    "gradle": (
        "./gradlew :app:test",
        "BUILD SUCCESSFUL in 2s",
        "2 tests completed, 1 failed\n\n> Task :app:test FAILED\n\nBUILD FAILED in 2s",
    ),
    "rspec": ("bundle exec rspec", "2 examples, 0 failures, 1 pending", "2 examples, 1 failure\n\nFailed examples:"),
    "minitest": (
        "bin/rails test",
        "2 runs, 2 assertions, 0 failures, 0 errors, 0 skips",
        "2 runs, 2 assertions, 1 failures, 0 errors, 0 skips",
    ),
}
