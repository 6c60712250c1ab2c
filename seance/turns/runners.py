"""The test runners that are known here: how each is started, and how it words its result.

The patterns match from the start of a line, after its colour, its indent and any task runner's label.
"""

from typing import NamedTuple

from seance.turns.checks import CheckKind


class Runner(NamedTuple):
    name: str
    suite: str  # Runners of one suite can run the same tests, so one's pass can make up for another's failure.
    commands: tuple[str, ...]  # each a program, its subcommands, and any flag that it needs
    failed: str = ""  # its summary when something failed
    passed: str = ""  # its summary otherwise; a line that also matches `failed` is a failure
    one_failure: str = ""  # a line about a single test, which counts only if no summary is left
    says_all: bool = False  # whether the `passed` line alone proves that nothing failed
    proof: str = ""  # what proves that instead, for a runner that tells of some failures only above `passed`
    alarm: str = "error"  # words from the line of a failure, which a `grep` has to let through
    ran_nothing: str = ""  # matches a whole output in which `passed` is about no test
    is_quiet: bool = False  # whether it may pass without a word
    kind: CheckKind = CheckKind.TESTS


NO_LINE = "(?!)"
_SOME = r"[1-9]\d{0,8}"
_PYTEST_COUNT = r"\d+ (?:subtests? )?(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)"
_PYTEST_LINE = rf"(?:=+ )?(?={_PYTEST_COUNT}(?:(?:, {_PYTEST_COUNT})+ ?=*$|(?:, {_PYTEST_COUNT})* in \d[\d.]* ?s))"
_MAVEN_TOTAL = r"Skipped: \d+(?:, Flakes: \d+)?$"
_GRADLE_TESTS = r":(?:test|test\w{1,40}Test|[a-z]{1,40}Test)"

