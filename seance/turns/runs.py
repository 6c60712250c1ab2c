"""How the checks in one call went. When in doubt, the answer is `unknown`."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from seance.events import Printed
from seance.text import clean, clean_name
from seance.turns.checks import NEVER, UNNAMED_FAILURE, CheckKind, Moment, Reach, RunResult, Verdict
from seance.turns.filters import Filters
from seance.turns.runners import Runner
from seance.turns.summaries import Says, Summary, plain_lines, runners_inside, summaries_in

_NEVER_BEGAN = re.compile(
    r"command not found|: not found$|No module named '?(?:pytest|unittest)|python[\d.]*: No module named"
    r"|[Mm]issing script|Script not found|no matches found:|Command \"\S+\" not found|(?:cd|sh): .*[Nn]o such file"
    r"|unrecognized (?:subcommand|arguments)|no such command|No rule to make target|Failed to spawn|^Usage: "
    r"|file or directory not found|could not determine executable|No test files found|No tests found|no tests ran"
    r"|did not match any test files|does not contain main module|could not find `Cargo.toml`|ERR_PNPM_NO_SCRIPT"
    r"|^FAIL\s+\.\S* \[setup failed\]|Could not read package\.json|no test specified|No targets specified"
    r"|No files matching the pattern|unknown option|are not trusted|is not the tsc command|^ERROR: not found: "
    r"|Sibling tool call errored|Cancelled: parallel tool call",
    re.MULTILINE,
)
_FOUND_NO_TESTS = re.compile(
    r"[Nn]o test files|no tests to run|(?:running|Ran) 0 tests|No tests|\bpass 0$|^Skipped! "
    r"|\b0 (?:passing|examples|specs|(?:tests )?passed)|Executed 0 (?:tests|out of 0)"
    r"|^(?:=+ )?\d+ (?:skipped|deselected)(?:, \d+ \w+)* in \d|^\s*Tests:? +\d+ skipped(?:, \d+ total| \(\d+\))$"
    r"|No test is available|Nothing to be done for|^make: .* is up to date|No projects matched|No tasks were executed"
    r"|None of the selected packages has|^[>$] (?:echo [^&;|]*|true|exit 0)$",
    re.MULTILINE,
)
_WAS_STOPPED = re.compile(r"[Cc]ommand timed out|[Oo]peration not permitted|EPERM|Read-only file system")
# After one of these, not even an exit code of 0 and a summary of passes make a pass.
_IS_VOID = re.compile(
    r"^!+ (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)|There were failing tests|RSpec is shutting down"
    r"|Error \d+ \(ignored\)$|^[>$] .*\|\| (?:true|exit 0)$",
    re.MULTILINE,
)
_WRAPPER_FAILED = re.compile(
    r"ELIFECYCLE|npm (?:ERR!|error)|exited with code:? [1-9]|make(?:\[\d+\])?: \*\*\*|ERROR task failed|BUILD FAIL"
    r"|Command failed with exit code|failed on line \d+ with exit code|Failed: +\S+#|^FAIL$|^ [1-9]\d* errors?$"
    r"|evaluation failed :\(|^nox > .*failed|not remade because of errors|ERR_PNPM_RECURSIVE",
    re.MULTILINE,
)
_TROUBLE = re.compile(
    r"(?<!\b0 )(?<!\bno )(?:error|fail|problem|warn)|fatal|panic|exception|not found|no such|cannot|could not|denied"
    r"|killed|abort|is not|is missing|incompatible|would reformat|[✖✗]|\.\w{1,4}[:(]\d"
)
# A task runner's banner, a client's words for an empty output, and a client's own notes.
_SAYS_SOMETHING = re.compile(
    r"\n(?![$>] |\[[\w:-]+\] \$ |\(.{0,40}no output\)$|Shell cwd was reset|npm (?:notice|warn)|\[rerun: |\s*$)(.+)",
    re.MULTILINE,
)
_PASSES = re.compile(r"(?i)pass|\bok\b|succe|100%|[✓✔]")
_CANNOT_EXECUTE, _NO_TESTS_COLLECTED = (126, 127), 5
_TIMED_OUT, _SIGNALLED = 124, range(129, 160)
_ENDING = 1000  # A runner or a wrapper says why it gave up within this much of the output's end, or start.
_LONGEST_QUIET = 20_000
_SUMMARIES_KEPT, _COMMAND_BYTES = 64, 500

GIT_HOOK = "git hook"  # stands among a scope's filters


class Evidence(Enum):
    """What shows that a command runs a check."""

    NAME = auto()
    OUTPUT = auto()  # only a tool's summary
    FALLBACK = auto()  # that, or else the name of a task such as `check`, if no summary explains its result


class Scope(NamedTuple):
    kind: CheckKind
    runner: Runner | None  # None for a wrapper, such as `make test`
    paths: frozenset[str]  # the folder that it ran in, unless it named files
    filters: frozenset[str] = frozenset()
    evidence: Evidence = Evidence.NAME
    suite: str = ""


class Meaning(NamedTuple):
    """What an exit code says of the commands of one check."""

    success_is_theirs: bool = False  # 0 means that they passed
    failure_is_theirs: bool = False  # any other means that they did not


class Invocation(NamedTuple):
    """How one shell command runs one kind of check, and how far its exit code and output can be trusted."""

    scopes: tuple[Scope, ...]
    meaning: Meaning = Meaning()
    filters: Filters = Filters()
    echoes: tuple[tuple[str, Meaning], ...] = ()  # the patterns of lines in which the script tells an exit code
    needs: frozenset[CheckKind] = frozenset()  # the checks that have to pass before this one begins
    place: int = 0  # of its first command among the script's
    other_lines: int | None = None  # how many the script echoes, or None if it runs anything else that prints
    typed: str = ""  # its own commands, where the script has others
    is_counted: bool = True  # False if it may make more runs than `scopes` lists, as in a loop

    @property
    def kind(self) -> CheckKind:
        return self.scopes[0].kind


class Run:
    """One kind of check in one call. It keeps what the output said, and not the output."""

    def __init__(self, invocation: Invocation, is_alone: bool) -> None:
        """`is_alone` is False if its call runs another linter, type checker or build, whose words are not its own."""
        self._owns_output = is_alone and invocation.scopes[0].evidence is Evidence.NAME
        self.invocation, self._meaning = invocation, invocation.meaning
        self.summaries: list[Summary] = []
        self.is_running = True
        self._exit_code: int | None = None
        self._is_cut = self._has_spoken = self._ran_nothing = self._is_idle = False
        self._may_lack_a_total = not invocation.is_counted
        self._filters, self._lines_seen = invocation.filters, 0
        self._signs: frozenset[re.Pattern[str]] = frozenset()

    def take(self, printed: Printed, read_through: Filters | None = None) -> None:
        """`read_through` is given for what the agent has read of the file that the output went to."""
        scopes, lines = self.invocation.scopes, plain_lines(printed.text)
        named = dict.fromkeys(scope.runner for scope in scopes if scope.runner)
        if not all(scope.runner for scope in scopes):
            named |= dict.fromkeys(runners_inside(self.invocation.kind, self._owns_output))
        totals, single_failures = summaries_in(lines, named)
        found = totals or single_failures[:1]
        # One runner's total tells whether a failed test passed on a retry. Among several, it may be another's total.
        self._may_lack_a_total |= bool(single_failures) and not (len(scopes) == 1 and scopes[0].runner)
        if read_through:  # What was seen of the file before is in it still.
            self._filters, self._is_cut = self.invocation.filters.then(read_through), False
            self.summaries = [summary for summary in self.summaries if summary.has_failed or not found]
        self._keep(found, lines)
        self._lines_seen += lines.count("\n")
        self._is_cut |= printed.is_cut or self._filters.may_have_cut(printed.text)
        if self._meaning is self.invocation.meaning:  # Otherwise the script has told of the check's own end.
            self.is_running = printed.is_running
            self._exit_code = self._exit_code if printed.exit_code is None else printed.exit_code
        for pattern, meaning in self.invocation.echoes:
            if len(codes := re.findall(pattern, lines, re.MULTILINE)) == 1:
                self._exit_code, self._meaning, self.is_running = int(codes[0] or 0), meaning, False
        if self.summaries or scopes[0].evidence is not Evidence.OUTPUT:
            self._note_signs(lines, bool(found))

    def _note_signs(self, lines: str, has_summary: bool) -> None:
        """Few are looked for after a success, which is most runs."""
        signs = [] if self._has_succeeded else [_WAS_STOPPED, _WRAPPER_FAILED, *(() if has_summary else [_NEVER_BEGAN])]
        if self.invocation.kind is CheckKind.TESTS:
            signs += (_IS_VOID,) if has_summary else (_IS_VOID, _FOUND_NO_TESTS)
            self._is_idle = not self.summaries and self._speaks_of_no_pass(lines)
        elif not self._has_succeeded:
            self._has_spoken = self._has_spoken or self._speaks_in(lines)
        ends = lines[-_ENDING:] if has_summary else f"{lines[:_ENDING]}\n{lines[-_ENDING:]}"
        self._signs |= {sign for sign in signs if sign.search(lines if self.invocation.scopes[1:] else ends)}

    def _speaks_of_no_pass(self, lines: str) -> bool:
        """Such a runner has listed its tests or skipped them. Told to be quiet, Java's show only the tests' logs."""
        is_all_theirs = self._filters == Filters() and not self._is_cut and self.invocation.other_lines == 0
        are_named = all(scope.runner and scope.suite != "java" for scope in self.invocation.scopes)
        return is_all_theirs and are_named and bool(_SAYS_SOMETHING.search(lines)) and not _PASSES.search(lines)

    def _speaks_in(self, lines: str) -> bool:
        """Among the output of other commands, only a complaint can be told. A build speaks in any case."""
        said = "\n".join(_SAYS_SOMETHING.findall(lines[:_LONGEST_QUIET]))
        if len(lines) > _LONGEST_QUIET or _TROUBLE.search(said.lower()):
            return True
        if (echoed := self.invocation.other_lines) is not None:
            return len(said.splitlines()) > echoed
        return self.invocation.kind is CheckKind.BUILD and not all(scope.runner for scope in self.invocation.scopes)

    def _keep(self, found: list[Summary], lines: str) -> None:
        runners = {*(scope.runner for scope in self.invocation.scopes), *(summary.runner for summary in found)}
        if not any(summary.has_failed for summary in found) and any(
            runner and runner.ran_nothing and re.match(runner.ran_nothing, lines, re.DOTALL) for runner in runners
        ):
            self._ran_nothing = True
            return
        kept = self.summaries + found[-_SUMMARIES_KEPT:]
        failures = [summary for summary in (*kept[:-_SUMMARIES_KEPT], *found[:-_SUMMARIES_KEPT]) if summary.has_failed]
        self.summaries = failures[:1] + kept[-_SUMMARIES_KEPT:]

    @property
    def has_checked_nothing(self) -> bool:
        """Whether it never began, or found no test to run."""
        if self.summaries:
            return False
        is_over = not self.is_running and self._exit_code in (0, _NO_TESTS_COLLECTED, None)
        found_none = self._ran_nothing or (self.invocation.kind is CheckKind.TESTS and _FOUND_NO_TESTS in self._signs)
        if found_none and is_over and _WRAPPER_FAILED not in self._signs:
            return True
        return not self._has_succeeded and (self._exit_code in _CANNOT_EXECUTE or _NEVER_BEGAN in self._signs)

    @property
    def _has_succeeded(self) -> bool:
        return self._exit_code == 0 and self._meaning.success_is_theirs

    @property
    def was_cut_short(self) -> bool:
        code = self._exit_code or 0
        return _IS_VOID in self._signs or code < 0 or code == _TIMED_OUT or code in _SIGNALLED

    @property
    def failure(self) -> str:
        """The tool's own words for it, where they are in the log. They have not been cleaned."""
        return next((summary.line for summary in reversed(self.summaries) if summary.has_failed), "")

    @property
    def verdict(self) -> Verdict:
        code, summaries, has_succeeded = self._exit_code, self.summaries, self._has_succeeded
        if has_succeeded and summaries and all(summary.says is Says.ONE_FAILURE for summary in summaries):
            return Verdict.UNKNOWN  # The test may have passed on a retry.
        if self.failure:
            # A passing suite can print a failing summary, as when it tests a test runner. Its own comes last.
            is_alone = self._is_one_runner_alone()
            if summaries[-1].has_failed or not (has_succeeded or is_alone):
                return Verdict.FAILED
            # A script without `set -e` succeeds if its last run does.
            return Verdict.PASSED if has_succeeded and is_alone and _IS_VOID not in self._signs else Verdict.UNKNOWN
        if self.was_cut_short:
            return Verdict.UNKNOWN
        if self.is_running:
            return Verdict.PASSED if self._is_one_runner_alone() and self._summaries_prove_a_pass() else Verdict.UNKNOWN
        if has_succeeded:
            return Verdict.UNKNOWN if self._is_idle else Verdict.PASSED
        if code and self._meaning.failure_is_theirs:  # After passing tests, coverage or lint may be what failed.
            is_unclear = _WAS_STOPPED in self._signs or (summaries and self.invocation.kind is CheckKind.TESTS)
            return Verdict.UNKNOWN if is_unclear else Verdict.FAILED
        return Verdict.PASSED if self._summaries_prove_a_pass() or self._silence_proves_a_pass() else self._by_wrapper()

    def _by_wrapper(self) -> Verdict:
        """A task runner says that its task failed, although a pipe hides the exit code."""
        is_alone = self.invocation.other_lines is not None and not self.summaries
        has_failed = _WRAPPER_FAILED in self._signs and _WAS_STOPPED not in self._signs
        return Verdict.FAILED if is_alone and has_failed else Verdict.UNKNOWN

    def _is_one_runner_alone(self) -> bool:
        first, *others = self.invocation.scopes
        is_one = not others and self.invocation.is_counted
        return is_one and first.runner is not None and first.runner.says_all and first.kind is CheckKind.TESTS

    def _count(self, runner: Runner, says: Says) -> int:
        return sum(summary.runner == runner and summary.says is says for summary in self.summaries)

    def _runs_without_a_total(self) -> Counter[Runner | None]:
        """By their runner. A task's total is any that no named runner accounts for."""
        runs = Counter(scope.runner for scope in self.invocation.scopes if scope.evidence is Evidence.NAME)
        left = runs.copy() or Counter[Runner | None]([None])
        for runner in {summary.runner for summary in self.summaries}:
            totals = max(self._count(runner, Says.PASSED), self._count(runner, Says.PROOF))
            left[runner if runner in runs else None] -= totals
        return +left

    def _summaries_prove_a_pass(self) -> bool:
        scopes = self.invocation.scopes
        if self._may_lack_a_total or self._runs_without_a_total() or (self._exit_code and scopes[1:]):
            return False
        if not self._signs.isdisjoint((_WRAPPER_FAILED, _WAS_STOPPED)):
            return False
        if self._is_cut and not all(scope.runner for scope in scopes):  # The task may have gone on to another tool.
            return False
        return all(
            runner.says_all
            or self._count(runner, Says.PROOF) >= self._count(runner, Says.PASSED)
            or not (self._is_cut or self._filters.may_hide(runner, self._lines_seen))
            for runner in {summary.runner for summary in self.summaries}
        )

    def _silence_proves_a_pass(self) -> bool:
        """Most linters and compilers speak only to complain."""
        if self.invocation.kind is CheckKind.TESTS or self._exit_code != 0 or self._has_spoken or self._is_cut:
            return False
        if self.summaries and self._may_lack_a_total:
            return False
        may_be_silent = all(not runner or runner.is_quiet for runner in self._runs_without_a_total())
        return may_be_silent and self._filters.show_any_complaint and _WRAPPER_FAILED not in self._signs

    @property
    def reach(self) -> Reach:
        scopes = self.invocation.scopes
        suites = {scope.suite for scope in scopes}
        if self.invocation.kind is CheckKind.TESTS:
            suites |= {summary.runner.suite for summary in self.summaries}
        elif scopes[0].evidence is not Evidence.NAME and self.verdict is Verdict.FAILED:
            suites |= {summary.runner.suite for summary in self.summaries if summary.has_failed} or {UNNAMED_FAILURE}
        selections = dict.fromkeys((scope.paths, scope.filters) for scope in scopes)
        return Reach(tuple(selections), frozenset(suites - {""}))


