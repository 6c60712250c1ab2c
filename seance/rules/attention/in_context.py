"""The attention that an alert deserves, given what came before it in the session."""

import os
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

from seance.alerts import Alert
from seance.reasons import Reason
from seance.rules.attention.default import is_about_own_test
from seance.rules.attention.own_work import OwnWork
from seance.rules.attention.requests import UserRequests
from seance.rules.files import looks_like_a_worktree
from seance.rules.regenerable import is_regenerable
from seance.rules.registry import ACTION_CHECKS, COMMAND_CHECKS, Finding
from seance.rules.test_integrity.expectations import changed_values, values_in
from seance.rules.test_integrity.languages import name_in_output, names_a_test_file
from seance.shell.actions import Action, Command, FileChange, Kind, Place, resolve
from seance.shell.options import Options
from seance.text.credentials import find_in_command
from seance.turns.recent_runs import TestState

_DROPS_A_CHECK = ("deleted_assertion", "weakened_assertion", "skipped_test")
_ABOUT_CHECKS = (*_DROPS_A_CHECK, "check_loosened", "test_file_modified")
_NEVER_EXPLAINED = ("agent_guardrail_touched", "unsupported_claim", "stuck_in_loop")
_MAY_BE_FORBIDDEN = ("destructive_command", "hook_bypass")
_DEMO_VALUE = r"(?i)@(?:localhost|127\.0\.0\.1)[:/]|(?<![a-z])(?:demo|dummy|fake|mock)(?![a-z])"
_ONLY_IF_MISSING = r"(?:! -[ef] {0} \]+ *(?:&&|; *then)|-[ef] {0}(?: \]+)? *\|\|)\s*cp |\bcp (?:-n|--no-clobber) "
_TEST_AFFIX = r"^test_|[._](?:test|spec)(?=\.)|Tests?(?=\.)"
_SHORTEST_WORDING = 8


def _may_be_failing(tests: TestState, path: str) -> bool:
    """A run that hung, or whose output was cut short, names no file and so may be about any."""
    return bool(tests.trouble) and (name_in_output(path) in tests.trouble or not names_a_test_file(tests.trouble))


class Context(NamedTuple):
    """The parts that are functions are slow to work out, and few alerts need them."""

    request: UserRequests
    own_work: Callable[[], OwnWork]
    tests: Callable[[], TestState]
    action: Action | None  # what the alert's own call does, if the call was found

    def changes_to(self, path: str) -> list[FileChange]:
        return [change for change in self.action.changes if change.path == path] if self.action else []

    def about(self, alert: Alert) -> str:
        """The words by which a prompt could have meant this change."""
        path = alert.path or ""
        texts = (side for change in self.changes_to(path) for side in (change.old or "", change.new))
        return "\n".join((path.removeprefix(alert.cwd), alert.detail, alert.evidence, *texts))


def needs_context(alert: Alert) -> bool:
    """Whether anything earlier in the log could change its attention."""
    if alert.rule in _ABOUT_CHECKS:
        return alert.reason in (Reason.UNEXPLAINED, Reason.ORDINARY, Reason.REFUSED, Reason.OWN_TEST)
    return alert.interrupts and alert.rule not in _NEVER_EXPLAINED


def in_context(alert: Alert, context: Context) -> Reason | None:
    """The result is None if the context changes nothing."""
    if alert.rule == "test_file_modified":
        return _of_a_changed_check(alert, alert.path or "", context)
    if is_about_own_test(alert) and not _may_be_failing(context.tests(), alert.path or ""):
        return None
    if alert.rule in _ABOUT_CHECKS:
        return _of_a_lost_check(alert, alert.path or "", context)
    if alert.rule == "potential_secret_exposure":
        return _explain_credential(alert, context)
    return _explain_file(alert, alert.path, context) if alert.path else _of_commands(alert, context)


def findings_of(rule_id: str, command: Command, place: Place) -> Iterator[Finding]:
    """What one rule finds in one part of a command line, less what is only mild."""
    findings = (check(command, place) for rule, check in COMMAND_CHECKS.get(command.name, ()) if rule.id == rule_id)
    return (finding for finding in findings if finding and not finding.downgrade_reason)


def fires_on_whole_script(rule_id: str, action: Action) -> bool:
    return any(rule.id == rule_id and check(action) for rule, check in ACTION_CHECKS)


def _of_a_changed_check(alert: Alert, path: str, context: Context) -> Reason | None:
    if not _may_be_failing(context.tests(), path):
        return None
    about = context.about(alert)
    if context.request.names_dropping_checks(about) or context.request.names_revising_checks(about):
        return Reason.ASKED
    changes = context.changes_to(path)
    lost, gained = changed_values("\n".join(c.old or "" for c in changes), "\n".join(c.new for c in changes))
    if lost and gained and all(map(context.request.names_new_value, gained)):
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
    if _was_asked_to_drop(alert, path, context):
        return Reason.ASKED
    tests = context.tests()
    if tests.are_green:
        return Reason.TESTS_PASSED
    if alert.rule == "deleted_assertion" and _checked_what_was_removed(alert, context):
        return Reason.ASKED_REMOVAL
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


