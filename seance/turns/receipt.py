"""A turn's receipt. All its text has been cleaned."""

from collections.abc import Iterable, Sequence
from os.path import join

import msgspec
from msgspec.structs import replace

from seance.events import Ending
from seance.turns.checks import Check, CheckKind, Effect, Moment, RunResult, Upsets, Verdict
from seance.turns.edits import is_code
from seance.turns.files import FILES_KEPT, Basis, ChangedFile, FileFacts, in_project, seen_from, sorted_out, total_files
from seance.turns.standing import Evidence, GitState, Tree, Usual, standing_after

COMMITS_KEPT, MESSAGE_BYTES = 100, 2000
_NO_FACTS = FileFacts()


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
        return f"{self.tokens / self.window:.0%}" if self.window else rounded(self.tokens)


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
    not_run: Usual = ()  # the project's usual checks that were not run after the code changed
    unchecked: bool = False  # The code changed, and no check was run at all.
    git: GitState | None = None
    review: tuple[str, ...] = ()  # a line for each alert for review


class Work(msgspec.Struct, frozen=True):
    """What one turn did by itself. It is stored in this form, since its sub-agents' logs are read apart."""

    receipt: Receipt  # without its alerts and how its checks stand, which `receipt_of` adds
    project: str
    runs: tuple[RunResult, ...] = ()
    last_edit: Moment | None = None  # of code
    identity: int = 0  # a checksum of its first call's id, or else its first record's, which a fork's copy shares
    is_inherited: bool = False  # The log itself shows that the turn was copied from another session.
    upsets: Upsets = msgspec.field(default_factory=Upsets)

    def fingerprint(self, first_line: int) -> tuple[int, ...]:
        """The line alone is not enough, since a chat that is taken back gets another turn there."""
        return first_line, self.identity, self.receipt.commands, len(self.receipt.files)

    def with_message(self, message: str) -> "Work":
        return replace(self, receipt=replace(self.receipt, message=message))


def receipt_of(
    own: Work,
    helpers: Sequence[Work] = (),
    alerts: Sequence[str] = (),
    facts: FileFacts | None = None,
    usual: Usual = (),
    now: Tree | None = None,
) -> Receipt:
    """The receipt of a turn, with the turns of the sub-agents that worked for it."""
    team = [own, *helpers]
    receipt = _put_together(team, facts or _NO_FACTS) if helpers or facts else own.receipt
    return with_standing(replace(receipt, alerts=tuple(alerts)), own.project, [evidence_of(team, facts)], now, usual)


def _put_together(team: Sequence[Work], facts: FileFacts) -> Receipt:
    own, receipts = team[0], [work.receipt for work in team]
    sides = sorted_out(logged_files(team), facts)
    files, others = (total_files(seen_from(own.project, file) for file in side) for side in sides)
    unlisted = facts.more_files if facts.basis == "checkout" else sum(receipt.more_files for receipt in receipts)
    return replace(
        own.receipt,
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


def evidence_of(team: Sequence[Work], facts: FileFacts | None) -> Evidence:
    """`team` is a turn and its sub-agents'."""
    last = Upsets._make(map(max, zip(Upsets(), *(work.upsets for work in team), strict=True)))
    if len(team) == 1:  # No sub-agent's log tells what it did.
        last = last.after(Effect.MAY_CHANGE, last.handover)
    facts = facts or _NO_FACTS
    return Evidence(
        [run for work in team for run in work.runs],
        last.spare,
        last_edit=max((work.last_edit for work in team if work.last_edit), default=None),
        edited_unseen=any(file.left_out and is_code(file.path) for file in facts.files),
        was_overwritten=any(map(is_code, facts.overwritten_by)),
        tree=facts.tree,
    )


def with_standing(receipt: Receipt, project: str, turns: Sequence[Evidence], now: Tree | None, usual: Usual) -> Receipt:
    """Add how the checks and git stand after these turns: at the last one's end, or else `now`."""
    tree = now or turns[-1].tree
    checks, not_run, unchecked = standing_after(turns, tree, usual)
    tests = next((Tests(check.verdict, check.command) for check in checks if check.kind is CheckKind.TESTS), None)
    if git := tree.git:
        own, paths = {file.path for file in receipt.files}, (in_project(path, project) for path in git.uncommitted)
        git = replace(git, uncommitted=tuple(sorted(paths, key=lambda path: path not in own)[:FILES_KEPT]))
    return replace(receipt, checks=checks, tests=tests, not_run=not_run, unchecked=unchecked, git=git)


def rounded(tokens: int) -> str:
    return f"{tokens / 1e6:.1f}M" if tokens >= 999_500 else f"{tokens / 1000:.0f}k" if tokens >= 1000 else str(tokens)
