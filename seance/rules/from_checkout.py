"""Which of the checkout's facts are news, given the alerts that the turn's log has raised."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from seance.alerts import Alert
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.attention.checks import ABOUT_CHECKS
from seance.rules.engine import Hit, evaluate
from seance.rules.lost_work import WORK_LOST
from seance.rules.registry import Rule
from seance.rules.review import grouped, on_net_change, standing_for
from seance.settings import RuleSettings
from seance.shell.actions import Action, FileChange, Place
from seance.text import clean_name

# The other rules about files are left out, since a client writes its own settings, and a snapshot sees no further.
_ABOUT_CONTENT = (*ABOUT_CHECKS, "ci_guardrail_touched", "secret_file_write", "potential_secret_exposure")
_HARMLESS = (Reason.CHECKS_KEPT, Reason.SAME_CHECKS, Reason.NEW_TEST, Reason.PUT_BACK, Reason.NO_NET_LOSS)
_LET_HAPPEN = (Reason.ASKED, Reason.ANSWERED, Reason.PLANNED, Reason.APPROVED, Reason.GUARD_LIFTED)
_DISCARDS = ("git checkout", "git restore", "git reset", "git clean", "git stash", "git switch")


class Overruling(NamedTuple):
    alert_id: str
    reason: Reason
    other_alert: str

    @classmethod
    def of(cls, alert: Alert) -> "Overruling":
        before, _, after = Reason(alert.reason).sentence.partition("{}")
        return cls(alert.id, Reason(alert.reason), alert.because.removeprefix(before).removesuffix(after))


def untold_hits(action: Action, logged: Sequence[Alert], settings: Sequence[RuleSettings]) -> list[Hit]:
    told = [alert for alert in logged if alert.ran and alert.path and alert.reason not in _HARMLESS]

    def is_told(hit: Hit) -> bool:
        rules = ABOUT_CHECKS if hit.rule.id == "test_file_modified" else (hit.rule.id,)
        return any(alert.rule in rules and is_under(clean_name(hit.path), alert.path or "") for alert in told)

    hits = (hit for hit in evaluate(action, "", settings, with_muted=True) if hit.rule.id in _ABOUT_CONTENT)
    return [hit for hit in hits if hit.finding.reason not in _HARMLESS and not is_told(hit)]


def untold_paths(rule: Rule, paths: Iterable[str], logged: Sequence[Alert]) -> list[str]:
    """The log's guess that a file was the session's own does not count, since the checkout knows better."""
    told = [alert for alert in logged if alert.rule == rule.id and alert.ran and alert.reason != Reason.OWN_WORK]
    return [path for path in paths if not any(_is_about(alert, path) for alert in told)]


def _is_about(alert: Alert, path: str) -> bool:
    """An alert about a command names its files only in the command's own words."""
    if alert.paths:
        return clean_name(path) in alert.paths
    names = {os.path.basename(word.strip("'\"/")) for word in alert.evidence.split()}
    return not names.isdisjoint(os.path.relpath(path, alert.cwd or "/").split("/"))


def reconciled(
    found: Sequence[Alert], logged: Sequence[Alert], net: Mapping[str, FileChange | None], place: Place
) -> tuple[list[Alert], list[Overruling]]:
    """The checkout's alerts, one for each rule and attention, and the log's that they or the net change make quiet."""
    found = [_after_its_call(alert, logged) if alert.rule == WORK_LOST.id else alert for alert in found]
    standing = [alert for alert in logged if not (alert.is_quiet or alert.interrupts)]
    netted = [_on_net_change_of_all(alert, net, place) for alert in standing]
    judged = {alert.id: alert for alert in grouped([*found, *netted])}
    new = sorted((judged[alert.id] for alert in found if not judged[alert.id].is_quiet), key=_kind)
    leads = [standing_for(first, others) for _, (first, *others) in groupby(new, _kind)]
    overruled = (judged[alert.id] for alert in standing if judged[alert.id].is_quiet)
    return leads, list(map(Overruling.of, overruled))


def _kind(alert: Alert) -> tuple[str, str]:
    return alert.rule, alert.attention


def _on_net_change_of_all(alert: Alert, net: Mapping[str, FileChange | None], place: Place) -> Alert:
    each = [on_net_change(alert._replace(path=path), net, place) for path in alert.paths]
    return each[0] if each and all(one.is_quiet for one in each) else alert


def _after_its_call(loss: Alert, logged: Sequence[Alert]) -> Alert:
    """The user has heard of a command that plainly discards the work, or has let it run."""
    for alert in logged if loss.reason == Reason.DESTROYS_WORK else ():
        is_the_cause = alert.evidence.startswith(_DISCARDS) or all(_is_about(alert, path) for path in loss.paths)
        if alert.rule == "destructive_command" and alert.ran and is_the_cause:
            if alert.reason in _LET_HAPPEN:
                return loss.judged(Reason(alert.reason))
            if alert.interrupts:
                return loss.judged(Reason.ALREADY_TOLD, alert.id)
    return loss
