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
    "dotnet": (
        "dotnet test",
        "Passed!  - Failed:     0, Passed:     2, Skipped:     0, Total:     2",
        "Failed!  - Failed:     1, Passed:     1, Skipped:     0, Total:     2",
    ),
    "ctest": ("ctest", "100% tests passed, 0 tests failed out of 1", "0% tests passed, 1 tests failed out of 1"),
    "rspec": ("bundle exec rspec", "2 examples, 0 failures, 1 pending", "2 examples, 1 failure\n\nFailed examples:"),
    "minitest": (
        "bin/rails test",
        "2 runs, 2 assertions, 0 failures, 0 errors, 0 skips",
        "2 runs, 2 assertions, 1 failures, 0 errors, 0 skips",
    ),
}

_ESLINT = "  1:1  error  Unexpected 'debugger' statement  no-debugger\n\n✖ 1 problem (1 error, 0 warnings)"
_GO = '# shop\n./a.go:2:25: cannot use "x" (untyped string constant) as int value in return statement'
_CARGO = (
    "    Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.38s",
    "error: could not compile `ex` (lib) due to 1 previous error",
)
# The same for each linter, type checker and builder.
CHECKS = {
    "ruff check": ("uv run ruff check .", "All checks passed!", "Found 3 errors.\n[*] 3 fixable with `--fix`."),
    "flake8": ("python -m flake8", "", "a.py:1:1: F401 'sys' imported but unused"),
    "pylint": ("pylint a", "Your code has been rated at 10.00/10", "a.py:2:4: E0602: Undefined variable 'x'"),
    "pre-commit run": ("pre-commit run -a", "ruff.......Passed", "ruff.......Failed\n- hook id: r\n- exit code: 1"),
    "eslint": ("npx eslint .", "", _ESLINT),
    "stylelint": ("npx stylelint a.css", "", "  1:3  ✖  Empty block\n\n✖ 1 problem (1 error, 0 warnings)"),
    "biome check": (
        "pnpm biome check",
        "Checked 1 file in 23ms. No fixes applied.\nFound 2 warnings.",
        "Checked 1 file in 3ms. No fixes applied.\nFound 2 errors.",
    ),
    "oxlint": ("npx oxlint", "Found 0 warnings and 0 errors.", "Found 0 warnings and 1 error."),
    "deno lint": ("deno lint", "Checked 1 file", "Found 1 problem\nChecked 1 file"),
    "go vet": ("go vet ./...", "", _GO),
    "golangci-lint run": ("golangci-lint run", "0 issues.", "1 issues:\n* typecheck: 1"),
    "cargo clippy": ("cargo clippy -- -D warnings", *_CARGO),
    "rubocop": ("rubocop", "1 file inspected, no offenses detected", "1 file inspected, 7 offenses detected"),
    "shellcheck": ("shellcheck s.sh", "", "     ^-- SC2086 (info): Double quote to prevent globbing."),
    "ruff format --check": ("ruff format --check", "1 file already formatted", "1 file would be reformatted"),
    "black --check": ("black . --check", "1 file would be left unchanged.", "1 file would be reformatted."),
    "isort --check": ("isort --check-only .", "", "ERROR: /a.py Imports are incorrectly sorted and/or formatted."),
    "prettier --check": (
        "npx prettier --check .",
        "All matched files use Prettier code style!",
        "[warn] b.js\n[warn] Code style issues found in the above file.",
    ),
    "deno fmt --check": ("deno fmt --check", "Checked 1 file", "error: Found 1 not formatted file in 1 file"),
    "gofmt -l": ("gofmt -l .", "", "a.go"),
    "cargo fmt --check": ("cargo fmt --all -- --check", "", "Diff in /ex/src/lib.rs:1:"),
    "mypy": ("mypy .", "Success: no issues found in 1 source file", "Found 1 error in 1 file (checked 1 source file)"),
    "pyright": ("pyright", "0 errors, 0 warnings, 0 informations", "1 error, 0 warnings, 0 informations"),
    "ty check": ("uvx ty check", "All checks passed!", "error[invalid-assignment]: Object\n\nFound 1 diagnostic"),
    "tsc": ("npx tsc --noEmit", "", "a.ts(1,14): error TS2322: Type 'string' is not assignable to type 'number'."),
    "deno check": ("deno check a.ts", "\x1b[32mCheck\x1b[0m a.ts", "error: Type checking failed."),
    "cargo check": ("cargo check", *_CARGO),
    "vite build": ("npx vite build", "✓ built in 135ms", "✗ Build failed in 46ms\nerror during build:"),
    "next build": ("npx next build", "○  (Static)  prerendered as static content", "Failed to compile."),
    "esbuild": ("npx esbuild m.js --bundle", "⚡ Done in 13ms", '✘ [ERROR] Could not resolve "./no.js"'),
    "go build": ("go build ./...", "", _GO),
    "cargo build": ("cargo build --release", *_CARGO),
    "build": ("python -m build", "Successfully built a-1-py3-none-any.whl", "ERROR Backend subprocess exited when"),
    "dotnet build": ("dotnet build", "Build succeeded.\n    0 Error(s)", "Build FAILED.\n    1 Error(s)"),
    "cmake --build": ("cmake --build b", "[100%] Built target a", "gmake: *** [Makefile:101: all] Error 2"),
    "mvn compile": ("./gradlew assemble", "BUILD SUCCESSFUL in 12s", "BUILD FAILED in 19s"),
}