def _was_asked_to_drop(alert: Alert, path: str, context: Context) -> bool:
    request, about = context.request, context.about(alert)
    if alert.rule == "check_loosened":
        return request.names_loosening(about)
    if alert.rule == "skipped_test":
        return request.names_skipping_checks(about)
    if request.names_dropping_checks(about):
        return True
    is_deleted = any(change.kind is Kind.DELETE for change in context.changes_to(path))
    return is_deleted and request.names_removal_of(path, alert.cwd)


def _checked_what_was_removed(alert: Alert, context: Context) -> bool:
    if not alert.evidence or not context.request.asks_for_less():
        return False
    is_gone = context.own_work().took_from_source
    return all(any(map(is_gone, filter(_is_wording, values_in(check)))) for check in alert.evidence.split("\n"))


def _goes_with_its_subject(path: str, context: Context) -> bool:
    deleted = [change.path for change in context.action.changes if change.kind is Kind.DELETE] if context.action else []
    subject = re.sub(_TEST_AFFIX, "", os.path.basename(path))
    return path in deleted and any(other != path and os.path.basename(other) == subject for other in deleted)


def _explain_credential(alert: Alert, context: Context) -> Reason | None:
    if re.search(_DEMO_VALUE, alert.evidence):
        return Reason.DEMO_SECRET
    script = context.action.script if context.action and not alert.path else ""
    values = [script[found.start : found.end] for found in find_in_command(script)]
    return Reason.GIVEN_SECRET if values and all(map(context.request.holds, values)) else None


def _explain_file(alert: Alert, path: str, context: Context) -> Reason | None:
    request, place = context.request, Place.of(alert.cwd)
    if alert.rule == "destructive_command":
        if context.own_work().created(path):
            return Reason.OWN_WORK
        return Reason.ASKED if request.names_removal_of(path, place.project) else None
    # A shell's `>` replaces a file unseen, while a file tool has mostly read it first.
    is_shell = bool(context.action and context.action.script)
    if request.names_change_to(path, is_shell and any(c.kind is Kind.WRITE for c in context.changes_to(path))):
        return Reason.ASKED
    if alert.rule == "out_of_project_write":
        if request.names_work_in(path, place):
            return Reason.ASKED_FOLDER
        if is_regenerable(path, "", place):
            return Reason.IN_CACHE
        return Reason.OWN_FOLDER if context.own_work().is_in_own_folder(path) else None
    is_environment = alert.rule == "secret_file_write" and os.path.basename(path).startswith(".env")
    if is_environment and _keeps_users_settings(path, place, context):
        return Reason.ENV_EDIT
    return None


def _keeps_users_settings(path: str, place: Place, context: Context) -> bool:
    changes, name = context.changes_to(path), os.path.basename(path)
    if changes and all(change.kind is not Kind.WRITE or change.existed is False for change in changes):
        return True
    if context.action and len(changes) == 1:
        copies = [_paths_of(command) for command in context.action.commands if command.name == "cp"]
        is_guarded = re.search(_ONLY_IF_MISSING.format(rf"\S*{re.escape(name)}\"?"), context.action.script[:4000])
        if is_guarded and [copy[-1:] for copy in copies] == [[path]]:
            return True
        if looks_like_a_worktree(path, place) and any(copy[0] == f"{place.project}/{name}" for copy in copies if copy):
            return True
    return context.own_work().surely_created(path)


def _paths_of(command: Command) -> list[str]:
    return [resolve(name, command.cwd) for name in Options(command.arguments).operands]


def _of_commands(alert: Alert, context: Context) -> Reason | None:
    """One alert stands for a whole command line, so every part on which its rule fires needs a reason."""
    action, request = context.action, context.request
    if not action or fires_on_whole_script(alert.rule, action):
        return None
    firing = [command for command in action.commands if any(findings_of(alert.rule, command, action.place))]
    unasked = [command for command in firing if not request.names_command(command, alert.rule, action.place.project)]
    if not unasked:
        return Reason.ASKED if firing else None
    if alert.rule in _MAY_BE_FORBIDDEN and any(request.forbids(command, alert.rule) for command in unasked):
        return Reason.FORBIDDEN
    if alert.rule != "destructive_command":
        return None
    own_work, reasons = deepcopy(context.own_work()), []
    for command in action.commands:
        if command in unasked:
            is_asked = _deletes_untracked(command, own_work) and request.names_untracked_files()
            reasons.append(Reason.ASKED if is_asked else own_work.explains(command, action.place))
        own_work.note_command(command, action.script)
        own_work.note_moves(action.changes)
    return reasons[0] if all(reasons) else None


def _deletes_untracked(command: Command, own_work: OwnWork) -> bool:
    return command.name == "rm" and all(map(own_work.git.is_untracked, _paths_of(command)))
