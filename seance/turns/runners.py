"""The test runners that are known here: how each is started, and how it words its result.

The patterns match from the start of a line, after its colour, its indent and any task runner's label.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple


class Runner(NamedTuple):
    name: str
    suite: str  # Runners of one suite can run the same tests, so one's pass can make up for another's failure.
    commands: tuple[str, ...]
    failed: str  # its summary when something failed
    passed: str  # its summary otherwise; a line that also matches `failed` is a failure
    one_failure: str = ""  # a line about a single test, which counts only if no summary is left
    says_all: bool = False  # whether the `passed` line alone proves that nothing failed


_SOME = r"[1-9]\d{0,8}"
_PYTEST_COUNT = r"\d+ (?:subtests? )?(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)"
_PYTEST_LINE = rf"(?:=+ )?(?={_PYTEST_COUNT}(?:(?:, {_PYTEST_COUNT})+ ?=*$|(?:, {_PYTEST_COUNT})* in \d[\d.]* ?s))"

RUNNERS = (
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
        passed=rf"Ran {_SOME} tests? in [\d.]+s\n\nOK\b",
        says_all=True,
    ),
    Runner(
        "jest",
        "javascript",
        ("jest", "react-scripts test"),
        failed=rf"(?:Tests|Test Suites): +{_SOME} failed",
        passed=rf"Tests: +(?:\d+ (?:skipped|todo), )*{_SOME} passed, \d+ total",
        one_failure=r"FAIL +\S+\.[cm]?[jt]sx?\b",
    ),
    Runner(
        "vitest",
        "javascript",
        ("vitest",),
        failed=rf"(?:Tests|Test Files) +{_SOME} failed|Errors  {_SOME} errors?$",
        passed=rf"Tests +{_SOME} passed.*\(\d+\)$",
        one_failure=r"FAIL +\S+\.[cm]?[jt]sx?\b",
    ),
    Runner(
        "mocha",
        "javascript",
        ("mocha", "vscode-test"),
        failed=rf"{_SOME} failing$",
        passed=rf"{_SOME} passing \(\d+\w+\)$",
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
        passed=rf"{_SOME} pass\n(?:.{{0,80}} \d+ (?:skip|todo|filtered out)\n)*.{{0,80}} 0 fail$",
        one_failure=r"\(fail\) \S",
        says_all=True,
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
    ),
    Runner(
        "playwright",
        "browser",
        ("playwright test",),
        failed=rf"{_SOME} failed\n {{4}}\S.* \u203a ",
        # The failures are listed just above the count of passes, so the blank line above that is the proof.
        passed=rf"\n(?:  \d+ skipped\n)?  {_SOME} passed \([\d.]+\w+\)$",
    ),
    Runner(
        "go",
        "go",
        ("go test", "gotestsum"),
        failed=r"FAIL(?:\t| {2,})\S+\s+(?:[\d.]+s|\[\w+ failed\])|DONE \d+ tests?.*, \d+ (?:failure|error)",
        passed=rf"ok +\t?\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|DONE {_SOME} tests?(?:, \d+ skipped)? in ",
        one_failure=r"--- FAIL: \w",
    ),
    Runner(
        "cargo",
        "rust",
        ("cargo test", "cargo t"),
        failed=r"test result: FAILED\. |error: (?:doc)?test failed, to rerun|error: could not compile `",
        passed=rf"test result: ok\. {_SOME} passed",
        one_failure=r"test \S+ \.\.\. FAILED$",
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
        tuple(f"{program} {goal}" for program in ("mvn", "mvnw") for goal in ("test", "verify")),
        failed=rf"Tests run: \d+, Failures: (?:{_SOME}|0, Errors: {_SOME})",
        passed=rf"Tests run: {_SOME}, Failures: 0, Errors: 0, Skipped: \d+$",
    ),
    Runner(
        "gradle",
        "java",
        tuple(f"{program} {task}" for program in ("gradle", "gradlew") for task in ("test", "check")),
        failed=rf"\d+ tests? completed, {_SOME} failed|> Task \S*:\w*[tT]est FAILED",
        passed=r"BUILD SUCCESSFUL in \d",
        says_all=True,
    ),
    Runner(
        "rspec",
        "ruby",
        ("rspec",),
        failed=rf"\d+ examples?, (?:{_SOME} failure|.*errors? occurred)",
        passed=rf"{_SOME} examples?, 0 failures",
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
)

# Gradle says the same of any build, so its pass counts only when the command asked it for tests.
_ANY_RUNNER = tuple(runner._replace(passed="") if runner.name == "gradle" else runner for runner in RUNNERS)
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# These labels are those of workspaces ("web test: "), Turborepo ("web:test: "), mise and Maven ("[test] "),
# Compose ("web-1  | ") and a file that a tool has read with its line numbers.
_LABEL = r"(?:[\w@/.-]{1,80}[ :]test[\w:-]{0,40}: |\[(?:test[\w:-]{0,40}|[A-Z]{4,7})\] |[\w.-]{1,80}-\d +\| |\d+[→\t])?"
_LONGEST_READ = 1024 * 1024
_LONGEST_LINE = 400


class Summary(NamedTuple):
    runner: Runner
    has_failed: bool
    line: str
    is_of_one_test: bool = False


def summaries_in(output: str, runners: Iterable[Runner] = ()) -> list[Summary]:
    """What these runners say of their results, in order. With none named, any runner may be the one."""
    lines = _COLOUR.sub("", output[-_LONGEST_READ:]).splitlines()
    possible = tuple(runners) or _ANY_RUNNER
    text = "\n".join(["", *(line[:_LONGEST_LINE] for line in lines)])
    found: list[Summary] = []
    single_failures: list[Summary] = []
    for match in _pattern(possible).finditer(text):
        kind, _, index = (match.lastgroup or "").rpartition("_")
        line = match[0] + text[match.end() : match.end() + 200].partition("\n")[0]
        summary = Summary(possible[int(index)], kind != "passed", " ".join(line.split()), kind == "one_failure")
        (single_failures if summary.is_of_one_test else found).append(summary)
    return found or single_failures[:1]


@cache
def _pattern(runners: tuple[Runner, ...]) -> re.Pattern[str]:
    choices = "|".join(
        f"(?P<{kind}_{index}>{pattern})"
        for kind in ("failed", "passed", "one_failure")
        for index, runner in enumerate(runners)
        if (pattern := getattr(runner, kind))
    )
    return re.compile(rf"\n[ \t]*+{_LABEL}[ \t]*+(?:{choices})", re.MULTILINE)
