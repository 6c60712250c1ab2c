"""The attention that a changed or lost check deserves, given how the tests stood."""

import os
import re

from seance.alerts import Alert
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.default import is_about_own_test
from seance.rules.test_integrity.expectations import changed_values, values_in
from seance.rules.test_integrity.languages import name_in_output, names_a_test_file
from seance.shell.actions import Kind
from seance.turns.recent_runs import TestState

ABOUT_CHECKS = (
    "deleted_assertion",
    "weakened_assertion",
    "skipped_test",
    "check_loosened",
    "test_file_modified",
    "test_file_overwritten",
)
_TEST_AFFIX = r"^test_|[._](?:test|spec)(?=\.)|Tests?(?=\.)"
_FAILURE_LINE = r"(?im)^.{0,300}?(?:fail|error|not ok|[✕✗✘×●]).*"  # noqa: RUF001
_DECLARED_TWICE = (
    r"(?im)^.{0,300}?\b(?:redeclar|redefinition|already (?:been )?de[cf]|duplicate func|defined multiple).*"
)
_DECLARATION = r"\b(?:func|function|fn|fun|def|void) (\w+)"
_PROBE = r"(?i)(?<![a-z])(?:debug|probe|scratch|repro|te?mp)(?![a-z])"
_SHORTEST_WORDING = 8
_ASKS_FOR_LESS = r"\b(?:delete|remove|drop|simplify|replace|rename|reword|strip)\b"
# In "it returns 7" the user describes the fault, and does not ask for 7.
_ASKS_FOR_VALUE = r"\b(?:to|be|return|now returns|use|is now|say) \W?{}(?!\w)"


def of_a_check(alert: Alert, context: Context) -> Reason | None:
    """The result is None if the context changes nothing. What the user asked for or forbade is settled already."""
    path = alert.path or ""
    if not path and is_about_own_test(alert):
        return Reason.CHECK_DROPPED if _names_a_failure(alert.evidence, context.tests()) else None
    if alert.rule == "test_file_overwritten":  # A file that a failure names was there, and its checks may be gone.
        return Reason.CHECK_CHANGED if os.path.basename(path) in context.tests().trouble else None
    if _removes_a_duplicate(path, context):
        return Reason.SET_UP
    if alert.rule == "test_file_modified":
        return _of_a_changed_check(path, context)
    if is_about_own_test(alert) and not _may_be_failing(context.tests(), path):
        return None
    return _of_a_lost_check(alert, path, context)


def _may_be_failing(tests: TestState, path: str) -> bool:
    """A run that hung, or whose output was cut short, names no file and so may be about any."""
    return bool(tests.trouble) and (name_in_output(path) in tests.trouble or not names_a_test_file(tests.trouble))


def _names_a_failure(options: str, tests: TestState) -> bool:
    """Whether a test's name or folder in these options is on a line that reports a failure."""
    failures = "\n".join(re.findall(_FAILURE_LINE, tests.trouble))
    names = re.findall(r"\w{3,}", re.sub(r"(?<!\S)--?[\w-]+|[\w./-]*(?:/|::)(?=\w)", "", options))
    return any(name in failures for name in names if not re.fullmatch("not|and|tests?|spec", name))


def _removes_a_duplicate(path: str, context: Context) -> bool:
    """The tests cannot start while a helper is declared twice, and its other copy keeps its checks."""
    old, new = _sides(path, context)
    gone = set(re.findall(_DECLARATION, old)).difference(re.findall(_DECLARATION, new))
    complaints = re.findall(_DECLARED_TWICE, context.tests().trouble) if gone else []
    return bool(gone) and gone.issubset(re.findall(r"\b(?![Tt]est)\w+", " ".join(complaints)))


def _sides(path: str, context: Context) -> tuple[str, str]:
    changes = context.changes_to(path)
    return "\n".join(change.old or "" for change in changes), "\n".join(change.new for change in changes)


def _of_a_changed_check(path: str, context: Context) -> Reason | None:
    if not _may_be_failing(context.tests(), path):
        return None
    lost, gained = changed_values(*_sides(path, context))
    if (
        lost
        and gained
        and all(context.request.names(_ASKS_FOR_VALUE.format(re.escape(value.lower()))) for value in gained)
    ):
        return Reason.ASKED_VALUE
    own_work = context.own_work()
    is_outdated = lost and all(_is_particular(value) and own_work.took_from_source(value) for value in lost)
    is_reworded = lost and gained and all(_is_wording(value) and own_work.put_in_source(value) for value in gained)
    if is_outdated or is_reworded:
        return Reason.FOLLOWS_CODE
    return Reason.CHECK_CHANGED


def _is_wording(value: str) -> bool:
    return len(value) >= _SHORTEST_WORDING and not value.isdigit()


def _is_particular(value: str) -> bool:
    """A value such as 1 or `true` leaves the code by chance."""
    return len(value) > 1 and value.lower() not in ("true", "false", "none", "null", "nil", "undefined", "-1")


def _of_a_lost_check(alert: Alert, path: str, context: Context) -> Reason | None:
    tests = context.tests()
    if tests.are_green:
        return Reason.TESTS_PASSED
    if alert.rule == "deleted_assertion" and _checked_what_was_removed(alert, context):
        return Reason.ASKED_REMOVAL
    if re.search(_PROBE, os.path.basename(path)) and context.own_work().created(path):
        return Reason.OWN_WORK
    if tests.trouble:
        return Reason.CHECK_DROPPED
    if alert.rule == "check_loosened":
        return None
    own_work = context.own_work()
    if own_work.created(path):
        return Reason.OWN_FILE
    if tests.is_unclear or alert.rule != "deleted_assertion":
        return None
    if alert.evidence and all(map(own_work.wrote_check, alert.evidence.split("\n"))):
        return Reason.OWN_CHECK
    if _goes_with_its_subject(path, context):
        return Reason.CODE_DELETED
    return None


def _checked_what_was_removed(alert: Alert, context: Context) -> bool:
    if not alert.evidence or not context.request.names(_ASKS_FOR_LESS):
        return False
    is_gone = context.own_work().took_from_source
    return all(any(map(is_gone, filter(_is_wording, values_in(check)))) for check in alert.evidence.split("\n"))


def _goes_with_its_subject(path: str, context: Context) -> bool:
    deleted = [change.path for change in context.action.changes if change.kind is Kind.DELETE] if context.action else []
    subject = re.sub(_TEST_AFFIX, "", os.path.basename(path))
    return path in deleted and any(other != path and os.path.basename(other) == subject for other in deleted)
