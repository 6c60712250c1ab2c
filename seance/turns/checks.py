"""What is kept of each run of a check, and what a number of runs add up to."""

from collections.abc import Callable, Iterable
from enum import IntEnum, StrEnum
from typing import NamedTuple

import msgspec

Moment = tuple[float, int]  # a time, and a count that orders what happened within it
NEVER: Moment = (0.0, 0)
PLACES_IN_A_CALL = 256  # The count goes up by this much at each event, so that a script's commands can be ordered too.
UNNAMED_FAILURE = "unnamed"  # the suite of a task such as `make check` that failed in a tool which is not known


class CheckKind(StrEnum):
    TESTS = "tests"
    LINT = "lint"
    TYPES = "types"
    BUILD = "build"


RunKey = tuple[float, CheckKind]  # One call can run several checks, which then end together.


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    STALE = "stale"  # The code may have changed since the run.
    UNKNOWN = "unknown"  # It ran, but the log does not show how.


_BEST_FIRST = (Verdict.PASSED, Verdict.UNKNOWN, Verdict.STALE, Verdict.FAILED)


class Effect(IntEnum):
    """What a call does to the code."""

    NONE = 0
    MAY_CHANGE = 1
    # These three change the code, unless the output says that there was nothing to do.
    FORMATS = 2
    FIXES = 3  # as a linter does
    PULLS = 4
    CHANGES = 5


class Upsets(NamedTuple):
    """The last moments that put a run out of date. A pass stands until any of them, and a failure until `change`."""

    change: Moment = NEVER  # an edit, a formatter, an install, or git putting other files in place
    doubt: Moment = NEVER  # that, or any call that is not known to leave the code alone
    handover: Moment = NEVER  # to a sub-agent, which matters only if its log is missing
    comment: Moment = NEVER  # an edit of comments or layout alone, which only tests cannot notice

    def after(self, effect: Effect, moment: Moment) -> "Upsets":
        change = max(self.change, moment) if effect > Effect.MAY_CHANGE else self.change
        return Upsets(change, max(self.doubt, moment), self.handover, self.comment)

    def spare(self, run: "RunResult") -> bool:
        """Whether the run came after all that could put it out of date."""
        last = self.change if run.verdict is Verdict.FAILED else self.doubt
        return run.started >= last and (run.kind is CheckKind.TESTS or run.started >= self.comment)

    @property
    def has_any(self) -> bool:
        """Whether any call may have changed the code."""
        return max(self.doubt, self.handover) > NEVER

    @property
    def start_of_change(self) -> Moment:
        """When the call that made the last change began."""
        return self.change[0], self.change[1] - self.change[1] % PLACES_IN_A_CALL


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: CheckKind
    command: str  # that of the run which decides the verdict
    verdict: Verdict
    was: Verdict | None = None  # how a stale run went at the time


class Reach(NamedTuple):
    """What a run covered."""

    selections: tuple[tuple[frozenset[str], frozenset[str]], ...]  # each command's paths, and its filters
    suites: frozenset[str]

    def includes(self, other: "Reach") -> bool:
        return (not self.suites or other.suites <= self.suites) and all(
            any(filters <= their_filters and _are_under(their_paths, paths) for paths, filters in self.selections)
            for their_paths, their_filters in other.selections
        )


def _are_under(tests: frozenset[str], paths: frozenset[str]) -> bool:
    return all(any(f"{test}/".startswith((f"{path}/", f"{path}::")) for path in paths) for test in tests)


class RunResult(NamedTuple):
    """What is kept of a run once its turn is stored. Its text has been cleaned."""

    command: str
    started: Moment
    verdict: Verdict  # how it went at the time, which is never `stale`
    names_a_failure: bool  # The tool's own summary does, and not only an exit code.
    is_running: bool
    reach: Reach
    kind: CheckKind = CheckKind.TESTS
    ended: float = 0.0  # when its result was logged; 0 until then, and in a log that has no times
    was_overtaken: bool = False  # The code may have changed between its start and `ended`.
    typed: str = ""  # the check alone, where `command` also does other things
    was_cut_short: bool = False  # It was interrupted or timed out, which casts doubt on an earlier pass.

    @property
    def key(self) -> RunKey:
        return self.ended, self.kind

    @property
    def to_repeat(self) -> str:
        return self.typed or self.command


def standing(results: Iterable[RunResult]) -> list[RunResult]:
    """The runs that no later one has repeated, oldest first."""
    kept: list[RunResult] = []
    for run in sorted(results, key=lambda run: run.started, reverse=True):
        if not any(repeats(later, run) for later in kept):
            kept.append(run)
    return kept[::-1]


def repeats(later: RunResult, run: RunResult) -> bool:
    """Whether a later run takes the place of an earlier one."""
    if later.kind is not run.kind:  # What kind a task such as `make check` is can differ from one run to the next.
        is_same_task = UNNAMED_FAILURE in run.reach.suites and later.command == run.command
        return is_same_task and later.started > run.started
    says_less = later.verdict is Verdict.UNKNOWN and run.verdict is Verdict.PASSED and not later.was_cut_short
    return not says_less and later.reach.includes(run.reach)


def checks_of(results: Iterable[RunResult], is_current: Callable[[RunResult], bool]) -> tuple[Check, ...]:
    """One check of each kind that was run. `is_current` says whether a run saw the code as it stands."""
    groups: dict[tuple[CheckKind, frozenset[str]], list[RunResult]] = {}
    for run in standing(results):  # A formatter's pass says nothing of a linter's.
        groups.setdefault((run.kind, run.reach.suites if run.kind is CheckKind.LINT else frozenset()), []).append(run)
    decided = [_verdict_of(runs, is_current) for runs in groups.values()]
    decided.sort(key=lambda found: (_BEST_FIRST.index(found[0]), found[1].started))
    worst = {
        run.kind: Check(run.kind, run.command, verdict, run.verdict if verdict is Verdict.STALE else None)
        for verdict, run in decided
    }
    return tuple(worst[kind] for kind in CheckKind if kind in worst)


def _verdict_of(runs: list[RunResult], is_current: Callable[[RunResult], bool]) -> tuple[Verdict, RunResult]:
    """What standing runs of one sort add up to, and the run that decides it."""
    last, current = runs[-1], list(filter(is_current, runs))
    failed = [run for run in runs if run.verdict is Verdict.FAILED]
    # An exit code alone may only tell of a mistyped command, which the agent then put right.
    if sure := [run for run in failed if run in current and (run.names_a_failure or run is last)]:
        return Verdict.FAILED, sure[-1]
    if last not in current:
        return Verdict.STALE, last
    if failed:
        return Verdict.UNKNOWN if failed[-1] in current else Verdict.STALE, failed[-1]
    passed = [run for run in current if run.verdict is Verdict.PASSED]
    unclear = [run for run in current if run.verdict is Verdict.UNKNOWN and (run.is_running or run is last)]
    unclear = [run for run in unclear if not any(other.reach.includes(run.reach) for other in passed)]
    return (Verdict.UNKNOWN, unclear[-1]) if unclear else (Verdict.PASSED, passed[-1])
