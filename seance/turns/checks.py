"""What is kept of each run of a check, and what a number of runs add up to."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

Moment = tuple[float, int]  # a time, and a count that orders what happened within it


class CheckKind(StrEnum):
    TESTS = "tests"
    LINT = "lint"
    TYPES = "types"
    BUILD = "build"


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    STALE = "stale"  # The code may have changed since the run.
    UNKNOWN = "unknown"  # It ran, but the log does not show how.


class Check(msgspec.Struct, frozen=True):
    kind: CheckKind
    command: str  # that of the run which decides the verdict
    verdict: Verdict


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


def standing(results: Iterable[RunResult]) -> list[RunResult]:
    """The runs that no later one has repeated, oldest first."""
    runs = sorted(results, key=lambda run: run.started)
    return [
        run
        for index, run in enumerate(runs, 1)
        if not any(later.kind is run.kind and later.reach.includes(run.reach) for later in runs[index:])
    ]


def checks_of(results: Iterable[RunResult], is_current: Callable[[RunResult], bool]) -> tuple[Check, ...]:
    """One check of each kind that was run. `is_current` says whether a run saw the code as it stands."""
    runs = standing(results)
    by_kind = ([run for run in runs if run.kind is kind] for kind in CheckKind)
    decided = (_verdict_of(of_kind, is_current) for of_kind in by_kind if of_kind)
    return tuple(Check(run.kind, run.command, verdict) for verdict, run in decided)


def _verdict_of(runs: list[RunResult], is_current: Callable[[RunResult], bool]) -> tuple[Verdict, RunResult]:
    """What the standing runs of one kind add up to, and the run that decides it."""
    if not is_current(last := runs[-1]):
        return Verdict.STALE, last
    failed = [run for run in runs if run.verdict is Verdict.FAILED]
    if sure := [run for run in failed if is_current(run) and (run.names_a_failure or run is last)]:
        return Verdict.FAILED, sure[-1]
    if doubtful := failed + [run for run in runs if run.is_running and is_current(run)]:
        return Verdict.UNKNOWN, doubtful[-1]
    return last.verdict, last
