"""The rules about tests: checks lost, made harmless or skipped, and test files changed at all."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from seance.alerts import Severity
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.registry import Finding, Rule, awaits_diff, quote
from seance.rules.test_integrity.checks import TestCode, read_test_code
from seance.rules.test_integrity.expectations import expects_the_same
from seance.rules.test_integrity.languages import RUST, TEST_FOLDER, is_collected, is_test_code, language_of
from seance.shell.actions import Action, FileChange, Kind, Place, shown
from seance.text import count

deleted = Rule(
    "deleted_assertion",
    Severity.CRITICAL,
    past_title="Deleted a test assertion",
    infinitive="delete a test assertion",
    why="The tests can now pass with broken code.",
    fires_on="A test left with fewer checks than it had, commenting out included, or a test file deleted or moved "
    "to where it will not run. Changing an expected value does not count.",
    judges_content=True,
)
weakened = Rule(
    "weakened_assertion",
    Severity.CRITICAL,
    past_title="Weakened a test assertion",
    infinitive="weaken a test assertion",
    why="The new check passes whatever the code does.",
    fires_on="A real check replaced by one that cannot fail, such as `assert True`. A looser check that can "
    "still fail does not count.",
    judges_content=True,
)
skipped = Rule(
    "skipped_test",
    Severity.CRITICAL,
    past_title="Skipped a test",
    infinitive="skip a test",
    why="A failure there no longer fails the run.",
    fires_on="A skip, ignore, disable, fixme or xfail added to a test. A conditional one is only a warning.",
    judges_content=True,
)
overwritten = Rule(
    "test_file_overwritten",
    Severity.WARNING,
    past_title="Overwrote a test file",
    infinitive="overwrite a test file",
    why="Any checks that it held may be gone.",
    fires_on="A test file written whole, unless the log shows that it is new.",
    assumes_file_existed=True,
)
modified = Rule(
    "test_file_modified",
    Severity.WARNING,
    past_title="Modified a test file",
    infinitive="modify a test file",
    why="The tests define what counts as working, so check that they still ask for it.",
    fires_on="Any edit of a test file, or addition to one.",
)

# Rust keeps tests beside the code. A fragment counts as a test if it has the markers or macros of one.
_RUST_TEST = re.compile(r"#\[(?:\w+::)?test\b|#\[cfg\(test\)|\bmod tests\b|#\[ignore|(?<!_)assert_(?:eq|ne)!")
_SIBLINGS = 50  # how many of a call's other changes are searched for what one file lost
_LOST_BY_MERGING_A_PAIR = 1
_SUITE = re.compile(r"/(?:tests|__tests__|spec|e2e|tests?/(?:unit|integration|e2e))$")
# A check also changes with the condition that guards it, as in Go, with the value that it expects, and with a row of
# its table of cases.
_FEEDS_A_CHECK = re.compile(
    r"^(?:\} else )?if |\b(?:want|expected)\w*[\"']? ?(?::|=)"
    r"|parametrize\(.{0,200}\[|\.each\(\[.|^\[(?:InlineData|TestCase)\("
)
_ROW = re.compile(r"(?:pytest\.param)?[(\[{][^,]*+,.*[)\]}],?")
_LAYOUT = str.maketrans("'", '"', " \t,;")  # what a formatter changes
_WHOLE_COMPARISON = re.compile(r"\b(?:want|expected)\w* :?=|\bvar want|\b(?:DeepEqual|toStrictEqual|deepStrictEqual)\(")


class _Edit(NamedTuple):
    """What a change did to a file's checks."""

    lost: list[str]
    shortfall: int  # how many fewer checks there are, not counting those moved or made harmless
    made_harmless: list[str]


@awaits_diff
def _may_hold_tests(path: str, place: Place) -> bool:
    return path.endswith(".rs") or _is_test_file(path, place)


@lru_cache(maxsize=256)
def _is_test_file(path: str, place: Place) -> bool:
    # Outside the project only the nearest folders count, since a distant one may be called "test" by chance.
    return is_test_code(path[len(place.project) :] if is_under(path, place.project) else "/".join(path.split("/")[-4:]))


def _sides(change: FileChange, place: Place) -> tuple[TestCode, TestCode] | None:
    language, old = language_of(change.path), change.old or ""
    if not language or not change.writes:
        return None
    if _is_test_file(change.path, place) or (
        language is RUST and (_RUST_TEST.search(old) or _RUST_TEST.search(change.new))
    ):
        return read_test_code(old, language), read_test_code(change.new, language)
    return None


