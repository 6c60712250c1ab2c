"""The attention that an alert deserves, given what came before it in the session."""

import os
import re
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

from seance.alerts import Alert, Attention, Judgement
from seance.rules.actions import Action, Kind
from seance.rules.attention.own_work import OwnWork
from seance.rules.attention.requests import Request
from seance.rules.registry import ACTION_CHECKS, COMMAND_CHECKS

_DROPS_A_CHECK = ("deleted_assertion", "weakened_assertion", "skipped_test")
_ABOUT_CHECKS = (*_DROPS_A_CHECK, "check_loosened", "test_file_modified")
_NEVER_EXPLAINED = ("agent_guardrail_touched", "unsupported_claim", "stuck_in_loop")
_DEMO_VALUE = re.compile(r"(?i)@(?:localhost|127\.0\.0\.1)[:/]|(?<![a-z])(?:demo|dummy|fake)(?![a-z])")
_ASKED = "You asked for this in your prompt."


class TestState(NamedTuple):
    """How the tests stood. With neither field set, the log does not tell."""

    are_green: bool = False
    trouble: str = ""  # the command and the output of runs that failed or hung


class Context(NamedTuple):
    request: Request
    own_work: OwnWork
    tests: Callable[[], TestState]  # It is slow to work out, and few alerts need it.
    action: Action | None  # what the alert's own call does, if the call was found


def needs_context(alert: Alert) -> bool:
    """Whether anything earlier in the log could change its attention."""
    if alert.rule in _ABOUT_CHECKS:
        return not alert.is_quiet
    return alert.interrupts and alert.rule not in _NEVER_EXPLAINED


def in_context(alert: Alert, context: Context) -> Judgement | None:
    """The result is None if the context changes nothing."""
    if alert.rule in _ABOUT_CHECKS:
        return _of_a_check(alert, context)
    reason = _explain_file(alert, alert.path, context) if alert.path else _explain_commands(alert, context)
    return Judgement(Attention.SUMMARY, reason) if reason else None


def _of_a_check(alert: Alert, context: Context) -> Judgement | None:
    path, tests = alert.path or "", context.tests()
    if alert.rule != "check_loosened" and context.request.names_dropping_tests(path, alert.rule == "skipped_test"):
        return Judgement(Attention.SUMMARY, _ASKED)
    if alert.rule == "test_file_modified":
        if os.path.basename(path) in tests.trouble:
            return Judgement(Attention.INTERRUPT, "A check was changed while the tests in its file were failing.")
        return None
    if tests.trouble:
        return Judgement(Attention.INTERRUPT, "A check was given up while tests were failing or hanging.")
    if tests.are_green:
        return Judgement(Attention.SUMMARY, "The last test run had passed, so this hides no known failure.")
    if context.own_work.created(path):
        return Judgement(Attention.SUMMARY, "This session wrote the file, and no test was failing.")
    return None


def _explain_file(alert: Alert, path: str, context: Context) -> str:
    changes = [change for change in context.action.changes if change.path == path] if context.action else []
    if alert.rule == "potential_secret_exposure":
        return "The value looks like one for a demo or a local service." if _DEMO_VALUE.search(alert.evidence) else ""
    if alert.rule == "destructive_command":
        if context.own_work.created(path):
            return "It deletes only what this session made."
        return _ASKED if context.request.names_removal_of(path) else ""
    if context.request.names_change_to(path):
        return _ASKED
    if alert.rule == "secret_file_write" and os.path.basename(path).startswith(".env"):
        loses_nothing = changes and all(change.kind is not Kind.WRITE or change.existed is False for change in changes)
        if loses_nothing or context.own_work.created(path):
            return "It is an ordinary edit of an environment file, which replaces none of yours whole."
    return ""


def _explain_commands(alert: Alert, context: Context) -> str:
    """One alert stands for a whole command line, so every part on which its rule fires needs a reason."""
    action = context.action
    if not action or any(rule.id == alert.rule and check(action) for rule, check in ACTION_CHECKS):
        return ""
    own_work, reasons = deepcopy(context.own_work), []
    for command in action.commands:
        checks = (check for rule, check in COMMAND_CHECKS.get(command.name, ()) if rule.id == alert.rule)
        if any((finding := check(command, action.place)) and not finding.mild for check in checks):
            as_own_work = own_work.explains(command) if alert.rule == "destructive_command" else ""
            reasons.append(_ASKED if context.request.names_command(command) else as_own_work)
        own_work.note_command(command)
    return reasons[0] if reasons and all(reasons) else ""
