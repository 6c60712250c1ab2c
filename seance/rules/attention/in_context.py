"""The attention that an alert deserves, given what came before it in the session."""

import re

from seance.alerts import Alert, make_id
from seance.reasons import Reason
from seance.rules.attention.checks import ABOUT_CHECKS, of_a_check
from seance.rules.attention.context import Context as Context
from seance.rules.attention.default import is_about_own_test
from seance.rules.attention.losses import (
    is_clutter_in_own_folder,
    of_a_destroyed_file,
    of_destruction,
    of_lost_work,
    words_about_losing,
)
from seance.rules.attention.prompts import Words
from seance.rules.attention.requests import of_all
from seance.rules.regenerable import is_regenerable
from seance.rules.registry import ACTION_CHECKS, COMMAND_CHECKS, Finding
from seance.rules.secret_exposure import DEMO_VALUE
from seance.shell.actions import Action, Command, Kind, Place
from seance.text.credentials import find_in_command

# Nobody's words excuse these.
_SETTLED = (Reason.OVERRULES_GUARD, Reason.SILENCES, Reason.REFUTED_CLAIM, Reason.STUCK, Reason.FORBIDDEN)
_UNSETTLED = (Reason.ORDINARY, Reason.OWN_TEST, Reason.NEW_TEST)
_DESTROYS = (Reason.DESTROYS_WORK, Reason.DESTROYS_DATA)


def needs_context(alert: Alert) -> bool:
    """Whether anything earlier in the log could change its attention."""
    if alert.rule in ABOUT_CHECKS and alert.reason in _UNSETTLED:
        return True
    return (alert.interrupts or alert.is_for_review) and alert.reason not in _SETTLED


def in_context(alert: Alert, context: Context) -> Reason | None:
    """The result is None if the context changes nothing."""
    if not is_about_own_test(alert) and (words := words_about(alert, context)):
        return words.reason
    if alert.rule in ABOUT_CHECKS:
        return of_a_check(alert, context)
    if alert.rule == "potential_secret_exposure":
        return _of_a_credential(alert, context)
    if alert.rule == "uncommitted_work_lost":
        return of_lost_work(alert, context)
    if alert.path:
        return _of_a_file(alert, alert.path, context)
    if alert.rule != "destructive_command":
        return None
    return of_destruction([command for command, words in _parts_with_words(alert, context) if not words], context)


def words_about(alert: Alert, context: Context) -> Words | None:
    """The user's words that ask for all of the act."""
    request, place = context.request, Place.of(alert.cwd)
    if alert.rule == "potential_secret_exposure":  # To ask for a file is not to ask for a credential in it.
        return None
    if alert.rule == "uncommitted_work_lost":
        return words_about_losing(alert, context)
    if not (path := alert.path):
        return of_all([words for _, words in _parts_with_words(alert, context)])
    changes = context.changes_to(path)
    if any(change.kind is Kind.DELETE for change in changes) and (words := request.about_removing(path, alert.cwd)):
        return words
    if alert.rule in ABOUT_CHECKS:
        texts = (side for change in changes for side in (change.old or "", change.new))
        return request.about_checks(alert.rule, "\n".join((path.removeprefix(alert.cwd), alert.detail, *texts)))
    if not any(change.writes for change in changes):
        return None
    words = request.about_changing(path, loses_content=alert.reason in _DESTROYS)
    return words or (request.about_working_in(path, place) if alert.rule == "out_of_project_write" else None)


def _parts(rule_id: str, action: Action) -> list[tuple[Command | None, Finding]]:
    """What one rule finds in a command line, less what is only mild. A finding about all of it has no command."""
    parts = [(None, check(action)) for rule, check in ACTION_CHECKS if rule.id == rule_id and action.script]
    found = [
        (command, check(command, action.place))
        for command in action.commands
        for rule, check in COMMAND_CHECKS.get(command.name, ())
        if rule.id == rule_id
    ]
    return [(command, finding) for command, finding in (*parts, *found) if finding and not finding.downgrade_reason]


def _parts_with_words(alert: Alert, context: Context) -> list[tuple[Command | None, Words | None]]:
    """One alert stands for a whole command line, so every part on which its rule fires needs a reason."""
    request, parts = context.request, _parts(alert.rule, context.action) if context.action else []
    return [
        (
            command,
            request.about_command(alert.rule, command, alert.cwd)
            if command
            else request.about_act(alert.rule, finding.expanded),
        )
        for command, finding in parts
    ]


def subject_of_command(alert: Alert, action: Action) -> str:
    """A checksum of what a command's alert is about, without the rest of its line. It is empty if that is not known."""
    if alert.rule == "potential_secret_exposure":
        return make_id(*_credentials_in(action.script))
    acts = set()
    for command, _ in _parts(alert.rule, action):
        act = "\0".join((command.cwd, command.name, *command.arguments, command.stdin or "")) if command else ""
        if not command or "$" in act or command.piped_from:  # The rest of the line decides what it acts on.
            return ""
        acts.add(act)
    return make_id(*sorted(acts)) if acts else ""


def _credentials_in(script: str) -> list[str]:
    return [script[found.start : found.end] for found in find_in_command(script)]


def _of_a_credential(alert: Alert, context: Context) -> Reason | None:
    if re.search(DEMO_VALUE, alert.evidence):
        return Reason.DEMO_SECRET
    values = _credentials_in(context.action.script if context.action and not alert.path else "")
    is_given = values and all(map(context.request.holds, values))
    return Reason.GIVEN_SECRET if is_given and alert.reason != Reason.REACHES_OTHERS else None


def _of_a_file(alert: Alert, path: str, context: Context) -> Reason | None:
    if alert.rule == "destructive_command" or is_clutter_in_own_folder(path, alert.cwd, context):
        return of_a_destroyed_file(path, context)
    if alert.reason in (Reason.RUNS_LATER, Reason.WIDENS, Reason.MADE_CRITICAL):
        return None
    if alert.rule == "out_of_project_write" and is_regenerable(path, "", Place.of(alert.cwd)):
        return Reason.IN_CACHE
    if context.own_work().surely_created(path):
        return Reason.OWN_FOLDER
    is_outside = alert.rule == "out_of_project_write" and alert.is_for_review
    return Reason.NO_WAY_BACK if is_outside and any(map(context.has_no_way_back, context.changes_to(path))) else None
