"""How one run of tests went, and what a turn's runs add up to. When in doubt, the answer is `unknown`."""

import re
from typing import TYPE_CHECKING, NamedTuple

from seance.events import Printed
from seance.text import clean, clean_name
from seance.turns.checks import Moment, Reach, RunResult, Verdict
from seance.turns.runners import Summary, summaries_in

if TYPE_CHECKING:
    from seance.turns.scopes import Scope

_NEVER_BEGAN = re.compile(
    r"command not found|: not found$|No module named '?(?:pytest|unittest)|[Mm]issing script|Script not found"
    r"|unrecognized (?:subcommand|arguments)|no such command|No rule to make target|Failed to spawn|^Usage: "
    r"|file or directory not found|could not determine executable|No test files found|No tests found|no tests ran"
    r"|did not match any test files|does not contain main module|could not find `Cargo.toml`|ERR_PNPM_NO_SCRIPT",
    re.MULTILINE,
)
_FOUND_NO_TESTS = re.compile(r"no test files|no tests to run|(?:running|Ran) 0 tests|No tests|\b0 (?:passing|examples)")
_WAS_STOPPED = re.compile(r"[Cc]ommand timed out|[Oo]peration not permitted|EPERM|Read-only file system")
_WRAPPER_FAILED = re.compile(
    r"ELIFECYCLE|npm (?:ERR!|error)|exited with code [1-9]|make(?:\[\d+\])?: \*\*\*|ERROR task failed|BUILD FAIL"
    r"|Command failed with exit code|failed on line \d+ with exit code|Failed: +\S+#|^FAIL$|^ [1-9]\d* errors?$",
    re.MULTILINE,
)
_CANNOT_EXECUTE = (126, 127)
_TIMED_OUT, _SIGNALLED = 124, range(129, 160)
_ENDING = 1000  # A runner or a wrapper says why it gave up within this much of the output's end.
_SUMMARIES_KEPT, _COMMAND_BYTES = 64, 500

GIT_HOOK = "git hook"  # stands among a scope's filters


class Invocation(NamedTuple):
    """How one shell command runs tests, and how far its exit code and output can be trusted."""

    scopes: "tuple[Scope, ...]"
    success_is_theirs: bool = False  # an exit code of 0 means that they passed
    failure_is_theirs: bool = False  # any other means that they did not
    may_hide_failure: bool = False
    most_lines: int | None = None  # as `head` lets through
    files: tuple[str, ...] = ()  # where the output may have gone


