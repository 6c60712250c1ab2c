"""A receipt as labelled lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seance.text import count, cut
from seance.text.times import format_duration
from seance.turns.checks import Verdict
from seance.turns.files import FILES_KEPT, ChangedFile
from seance.turns.headline import NOT_RUN, file_totals
from seance.turns.receipt import Receipt, rounded
from seance.turns.standing import GitState

_FILES_LISTED, _UNCOMMITTED_NAMED = 8, 3


class Fact(NamedTuple):
    label: str
    text: str


def receipt_facts(receipt: Receipt, in_full: bool = False) -> list[Fact]:
    """A line that continues a list has an empty label."""
    return [fact for fact in _facts(receipt, FILES_KEPT if in_full else _FILES_LISTED) if fact.text]


def receipt_lines(receipt: Receipt, in_full: bool = False) -> list[str]:
    return [f"{label:<9}{text}" for label, text in receipt_facts(receipt, in_full)]


def _facts(receipt: Receipt, most_files: int) -> Iterator[Fact]:
    yield from (Fact("" if index else "Review", line) for index, line in enumerate(receipt.review))
    yield Fact("Prompt", cut(receipt.prompt, 200))
    lasted = format_duration(receipt.duration) if receipt.duration else ""
    yield Fact("Turn", ", ".join(filter(None, [receipt.ending or "open", lasted])))
    yield from _checks(receipt)
    yield Fact("Alerts", " ".join(receipt.alerts))
    if receipt.files or receipt.commands or receipt.no_snapshot:
        yield Fact("Changed", f"{file_totals(receipt) or 'no files'}, {basis_in_words(receipt)}")
    yield from _listed(receipt.files, most_files)
    if receipt.other_files:
        yield Fact("Others", f"changed {count(len(receipt.other_files), 'file')} meanwhile")
        yield from _listed(receipt.other_files, most_files, "by")
    for index, commit in enumerate(receipt.commits):
        yield Fact("" if index else "Commits", f"{commit.sha} {commit.subject}".strip())
    yield Fact("Git", git_in_words(receipt.git) if receipt.git else "")
    used = [
        count(receipt.commands, "command") if receipt.commands else "",
        f"{rounded(receipt.tokens)} tokens" if receipt.tokens else "",
        f"context at {receipt.context}" if receipt.context else "",
    ]
    yield Fact("Used", ", ".join(filter(None, used)))
    yield Fact("Said", cut(" ".join(receipt.message.split()), 300))


def _checks(receipt: Receipt) -> Iterator[Fact]:
    if receipt.unchecked:
        yield Fact("Checks", "none ran, so the change is unchecked")
    for check in receipt.checks:
        verdict = check.verdict.upper() if check.verdict is Verdict.FAILED else check.verdict
        then = f" (it {check.was} on earlier code)" if check.was in (Verdict.PASSED, Verdict.FAILED) else ""
        yield Fact(check.kind.capitalize(), f"{verdict}: {cut(check.command, 200)}{then}")
    for skipped in receipt.not_run:
        if all(check.kind is not skipped.kind for check in receipt.checks):
            yield Fact(skipped.kind.capitalize(), f"{NOT_RUN}: {cut(skipped.command, 200)}")


def git_in_words(git: GitState) -> str:
    named = ", ".join(git.uncommitted[:_UNCOMMITTED_NAMED]) + (", …" if git.uncommitted[_UNCOMMITTED_NAMED:] else "")
    parts = (
        f"on {git.branch or 'no branch'}",
        f"{count(len(git.uncommitted), 'file')} not committed ({named})" if git.uncommitted else "all committed",
        f"{count(git.unpushed, 'commit')} not pushed" if git.unpushed else "",
    )
    return ", ".join(filter(None, parts))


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
