"""A turn's receipt, and the words for it. It holds only what the log shows, and all its text has been cleaned."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from seance.events import Ending
from seance.paths import is_under
from seance.text import count, cut
from seance.text.times import format_duration
from seance.turns.checks import Check, CheckKind, Moment, RunResult, Verdict, checks_of

FILES_KEPT, COMMITS_KEPT, MESSAGE_BYTES = 1000, 100, 2000
_FILES_LISTED = 8


class ChangedFile(msgspec.Struct, frozen=True):
    path: str  # relative to the project, if it is inside
    added: int
    removed: int


class Commit(msgspec.Struct, frozen=True):
    sha: str  # empty if git was told to be quiet
    subject: str


class Tests(msgspec.Struct, frozen=True):
    verdict: Verdict
    command: str


class Context(msgspec.Struct, frozen=True):
    tokens: int
    window: int | None = None

    def __str__(self) -> str:
        """Such as "42%", or "86k" where the log does not say how much the context can hold."""
        return f"{self.tokens / self.window:.0%}" if self.window else _rounded(self.tokens)


class Receipt(msgspec.Struct, frozen=True):
    prompt: str = ""
    started: str | None = None  # ISO 8601
    ended: str | None = None
    duration: float | None = None  # in seconds; for an open turn, up to its latest record
    ending: Ending | None = None  # None while the turn is open
    message: str = ""
    files: tuple[ChangedFile, ...] = ()
    commands: int = 0
    commits: tuple[Commit, ...] = ()
    tests: Tests | None = None
    tokens: int | None = None
    context: Context | None = None
    alerts: tuple[str, ...] = ()
    more_files: int = 0  # edits of files that `files` had no room for
    checks: tuple[Check, ...] = ()  # one of each kind that was run, tests among them


class Work(msgspec.Struct, frozen=True):
    """What one turn did by itself. It is stored in this form, since its sub-agents' logs are read apart."""

    receipt: Receipt  # without `checks`, `tests` and `alerts`, which `receipt_of` adds
    project: str
    runs: tuple[RunResult, ...] = ()
    last_edit: Moment | None = None  # of code
    identity: int = 0  # a checksum of its first call's id, or else its first record's, which a fork's copy shares
    is_inherited: bool = False  # The log itself shows that the turn was copied from another session.

    def with_message(self, message: str) -> "Work":
        return replace(self, receipt=replace(self.receipt, message=message))


def receipt_of(own: Work, helpers: Sequence[Work] = (), alerts: Sequence[str] = ()) -> Receipt:
    """The receipt of a turn, with the turns of the sub-agents that worked for it."""
    team = [own, *helpers]
    receipt = replace(with_checks(own.receipt, checks_in(team)), alerts=tuple(alerts))
    if not helpers:
        return receipt
    receipts = [work.receipt for work in team]
    files = total_files(
        replace(file, path=in_project(os.path.join(work.project, file.path), own.project))
        for work in team
        for file in work.receipt.files
    )
    return replace(
        receipt,
        files=files[:FILES_KEPT],
        commands=sum(receipt.commands for receipt in receipts),
        commits=tuple(commit for receipt in receipts for commit in receipt.commits)[:COMMITS_KEPT],
        tokens=sum(receipt.tokens or 0 for receipt in receipts) or None,
        more_files=len(files[FILES_KEPT:]) + sum(receipt.more_files for receipt in receipts),
    )


def checks_in(works: Sequence[Work]) -> tuple[Check, ...]:
    """How the checks stand after all this work, which may be a session's every turn."""
    return checks_of((run for work in works for run in work.runs), current_by_log(works))


def current_by_log(works: Sequence[Work]) -> Callable[[RunResult], bool]:
    """Tells whether a run saw the code as this work left it, as far as the log shows."""
    last_edit = max((work.last_edit for work in works if work.last_edit), default=(0.0, 0))
    return lambda run: run.started >= last_edit


def with_checks(receipt: Receipt, checks: tuple[Check, ...]) -> Receipt:
    tests = next((Tests(check.verdict, check.command) for check in checks if check.kind is CheckKind.TESTS), None)
    return replace(receipt, checks=checks, tests=tests)


def total_files(edits: Iterable[ChangedFile]) -> tuple[ChangedFile, ...]:
    """Each file once, with the lines of all its edits."""
    files: dict[str, ChangedFile] = {}
    for file in edits:
        if earlier := files.get(file.path):
            file = ChangedFile(file.path, earlier.added + file.added, earlier.removed + file.removed)
        files[file.path] = file
    return tuple(files.values())


def in_project(path: str, project: str) -> str:
    """The path from the project on, if it is inside."""
    return path[len(project) :].lstrip("/") if is_under(path, project) and path != project else path


class Fact(NamedTuple):
    label: str
    text: str


def headline(receipt: Receipt) -> str:
    """Such as "tests FAILED, 4 files +120 -8". Bad news comes first, so that a narrow sidebar keeps it."""
    tests = f"tests {_verdict(receipt.tests)}" if receipt.tests else ""
    work = [_file_totals(receipt), count(len(receipt.commits), "commit") if receipt.commits else ""]
    is_good_news = receipt.tests is not None and receipt.tests.verdict is Verdict.PASSED
    return ", ".join(filter(None, [*work, tests] if is_good_news else [tests, *work]))


def receipt_facts(receipt: Receipt) -> list[Fact]:
    """The receipt as labelled lines. A line that continues a list has an empty label."""
    return [fact for fact in _facts(receipt) if fact.text]


def receipt_lines(receipt: Receipt) -> list[str]:
    return [f"{label:<9}{text}" for label, text in receipt_facts(receipt)]


def _facts(receipt: Receipt) -> Iterator[Fact]:
    yield Fact("Prompt", cut(receipt.prompt, 200))
    lasted = format_duration(receipt.duration) if receipt.duration else ""
    yield Fact("Turn", ", ".join(filter(None, [receipt.ending or "open", lasted])))
    yield Fact("Tests", f"{_verdict(receipt.tests)}: {cut(receipt.tests.command, 200)}" if receipt.tests else "")
    yield Fact("Alerts", " ".join(receipt.alerts))
    yield Fact("Changed", _file_totals(receipt))
    yield from (Fact("", f"{file.path} +{file.added} -{file.removed}") for file in receipt.files[:_FILES_LISTED])
    if (unlisted := len(receipt.files) - _FILES_LISTED) > 0:
        yield Fact("", f"and {unlisted} more")
    for index, commit in enumerate(receipt.commits):
        yield Fact("" if index else "Commits", f"{commit.sha} {commit.subject}".strip())
    used = [
        count(receipt.commands, "command") if receipt.commands else "",
        f"{_rounded(receipt.tokens)} tokens" if receipt.tokens else "",
        f"context at {receipt.context}" if receipt.context else "",
    ]
    yield Fact("Used", ", ".join(filter(None, used)))
    yield Fact("Said", cut(" ".join(receipt.message.split()), 300))


def _verdict(tests: Tests) -> str:
    return tests.verdict.upper() if tests.verdict is Verdict.FAILED else tests.verdict


def _file_totals(receipt: Receipt) -> str:
    if not receipt.files:
        return ""
    added, removed = sum(file.added for file in receipt.files), sum(file.removed for file in receipt.files)
    files = f"{'over ' if receipt.more_files else ''}{count(len(receipt.files), 'file')}"
    return f"{files} +{added} -{removed}" if added or removed else files


def _rounded(tokens: int) -> str:
    return f"{tokens / 1e6:.1f}M" if tokens >= 999_500 else f"{tokens / 1000:.0f}k" if tokens >= 1000 else str(tokens)