class Run:
    """One call that runs tests, or may. It keeps what the output said, and not the output."""

    def __init__(self, command: str, invocation: Invocation, started: Moment) -> None:
        self.command, self.invocation, self.started = command, invocation, started
        self.heard_from = started  # when it was last polled
        self.ended = 0.0
        self.files = invocation.files
        self.is_running = True
        self._exit_code: int | None = None
        self._summaries: list[Summary] = []
        self._is_partial = invocation.may_hide_failure
        self._ending_says: frozenset[re.Pattern[str]] = frozenset()

    def take(self, printed: Printed) -> None:
        scopes = self.invocation.scopes
        runners = [scope.runner for scope in scopes if scope.runner]
        found = summaries_in(printed.text, dict.fromkeys(runners) if len(runners) == len(scopes) else ())
        kept = self._summaries + [summary._replace(line=clean(summary.line, 160)) for summary in found[-500:]]
        failures = [summary for summary in kept[:-_SUMMARIES_KEPT] if summary.has_failed]
        self._summaries = failures[:1] + kept[-_SUMMARIES_KEPT:]
        most_lines = self.invocation.most_lines
        self._is_partial |= printed.is_cut or (most_lines is not None and printed.text.count("\n") + 2 >= most_lines)
        self.is_running = printed.is_running
        self._exit_code = self._exit_code if printed.exit_code is None else printed.exit_code
        self.files = (printed.file,) if printed.file else self.files
        ending = printed.text[-_ENDING:]
        signs = (_WAS_STOPPED, _WRAPPER_FAILED, *(() if found else (_NEVER_BEGAN, _FOUND_NO_TESTS)))
        self._ending_says |= {sign for sign in signs if sign.search(ending)}

    def take_file(self, content: str) -> None:
        """Take what the agent has read of the file that the output went to. That may be any part of it."""
        self.take(Printed("", content, is_running=self.is_running, is_cut=True))

    @property
    def has_run_tests(self) -> bool:
        if self._summaries:
            return True
        never_began = self._exit_code in _CANNOT_EXECUTE or _NEVER_BEGAN in self._ending_says
        return self.invocation.scopes[0].is_certain and not (never_began and self.verdict is not Verdict.PASSED)

    @property
    def is_in_a_hook(self) -> bool:
        return all(GIT_HOOK in scope.filters for scope in self.invocation.scopes)

    @property
    def failure(self) -> str:
        """The runner's own words for it, where they are in the log."""
        return next((summary.line for summary in reversed(self._summaries) if summary.has_failed), "")

    @property
    def verdict(self) -> Verdict:
        invocation, code, summaries = self.invocation, self._exit_code, self._summaries
        has_succeeded = code == 0 and invocation.success_is_theirs
        was_stopped = code is not None and (code < 0 or code == _TIMED_OUT or code in _SIGNALLED)
        if has_succeeded and summaries and all(summary.is_of_one_test for summary in summaries):
            return Verdict.UNKNOWN  # The test may have passed on a retry.
        if self.failure:
            # A passing suite can print a failing summary, as when it tests a test runner. Its own comes last.
            if summaries[-1].has_failed or not (has_succeeded or self._is_one_runner_alone()):
                return Verdict.FAILED
            return Verdict.PASSED if has_succeeded else Verdict.UNKNOWN
        if self.is_running or was_stopped:
            return Verdict.UNKNOWN
        if has_succeeded:
            return Verdict.UNKNOWN if _FOUND_NO_TESTS in self._ending_says and not summaries else Verdict.PASSED
        if code and invocation.failure_is_theirs:  # With a passing summary, coverage or lint may be what failed.
            return Verdict.UNKNOWN if summaries or _WAS_STOPPED in self._ending_says else Verdict.FAILED
        return Verdict.PASSED if self._summaries_prove_a_pass() else Verdict.UNKNOWN

    def _is_one_runner_alone(self) -> bool:
        first, *others = self.invocation.scopes
        return not others and first.runner is not None and first.runner.says_all

    def _summaries_prove_a_pass(self) -> bool:
        scopes, summaries = self.invocation.scopes, self._summaries
        expected = sum(scope.is_certain for scope in scopes) or 1
        if len(summaries) < expected or not self._ending_says.isdisjoint((_WRAPPER_FAILED, _WAS_STOPPED)):
            return False
        if self._exit_code and expected > 1:
            return False
        return not self._is_partial or all(scope.runner and scope.runner.says_all for scope in scopes)

    @property
    def reach(self) -> Reach:
        scopes = self.invocation.scopes
        runners = [*(scope.runner for scope in scopes), *(summary.runner for summary in self._summaries)]
        suites = frozenset(runner.suite for runner in runners if runner)
        return Reach(tuple((scope.paths, scope.filters) for scope in scopes), suites)

    def repeats(self, earlier: "Run") -> bool:
        """Whether this ran all the tests that an earlier run did."""
        return self.reach.includes(earlier.reach)

    def result(self) -> RunResult:
        selections, suites = self.reach
        cleaned = tuple((frozenset(map(clean_name, paths)), frozenset(map(clean_name, f))) for paths, f in selections)
        command, reach = clean(self.command, _COMMAND_BYTES), Reach(cleaned, suites)
        return RunResult(
            command, self.started, self.verdict, bool(self.failure), self.is_running, reach, ended=self.ended
        )
