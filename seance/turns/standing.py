"""How the checks stand after one turn, or after a session's every turn, by the log and by the checkout."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from seance.turns.checks import NEVER, Check, CheckKind, Moment, RunKey, RunResult, Verdict, checks_of, standing

_ONLY_COMPILES = re.compile(r"(?:cd \S+ && )?(cargo check|go build)(?:(?!&&|;).)*")
_ALSO_COMPILES = {"cargo check": r"cargo (?:test|clippy|build)", "go build": r"go (?:test|vet) [^|&;]*(?<!\S)\./\.\.\."}


class GitState(msgspec.Struct, frozen=True):
    branch: str  # empty if HEAD is detached
    uncommitted: tuple[str, ...]
    unpushed: int | None  # the commits that no remote has; None if no remote is known


class Tree(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the checkout showed at one moment. Its paths are absolute, and have been cleaned."""

    tested: tuple[tuple[RunKey, bool], ...] = ()  # for each run, whether it saw this code
    changed_code: bool | None = None  # whether the turn did; None without a snapshot of its start
    git: GitState | None = None


class UsualCheck(msgspec.Struct, frozen=True):
    """One that agents run in a project."""

    kind: CheckKind
    command: str  # as it was last run


Usual = tuple[UsualCheck, ...]


class Evidence(NamedTuple):
    """What is known of one turn and its sub-agents."""

    runs: Sequence[RunResult]
    is_current: Callable[[RunResult], bool]  # whether its log lets a run stand, which may be an earlier turn's
    last_edit: Moment | None  # of code, by its log
    edited_unseen: bool  # It changed code that snapshots leave out, so they alone cannot vouch for a run.
    was_overwritten: bool  # Another agent's log shows that it has since replaced some of this turn's code.
    tree: Tree  # at its end

    @property
    def changed_code(self) -> bool:
        return bool(self.last_edit) if self.tree.changed_code is None else self.tree.changed_code


class Standing(NamedTuple):
    checks: tuple[Check, ...]
    not_run: Usual
    unchecked: bool


def standing_after(turns: Sequence[Evidence], tree: Tree, usual: Usual) -> Standing:
    """`tree` is the checkout at the last turn's end, or later. Where it cannot speak for a run, the logs do."""
    tested, runs = dict(tree.tested), [run for turn in turns for run in turn.runs]
    last_change = max((number for number, turn in enumerate(turns) if turn.changed_code), default=None)
    since_then = [run for turn in turns[last_change:] for run in turn.runs]
    outdated = {key for turn in turns for key, is_same in turn.tree.tested if not is_same}
    outdated |= {run.key for turn in turns if turn.was_overwritten for run in turn.runs}

    def is_current(run: RunResult) -> bool:
        if run.key in tested:
            return tested[run.key] and all(turn.is_current(run) for turn in turns if turn.edited_unseen)
        return run in since_then and run.key not in outdated and all(turn.is_current(run) for turn in turns)

    runs = standing(runs)
    current = list(filter(is_current, runs))
    last_edit = NEVER if last_change is None else turns[last_change].last_edit or NEVER
    has_run = {run.kind for run in (*current, *(run for run in since_then if run.started >= last_edit))}
    due = {check.kind: check for check in usual if not (check.kind in has_run or _is_proved(check.command, current))}

    def is_news(run: RunResult) -> bool:
        """Once the code has been checked again, an earlier turn's run counts only if it is due or has failed."""
        if run in current or (run.verdict is Verdict.FAILED and run.names_a_failure):
            return True
        is_left_behind = usual and has_run and run not in since_then and run.kind not in due
        return not (is_left_behind or _is_proved(run.to_repeat, current))

    checks = checks_of(filter(is_news, runs), current.__contains__)
    if last_change is None:
        return Standing(checks, (), False)
    stale = {(check.kind, check.command) for check in checks if check.verdict is Verdict.STALE}
    due |= {run.kind: UsualCheck(run.kind, run.to_repeat) for run in runs if (run.kind, run.command) in stale}
    not_run = tuple(due[kind] for kind in CheckKind if kind in due and kind not in has_run)
    return Standing(checks, not_run, not runs)


def _is_proved(command: str, current: Sequence[RunResult]) -> bool:
    """Whether the command only compiles, and a check that compiles first has passed."""
    if not (compiler := _ONLY_COMPILES.fullmatch(command)):
        return False
    passed = (run.to_repeat for run in current if run.verdict is Verdict.PASSED)
    return any(re.search(_ALSO_COMPILES[compiler[1]], one) for one in passed)