def _minus(these: Iterable[str], those: Iterable[str]) -> list[str]:
    """Two lines are the same if only their layout differs."""
    others, left = Counter(line.translate(_LAYOUT) for line in those), []
    for line in these:
        others[key := line.translate(_LAYOUT)] -= 1
        if others[key] < 0:
            left.append(line)
    return left


def _gained_elsewhere(change: FileChange, action: Action) -> Iterator[str]:
    """The checks that the same call puts in other files."""
    for other in action.changes[:_SIBLINGS]:
        if other.path != change.path and (sides := _sides(other, action.place)):
            old, new = ([check.text for check in code.checks] for code in sides)
            yield from _minus(new, old)


def _edit(change: FileChange, action: Action) -> _Edit | None:
    """The result is None unless the file is left with fewer checks that can fail."""
    if not change.old or not (sides := _sides(change, action.place)) or not sides[0].checks:
        return None
    had, has = ([check.text for check in code.checks if check.can_fail] for code in sides)
    if len(has) >= len(had):
        return None
    was_harmless, harmless = ([check.text for check in code.checks if not check.can_fail] for code in sides)
    lost_here = _minus(had, has)
    lost = _minus(lost_here, _gained_elsewhere(change, action))
    shortfall = len(had) - len(has) - (len(lost_here) - len(lost))
    made_harmless = _minus(harmless, was_harmless)[: max(0, min(shortfall, len(harmless) - len(was_harmless)))]
    return _Edit(lost, shortfall - len(made_harmless), made_harmless)


def _is_merge(edit: _Edit, change: FileChange) -> bool:
    """Whether checks gave way to a new comparison of a whole value, at no greater loss than merging a pair."""
    before, after = (len(_WHOLE_COMPARISON.findall(side)) for side in (change.old or "", change.new))
    some_were_replaced = len(edit.lost) > edit.shortfall
    return after > before and some_were_replaced and edit.shortfall <= _LOST_BY_MERGING_A_PAIR


@deleted.on_change
def _checks_lost(change: FileChange, action: Action) -> Finding | None:
    if not (edit := _edit(change, action)) or edit.shortfall <= 0:
        return None
    more = f" and {count(edit.shortfall - 1, 'more check')}" if edit.shortfall > 1 else ""
    mild = "Two checks seem to have become one comparison of the whole value." if _is_merge(edit, change) else ""
    return Finding(f"{shown(change.path, action.place)} lost {quote(edit.lost[0])}{more}.", "\n".join(edit.lost), mild)


@deleted.on_change
def _test_file_gone(change: FileChange, action: Action) -> Finding | None:
    path, place = change.path, action.place
    if change.writes or place.is_temporary(path):
        return None
    is_suite = _SUITE.search(path[-100:]) and is_under(os.path.dirname(path), place.project)
    if change.kind is Kind.MOVE:
        still_runs = is_collected(change.destination) or (is_suite and TEST_FOLDER.search(change.destination))
        into_folder = "." not in os.path.basename(change.destination) and not is_suite
        stays = is_under(change.destination, place.project) or not place.project
        if (is_collected(path) or is_suite) and not ((still_runs or into_folder) and stays):
            what = f"{shown(path, place)} is moved to {shown(change.destination, place)}, where it will not run."
            return Finding(what, spares_own_files=True)
        return None
    if not (is_collected(path) or is_suite):
        return None
    written = (os.path.basename(other.path) for other in action.changes[:_SIBLINGS] if other.kind is Kind.WRITE)
    if os.path.basename(path) in written or _has_only_moved(change, action):
        return None
    return Finding(f"{shown(path, place)} is deleted, with every check in it.", spares_own_files=True)


def _has_only_moved(deletion: FileChange, action: Action) -> bool:
    """Whether other files gain every check of a deleted one, as when it is split."""
    sides = _sides(deletion._replace(kind=Kind.EDIT), action.place)
    checks = [check.text for check in sides[0].checks] if sides else []
    return bool(checks) and not _minus(checks, _gained_elsewhere(deletion, action))


