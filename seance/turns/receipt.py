"""A turn's receipt, and the words for it. All its text has been cleaned."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import join
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from seance.events import Ending
from seance.text import count, cut
from seance.text.times import format_duration
from seance.turns.checks import NEVER, Check, CheckKind, Moment, RunResult, Upsets, Verdict, checks_of
from seance.turns.files import FILES_KEPT, Basis, ChangedFile, FileFacts, seen_from, sorted_out, total_files

COMMITS_KEPT, MESSAGE_BYTES = 100, 2000
_FILES_LISTED = 8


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
    other_files: tuple[ChangedFile, ...] = ()  # what others changed during the turn
    basis: Basis = "log"  # what `files` rests on
    no_snapshot: str | None = None  # why it rests on the log, where snapshots were being taken


class Work(msgspec.Struct, frozen=True):
    """What one turn did by itself. It is stored in this form, since its sub-agents' logs are read apart."""

    receipt: Receipt  # without `checks`, `tests` and `alerts`, which `receipt_of` adds
    project: str
    runs: tuple[RunResult, ...] = ()
    last_edit: Moment | None = None  # of code
    identity: int = 0  # a checksum of its first call's id, or else its first record's, which a fork's copy shares
    is_inherited: bool = False  # The log itself shows that the turn was copied from another session.
    upsets: Upsets | None = None  # None if an earlier version stored the turn

    def with_message(self, message: str) -> "Work":
        return replace(self, receipt=replace(self.receipt, message=message))


def receipt_of(
    own: Work, helpers: Sequence[Work] = (), alerts: Sequence[str] = (), facts: FileFacts | None = None
) -> Receipt:
    """The receipt of a turn, with the turns of the sub-agents that worked for it."""
    team = [own, *helpers]
    receipt = replace(with_checks(own.receipt, checks_in(team)), alerts=tuple(alerts))
    if not (helpers or facts):
        return receipt
    receipts, facts = [work.receipt for work in team], facts or FileFacts()
    sides = sorted_out(logged_files(team), facts)
    files, others = (total_files(seen_from(own.project, file) for file in side) for side in sides)
    unlisted = facts.more_files if facts.basis == "checkout" else sum(receipt.more_files for receipt in receipts)
    return replace(
        receipt,
        files=files[:FILES_KEPT],
        commands=sum(receipt.commands for receipt in receipts),
        commits=tuple(commit for receipt in receipts for commit in receipt.commits)[:COMMITS_KEPT],
        tokens=sum(receipt.tokens or 0 for receipt in receipts) or None,
        more_files=len(files[FILES_KEPT:]) + unlisted,
        other_files=others,
        basis=facts.basis,
        no_snapshot=facts.no_snapshot or None,
    )


def logged_files(works: Iterable[Work]) -> list[ChangedFile]:
    """The files that their logs show, with absolute paths."""
    return [
        replace(file, path=join(work.project, file.path), old_path=file.old_path and join(work.project, file.old_path))
        for work in works
        for file in work.receipt.files
    ]


def checks_in(works: Sequence[Work]) -> tuple[Check, ...]:
    """How the checks stand after all this work, which may be a session's every turn."""
    return checks_of((run for work in works for run in work.runs), current_by_log(works))


def current_by_log(works: Sequence[Work]) -> Callable[[RunResult], bool]:
    """Tells whether a run saw the code as this work left it, as far as the log shows."""
    upsets = [work.upsets or Upsets(*[work.last_edit or NEVER] * 2) for work in works]
    change, doubt, handover = map(max, zip(Upsets(), *upsets, strict=True))
    if len(works) == 1:  # No sub-agent's log tells what it did.
        doubt = max(doubt, handover)
    return lambda run: run.started >= (change if run.verdict is Verdict.FAILED else doubt)


def with_checks(receipt: Receipt, checks: tuple[Check, ...]) -> Receipt:
    tests = next((Tests(check.verdict, check.command) for check in checks if check.kind is CheckKind.TESTS), None)
    return replace(receipt, checks=checks, tests=tests)


class Fact(NamedTuple):
    label: str
    text: str


def headline(receipt: Receipt) -> str:
    """Such as "tests FAILED, 4 files +120 -8". Bad news comes first, so that a narrow sidebar keeps it."""
    tests = f"tests {_verdict(receipt.tests)}" if receipt.tests else ""
    work = [_file_totals(receipt), count(len(receipt.commits), "commit") if receipt.commits else ""]
    is_good_news = receipt.tests is not None and receipt.tests.verdict is Verdict.PASSED
    return ", ".join(filter(None, [*work, tests] if is_good_news else [tests, *work]))


def receipt_facts(receipt: Receipt, in_full: bool = False) -> list[Fact]:
    """The receipt as labelled lines. A line that continues a list has an empty label."""
    return [fact for fact in _facts(receipt, FILES_KEPT if in_full else _FILES_LISTED) if fact.text]


def receipt_lines(receipt: Receipt, in_full: bool = False) -> list[str]:
    return [f"{label:<9}{text}" for label, text in receipt_facts(receipt, in_full)]


def _facts(receipt: Receipt, most_files: int) -> Iterator[Fact]:
    yield Fact("Prompt", cut(receipt.prompt, 200))
    lasted = format_duration(receipt.duration) if receipt.duration else ""
    yield Fact("Turn", ", ".join(filter(None, [receipt.ending or "open", lasted])))
    yield Fact("Tests", f"{_verdict(receipt.tests)}: {cut(receipt.tests.command, 200)}" if receipt.tests else "")
    yield Fact("Alerts", " ".join(receipt.alerts))
    if receipt.files or receipt.commands or receipt.no_snapshot:
        yield Fact("Changed", f"{_file_totals(receipt) or 'no files'}, {basis_in_words(receipt)}")
    yield from _listed(receipt.files, most_files)
    if receipt.other_files:
        yield Fact("Others", f"changed {count(len(receipt.other_files), 'file')} meanwhile")
        yield from _listed(receipt.other_files, most_files, "by")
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


def basis_in_words(receipt: Receipt) -> str:
    if receipt.basis == "checkout":
        return "by the checkout"
    return f"by the log alone: {receipt.no_snapshot}" if receipt.no_snapshot else "by the log alone"


def _listed(files: Sequence[ChangedFile], most: int, by: str = "perhaps also by") -> Iterator[Fact]:
    for file in files[:most]:
        remarks = (
            f"renamed from {file.old_path}" if file.old_path else "" if file.change == "modified" else file.change,
            file.left_out and f"in no snapshot: {file.left_out}",
            file.by and f"{by} {file.by}",
            file.overwritten_by and f"overwritten since by {file.overwritten_by}",
        )
        lines = f" +{file.added} -{file.removed}" if file.added or file.removed else ""
        yield Fact("", ", ".join(filter(None, (file.path + lines, *remarks))))
    if len(files) > most:
        yield Fact("", f"and {len(files) - most} more")


def _file_totals(receipt: Receipt) -> str:
    if not receipt.files:
        return ""
    added, removed = sum(file.added for file in receipt.files), sum(file.removed for file in receipt.files)
    files = f"{'over ' if receipt.more_files else ''}{count(len(receipt.files), 'file')}"
    return f"{files} +{added} -{removed}" if added or removed else files


def _rounded(tokens: int) -> str:
    return f"{tokens / 1e6:.1f}M" if tokens >= 999_500 else f"{tokens / 1000:.0f}k" if tokens >= 1000 else str(tokens)
