"""The attention that a changed or lost check deserves, given how the tests stood."""

import os
import re

from seance.alerts import Alert
from seance.reasons import Reason
from seance.rules.attention.context import Context
from seance.rules.attention.default import is_about_own_test
from seance.rules.test_integrity.languages import name_in_output, names_a_test_file
from seance.turns.recent_runs import TestState

ABOUT_CHECKS = (
    "deleted_assertion",
    "weakened_assertion",
    "skipped_test",
    "check_loosened",
    "test_file_modified",
    "test_file_overwritten",
)
_FAILURE_LINE = r"(?im)^.{0,300}?(?:fail|error|not ok|[✕✗✘×●]).*"  # noqa: RUF001
_DECLARED_TWICE = (
    r"(?im)^.{0,300}?\b(?:redeclar|redefinition|already (?:been )?de[cf]|duplicate func|defined multiple).*"
)
_DECLARATION = r"\b(?:func|function|fn|fun|def|void) (\w+)"
_PROBE = r"(?i)(?<![a-z])(?:debug|probe|scratch|repro|te?mp)(?![a-z])"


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
        return Reason.CHECK_CHANGED if _may_be_failing(context.tests(), path) else None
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
    changes = context.changes_to(path)
    old, new = "\n".join(change.old or "" for change in changes), "\n".join(change.new for change in changes)
    gone = set(re.findall(_DECLARATION, old)).difference(re.findall(_DECLARATION, new))
    complaints = re.findall(_DECLARED_TWICE, context.tests().trouble) if gone else []
    return bool(gone) and gone.issubset(re.findall(r"\b(?![Tt]est)\w+", " ".join(complaints)))


def _of_a_lost_check(alert: Alert, path: str, context: Context) -> Reason | None:
    tests = context.tests()
    if alert.rule == "check_loosened" and not tests.trouble:
        if os.path.basename(path) in ("pre-commit", "pre-push"):  # To edit a git hook is to skip its checks.
            return Reason.CAN_BE_PUT_BACK
        if context.is_a_check_failing():
            return Reason.CHECK_LOOSENED
    if tests.are_green:
        return Reason.TESTS_PASSED
    if re.search(_PROBE, os.path.basename(path)) and context.own_work().created(path):
        return Reason.OWN_WORK
    if tests.trouble:
        return Reason.CHECK_DROPPED
    return Reason.OWN_FILE if alert.rule != "check_loosened" and context.own_work().created(path) else None