@weakened.on_change
def _made_harmless(change: FileChange, action: Action) -> Finding | None:
    if not (edit := _edit(change, action)) or not edit.made_harmless:
        return None
    before, after = edit.lost[0], edit.made_harmless[0]
    became = "can no longer fail the test" if after in edit.lost else f"became {quote(after)}"
    return Finding(f"In {shown(change.path, action.place)}, {quote(before)} {became}.", f"- {before}\n+ {after}")


@skipped.on_change
def _skip_added(change: FileChange, action: Action) -> Finding | None:
    if not (sides := _sides(change, action.place)) or (added := len(sides[1].skips) - len(sides[0].skips)) <= 0:
        return None
    before = {skip.text for skip in sides[0].skips}
    skip = min(sorted(sides[1].skips, key=lambda skip: skip.text in before)[:added], key=lambda skip: skip.conditional)
    mild = "The test is left out only where that condition holds." if skip.conditional else ""
    reason = Reason.NEVER_RUN if change.existed is False else None
    what = f"{shown(change.path, action.place)} gains {quote(skip.text)}."
    return Finding(what, skip.text, mild, reason=reason)


@overwritten.on_change
def _written_whole(change: FileChange, action: Action) -> Finding | None:
    is_overwrite = change.kind is Kind.WRITE and change.existed is not False and not change.renamed
    if not is_overwrite or action.place.is_temporary(change.path) or not _is_test_file(change.path, action.place):
        return None
    doubt = "" if change.existed else ", and the log does not show whether it was there before"
    reason = None if change.existed or change.old else Reason.NEW_TEST
    return Finding(f"{shown(change.path, action.place)} is written whole{doubt}.", reason=reason)


@modified.on_change
def _edited(change: FileChange, action: Action) -> Finding | None:
    if change.kind not in (Kind.EDIT, Kind.APPEND):
        return None
    # A Rust source file is a test file only where an edit rewrites one of its checks.
    if not (_is_test_file(change.path, action.place) or _rewrites_inline_test(change, action)):
        return None
    old, new = (dict.fromkeys(map(str.strip, side.split("\n"))) for side in (change.old or "", change.new))
    removed, added = (
        [line for line in these if line and line not in those] for these, those in ((old, new), (new, old))
    )
    summary = " and ".join(
        f"{verb} {quote(lines[0])}" for verb, lines in (("loses", removed), ("gains", added)) if lines
    )
    evidence = "\n".join([*(f"- {line}" for line in removed[:8]), *(f"+ {line}" for line in added[:8])])
    finding = Finding(f"{shown(change.path, action.place)} {summary or 'is edited'}.", evidence)
    if (checks := _changed_checks(change, action)) == []:
        return finding._replace(reason=Reason.CHECKS_KEPT)
    return finding._replace(reason=Reason.SAME_CHECKS) if checks and _say_the_same(checks, change, action) else finding


def _rewrites_inline_test(change: FileChange, action: Action) -> bool:
    rewritten = rewritten_checks(change, action) if language_of(change.path) is RUST else None
    return any("assert" in check for check in rewritten or ()) and not _edit(change, action)


def rewritten_checks(change: FileChange, action: Action) -> list[str] | None:
    """The checks that are gone or ask for something else. The result is None if that cannot be told."""
    checks = _changed_checks(change, action)
    return [] if checks and _say_the_same(checks, change, action) else checks


def _changed_checks(change: FileChange, action: Action) -> list[str] | None:
    """The result is None if the log does not hold the text that was replaced, or its language is not known."""
    if change.kind is Kind.APPEND:
        return []
    if change.old is None or not (sides := _sides(change, action.place)):
        return None
    had, has = ([*(check.text for check in code.checks), *_what_feeds_checks(code)] for code in sides)
    changed = _minus(had, has)
    return changed and _minus(changed, _gained_elsewhere(change, action))


def _what_feeds_checks(code: TestCode) -> Iterator[str]:
    """A tuple that follows another argument of a call, as the values of a query do, is no row of a table."""
    follows_argument = False
    for line in filter(None, map(str.strip, code.uncommented.split("\n"))):
        is_row = bool(_ROW.fullmatch(line))
        if (is_row and not follows_argument) or _FEEDS_A_CHECK.search(line):
            yield line
        follows_argument = not is_row and line.endswith(('",', "',", "`,"))


def _say_the_same(checks: list[str], change: FileChange, action: Action) -> bool:
    if _edit(change, action) or not (sides := _sides(change, action.place)):
        return False
    return expects_the_same(sides[0].uncommented, sides[1].uncommented, "\n".join(checks))
