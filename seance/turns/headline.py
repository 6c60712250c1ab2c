"""A receipt in one line. The worst fact comes first, so that a narrow sidebar keeps it."""

from collections.abc import Iterable, Iterator

from seance.text import count
from seance.turns.checks import CheckKind, Verdict
from seance.turns.receipt import Receipt

NOT_RUN = "not run since the last edit"
_WORST_FIRST = (Verdict.FAILED, Verdict.STALE, "not run", Verdict.UNKNOWN, Verdict.PASSED)


def headline(receipt: Receipt) -> str:
    """Such as "lint FAILED, tests passed, 4 files, not committed", or "4 files +120 -8, tests passed"."""
    warnings, passed = list(warnings_in(receipt)), _with_verdict(receipt, Verdict.PASSED)
    commits = count(len(receipt.commits), "commit") if receipt.commits else ""
    files = file_totals(receipt, with_lines=not warnings)
    work = [*warnings, passed, files, commits] if warnings else [files, commits, passed]
    review = f"{len(receipt.review)} to review" if receipt.review else ""
    return ", ".join(filter(None, [review, *work, _left_in_git(receipt)]))


def warnings_in(receipt: Receipt) -> Iterator[str]:
    """Whatever keeps the work from being verified, worst first."""
    yield from (f"{check.kind} FAILED" for check in receipt.checks if check.verdict is Verdict.FAILED)
    stale = [check.kind for check in receipt.checks if check.verdict is Verdict.STALE]
    if receipt.unchecked:
        yield "unchecked"
    elif receipt.not_run:
        kinds = [skipped.kind for skipped in receipt.not_run]
        yield f"{_listed(kinds)} {'stale: ' if set(kinds) <= set(stale) else ''}{NOT_RUN}"
        stale = [kind for kind in stale if kind not in kinds]
    yield from filter(None, (stale and f"{_listed(stale)} stale", _with_verdict(receipt, Verdict.UNKNOWN)))


def worst_check(receipt: Receipt) -> str:
    """For a narrow column, such as "lint failed", "unchecked" or "passed". Tests go without their name."""
    skipped = [(check.kind, "not run") for check in receipt.not_run if receipt.ending]
    found = [*((check.kind, check.verdict) for check in receipt.checks), *skipped]
    if not found or receipt.unchecked:
        return "unchecked" if receipt.unchecked and receipt.ending else ""
    kind, word = min(found, key=lambda one: _WORST_FIRST.index(one[1]))
    return word if kind is CheckKind.TESTS else f"{kind} {word}"


def has_failed(receipt: Receipt) -> bool:
    return any(check.verdict is Verdict.FAILED for check in receipt.checks)


def file_totals(receipt: Receipt, with_lines: bool = True) -> str:
    if not receipt.files:
        return ""
    added, removed = sum(file.added for file in receipt.files), sum(file.removed for file in receipt.files)
    files = f"{'over ' if receipt.more_files else ''}{count(len(receipt.files), 'file')}"
    return f"{files} +{added} -{removed}" if with_lines and (added or removed) else files


def _left_in_git(receipt: Receipt) -> str:
    """Only of this work, since the user's own files and commits are no news."""
    if receipt.git and not {file.path for file in receipt.files}.isdisjoint(receipt.git.uncommitted):
        return "not all committed" if receipt.commits else "not committed"
    return "not pushed" if receipt.git and receipt.git.unpushed and receipt.commits else ""


def _with_verdict(receipt: Receipt, verdict: Verdict) -> str:
    kinds = [check.kind for check in receipt.checks if check.verdict is verdict]
    return f"{_listed(kinds)} {verdict}" if kinds else ""


def _listed(kinds: Iterable[CheckKind]) -> str:
    """Such as "lint, types and tests"."""
    *others, last = sorted(kinds, key=lambda kind: kind is CheckKind.TESTS)
    return f"{', '.join(others)} and {last}" if others else last