class CheckCall:
    """A call that runs checks, or may. One check's output can tell of another, since `&&` joins them."""

    def __init__(self, command: str, invocations: Sequence[Invocation], started: Moment) -> None:
        self.command, self.started = command, started
        is_alone = sum(invocation.kind is not CheckKind.TESTS for invocation in invocations) == 1
        self.runs = {invocation.kind: Run(invocation, is_alone) for invocation in invocations}
        self.heard_from = started  # when it was last polled
        self.files: tuple[str, ...] = ()  # where its output may have gone
        self.is_last = False  # Nothing else in its script follows the check, so that need not be judged at its end.
        self.is_in_a_copy = False  # It ran in a temporary folder outside the project.
        self.is_running = True
        self.ended = 0.0
        self.last_upset = NEVER  # when the code may last have changed, by the time that it ended
        self._verdicts: dict[CheckKind, Verdict] | None = None

    def take(self, printed: Printed, read_through: Filters | None = None) -> None:
        for run in self.runs.values():
            run.take(printed, read_through)
        self.is_running, self._verdicts = printed.is_running, None
        self.files = (printed.file,) if printed.file else self.files

    def joined(self, other: "CheckCall") -> "CheckCall":
        """Two commands that share one result, whose exit code may be that of either."""
        invocations = [run.invocation for call in (self, other) for run in call.runs.values()]
        by_kind = ([scope for one in invocations if one.kind is kind for scope in one.scopes] for kind in CheckKind)
        filters = reduce(Filters.then, (one.filters for one in invocations))
        is_counted = all(one.is_counted for one in invocations)
        shared = [
            Invocation(tuple(scopes[:16]), filters=filters, place=1, is_counted=is_counted and not scopes[16:])
            for scopes in by_kind
            if scopes
        ]
        return CheckCall(other.command, shared, other.started)

    @property
    def is_in_a_hook(self) -> bool:
        return all(GIT_HOOK in scope.filters for run in self.runs.values() for scope in run.invocation.scopes)

    @property
    def verdicts(self) -> dict[CheckKind, Verdict]:
        """Those of the checks that it did run."""
        if self._verdicts is None:
            self._verdicts = self._judge()
        return self._verdicts

    def _judge(self) -> dict[CheckKind, Verdict]:
        runs = {kind: run for kind, run in self.runs.items() if not run.has_checked_nothing}
        shown = {kind: run.verdict for kind, run in runs.items() if run.summaries}
        verdicts = {}
        for kind, run in runs.items():
            evidence, verdict = run.invocation.scopes[0].evidence, run.verdict
            if kind not in shown:
                is_explained = Verdict.FAILED in shown.values() or (bool(shown) and verdict is not Verdict.FAILED)
                if evidence is Evidence.OUTPUT or (evidence is Evidence.FALLBACK and is_explained):
                    continue
                if any(shown.get(earlier) is Verdict.FAILED for earlier in run.invocation.needs):
                    continue
            elif evidence is not Evidence.NAME and not run.failure and Verdict.FAILED in shown.values():
                verdict = Verdict.UNKNOWN  # Its task failed in another check, perhaps before this one was through.
            has_let_another_begin = any(kind in runs[later].invocation.needs for later in shown)
            verdicts[kind] = Verdict.PASSED if verdict is Verdict.UNKNOWN and has_let_another_begin else verdict
        return verdicts

    def start_of(self, kind: CheckKind) -> Moment:
        return self.started[0], self.started[1] + self.runs[kind].invocation.place

    def results(self) -> list[RunResult]:
        return [self._result(kind, verdict) for kind, verdict in self.verdicts.items()]

    def _result(self, kind: CheckKind, verdict: Verdict) -> RunResult:
        run, started = self.runs[kind], self.start_of(kind)
        selections, suites = run.reach
        cleaned = tuple((frozenset(map(clean_name, paths)), frozenset(map(clean_name, f))) for paths, f in selections)
        return RunResult(
            command=clean(self.command, _COMMAND_BYTES),
            started=started,
            verdict=verdict,
            names_a_failure=bool(run.failure),
            is_running=self.is_running and verdict is Verdict.UNKNOWN,
            reach=Reach(cleaned, suites),
            kind=kind,
            ended=self.ended,
            was_overtaken=self.last_upset > started,
            typed=clean(run.invocation.typed, _COMMAND_BYTES),
            was_cut_short=run.was_cut_short,
        )