TEST_RUNNERS = (
    Runner(
        "pytest",
        "python",
        ("pytest", "py.test"),
        failed=rf"{_PYTEST_LINE}.*\b{_SOME} (?:subtests? )?(?:failed|error)",
        passed=rf"{_PYTEST_LINE}.*\b{_SOME} passed",
        one_failure=r"FAILED \S+\.py::|\S+\.py::\S+ FAILED",
        says_all=True,
    ),
    Runner(
        "unittest",
        "python",
        ("unittest", "manage.py test", "django test", "django-admin test", "nose2"),
        failed=r"FAILED \((?:failures|errors|unexpected successes)=\d",
        passed=rf"Ran {_SOME} tests? in [\d.]+s\n\n?OK\b",
        ran_nothing=r"(?!.*\nOK\n).*\nRan (\d+) tests? in [\d.]+s\n\nOK \(skipped=\1\)\s*\Z",
        says_all=True,
    ),
    Runner(
        "jest",
        "javascript",
        ("jest", "react-scripts test"),
        failed=rf"(?:Tests|Test Suites): +{_SOME} failed",
        passed=rf"Tests: +(?:\d+ (?:skipped|todo), )*{_SOME} passed, \d+ total",
        one_failure=r"FAIL +\S+\.[cm]?[jt]sx?\b",
        proof=rf"Test Suites: +(?:\d+ skipped, )?{_SOME} passed",
        alarm="FAIL a.test.js\nTest Suites: 1 failed, 2 total",
    ),
    Runner(
        "vitest",
        "javascript",
        ("vitest",),
        failed=rf"(?:Tests|Test Files) +{_SOME} failed|Errors  {_SOME} errors?$",
        passed=rf"Tests +{_SOME} passed.*\(\d+\)$",
        one_failure=r"FAIL +\S+\.[cm]?[jt]sx?\b",
        proof=rf"Test Files +{_SOME} passed.*\(\d+\)$",
        alarm=" FAIL  a.test.js\n Test Files  1 failed (1)",
    ),
    Runner(
        "mocha",
        "javascript",
        ("mocha", "vscode-test"),
        failed=rf"{_SOME} failing$",
        passed=rf"{_SOME} passing \(\d+\w+\)$",
        alarm="1 failing",
    ),
    Runner(
        "node",
        "javascript",
        ("node --test", "tsx --test"),
        failed=rf"[#\u2139] (?:fail|cancelled) {_SOME}$",
        passed=rf"[#\u2139] pass {_SOME}\n[#\u2139] fail 0$",
        says_all=True,
    ),
    Runner(
        "bun",
        "javascript",
        ("bun test",),
        failed=rf"{_SOME} fail$",
        passed=r"0 fail$",
        one_failure=r"\(fail\) \S",
        says_all=True,
        ran_nothing=rf"(?!.* {_SOME} pass\n).* 0 pass\n",
    ),
    Runner(
        "deno",
        "javascript",
        ("deno test",),
        failed=r"FAILED \| \d+ passed",
        passed=rf"ok \| {_SOME} passed",
        says_all=True,
    ),
    Runner(
        "jasmine",
        "javascript",
        ("jasmine",),
        failed=rf"\d+ specs?, {_SOME} failure",
        passed=rf"{_SOME} specs?, 0 failures",
        says_all=True,
    ),
    Runner(
        "ava",
        "javascript",
        ("ava",),
        failed=rf"─\n\n +{_SOME} (?:tests?|hooks?) failed$",
        passed=rf"─\n\n +{_SOME} tests? passed$",
        alarm="1 test failed",
    ),
    Runner(
        "playwright",
        "browser",
        ("playwright test",),
        failed=rf"{_SOME} (?:failed|interrupted)(?=\n {{4}}\S.* \u203a |\n  \d+ [a-z ]+(?:\(|$)|\Z)",
        passed=rf"{_SOME} passed \([\d.]+\w+\)$",
        # The failures are listed just above the count of passes, so the end of the progress above that is the proof.
        proof=rf"(?:\[\d+/\d+\] .*)?\n(?:  \d+ skipped\n)?  {_SOME} passed \([\d.]+\w+\)$",
        alarm="1 failed",
    ),
    Runner(
        "go",
        "go",
        ("go test", "gotestsum"),
        failed=r"FAIL(?:\t| {2,})[^.\s]\S*\s+(?:[\d.]+s|\[\w+ failed\])|DONE \d+ tests?.*, \d+ (?:failure|error)",
        passed=rf"ok +\t?\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|DONE {_SOME} tests?(?:, \d+ skipped)? in ",
        one_failure=r"--- FAIL: \w",
        alarm="FAIL\tshop",
    ),
    Runner(
        "cargo",
        "rust",
        ("cargo test", "cargo t"),
        failed=r"test result: FAILED\. |error: (?:doc)?test failed, to rerun|error: could not compile `"
        r"|error: \d+ targets? failed",
        passed=rf"test result: ok\. {_SOME} passed",
        one_failure=r"test \S+ \.\.\. FAILED$",
        alarm="test result: FAILED. 1 passed; 1 failed\nerror: test failed",
    ),
    Runner(
        "nextest",
        "rust",
        ("cargo nextest run",),
        failed=rf"Summary \[.* tests? run: .*\b{_SOME} (?:failed|timed out)",
        passed=rf"Summary \[[ \d.s]+\] {_SOME} tests? run: \d+ passed",
        says_all=True,
    ),
    Runner(
        "maven",
        "java",
        (),
        failed=rf"Tests run: \d+, Failures: (?:{_SOME}, Errors: \d+|0, Errors: {_SOME}), {_MAVEN_TOTAL}",
        passed=rf"Tests run: {_SOME}, Failures: 0, Errors: 0, {_MAVEN_TOTAL}",
        one_failure=r"Tests run: .*<<< (?:FAILURE|ERROR)",
        alarm="[ERROR] Tests run: 2, Failures: 1, Errors: 0\nBUILD FAILURE",
        ran_nothing=r"(?!.*Tests run: (\d+), [^\n]*Skipped: (?!\1\b)).*(?:Tests are skipped|No tests to run|Tests run)",
    ),
    Runner(
        "gradle",
        "java",
        (),
        failed=rf"\d+ tests? completed, {_SOME} failed|> Task \S*:\w*[tT]est FAILED",
        passed=r"BUILD SUCCESSFUL in \d",
        says_all=True,
        ran_nothing=rf"(?!.*{_GRADLE_TESTS}(?: UP-TO-DATE| FROM-CACHE)?\n).*{_GRADLE_TESTS} (?:NO-SOURCE|SKIPPED)",
    ),
    Runner(
        "rspec",
        "ruby",
        ("rspec",),
        failed=rf"\d+ examples?, (?:{_SOME} failure|.*errors? occurred)",
        passed=rf"{_SOME} examples?, 0 failures",
        ran_nothing=r".*\n(\d+) examples?, 0 failures, \1 pending",
        says_all=True,
    ),
    Runner(
        "minitest",
        "ruby",
        ("rails test",),
        failed=rf"\d+ (?:runs|tests), \d+ assertions, (?:{_SOME} failures|0 failures, {_SOME} errors)",
        passed=rf"{_SOME} (?:runs|tests), \d+ assertions, 0 failures, 0 errors",
        says_all=True,
    ),
    Runner(
        "dotnet",
        "dotnet",
        ("dotnet test",),
        failed=r"Failed! +- Failed: +\d",
        passed=rf"Passed! +- Failed: +0, Passed: +{_SOME}",
        proof=NO_LINE,  # Each project has its own line, and no last one sums them up.
        alarm="Failed!  - Failed: 1, Passed: 1",
    ),
    Runner(
        "ctest",
        "c",
        ("ctest",),
        failed=rf"\d+% tests passed, {_SOME} tests? failed",
        passed=r"100% tests passed",
        says_all=True,
    ),
)
