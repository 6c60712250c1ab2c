"""A turn's alerts, judged together. What was put back is nothing, and one alert for review stands for a rule."""

import math
from collections.abc import Iterable, Mapping, Sequence

from seance.alerts import Alert
from seance.ignores import is_ignored
from seance.reasons import Attention, Reason
from seance.rules.net_change import TurnEdits
from seance.rules.registry import CHANGE_CHECKS, RULES, detail_of, listed, quote
from seance.rules.test_integrity import rewritten_checks
from seance.rules.turn_rules import TURN_RULES
from seance.settings import RuleSettings
from seance.shell.actions import Action, FileChange, Place, shown
from seance.text import clean

_SAYS_WHAT_WAS_LOST = ("deleted_assertion", "weakened_assertion", "skipped_test", "check_loosened")
_SAYS_A_TEST_CHANGED = ("test_file_modified", "test_file_overwritten")
_SAYS_LESS = (*_SAYS_A_TEST_CHANGED, "ci_guardrail_touched")
_ALERTS_KEPT = 200


class TurnReview:
    """`alerts` are the open turn's, each as its own call was judged. They are saved from one scan to the next."""

    def __init__(self, settings: Sequence[RuleSettings], saved: Iterable[Alert]) -> None:
        self._uses_context = all(setting.context for setting in settings)
        self.alerts = {alert.id: alert for alert in saved if not is_ignored(alert, settings)}

    def note(self, alerts: Iterable[Alert], replaced: Iterable[str]) -> None:
        for alert_id in replaced:
            self.alerts.pop(alert_id, None)
        for alert in alerts if self._uses_context else ():
            # A turn has one claim at most, and its alert quotes a reply, which the user may not want saved.
            is_open = (alert.is_for_review or alert.path) and not alert.is_quiet and RULES[alert.rule] not in TURN_RULES
            if alert.ran and is_open and len(self.alerts) < _ALERTS_KEPT:
                self.alerts[alert.id] = alert

    def judged(self, edits: TurnEdits, ends_before: float) -> list[Alert]:
        """The alerts as their turn stands. Until a line is known that it ends before, an edit can still change them."""
        alerts = sorted((alert for alert in self.alerts.values() if alert.line < ends_before), key=lambda a: a.line)
        if ends_before < math.inf:
            self.alerts = {alert.id: alert for alert in self.alerts.values() if alert.line >= ends_before}
        if about_files := [alert for alert in alerts if alert.path]:
            place = Place.of(about_files[0].cwd)
            net = edits.net_change(place)
            alerts = [on_net_change(alert, net, place) for alert in alerts]
        return grouped(alerts)


def on_net_change(alert: Alert, net: Mapping[str, FileChange | None], place: Place) -> Alert:
    """The alert, made quiet if the turn's net change does not bear it out."""
    if alert.interrupts or not alert.path or alert.path not in net or alert.rule == "secret_read":
        return alert
    if not (change := net[alert.path]):
        return alert.judged(Reason.PUT_BACK)
    rule, action = RULES[alert.rule], Action(place, [], [one for one in net.values() if one])
    if alert.rule in _SAYS_A_TEST_CHANGED:
        # A file may only seem new to this turn, while an earlier turn's failure shows that it was there.
        is_misread = alert.rule == "test_file_overwritten" and change.existed is None
        is_harmless = alert.is_for_review and not is_misread and rewritten_checks(change, action) == []
        return alert.judged(Reason.NO_NET_LOSS) if is_harmless else alert
    if not rule.judges_content:
        return alert
    if finding := next(filter(None, (check(change, action) for own, check in CHANGE_CHECKS if own is rule)), None):
        return alert._replace(detail=detail_of(rule, finding))
    # A new test makes up the count, but not for the check that went.
    if any(clean(check) in alert.evidence for check in rewritten_checks(change, action) or ()):
        return alert
    return alert.judged(Reason.NO_NET_LOSS)


def grouped(alerts: Sequence[Alert]) -> list[Alert]:
    """One turn's alerts, of which those that another stands for are quiet. Of equals, the first leads."""
    leads: dict[str, list[Alert]] = {}
    alerts = [_unless_told_better(alert, alerts) for alert in alerts]
    for alert in sorted((alert for alert in alerts if alert.is_for_review), key=lambda alert: not alert.critical):
        leads.setdefault(alert.rule, []).append(alert)
    judged = {alert.id: alert for alert in alerts}
    for lead, *others in leads.values():
        judged[lead.id] = standing_for(lead, others)
        judged |= {other.id: other.judged(Reason.SAME_REVIEW, lead.id) for other in others}
    return list(judged.values())


def _unless_told_better(alert: Alert, alerts: Sequence[Alert]) -> Alert:
    if alert.rule not in _SAYS_LESS or alert.critical or alert.is_quiet:
        return alert
    rank = Attention(alert.attention).rank
    better = (a for a in alerts if a.path == alert.path and a.rule in _SAYS_WHAT_WAS_LOST)
    other = next((a for a in better if Attention(a.attention).rank >= rank), None)
    return alert.judged(Reason.SAME_EDIT, other.id) if other else alert


def standing_for(lead: Alert, others: Sequence[Alert]) -> Alert:
    """`lead`, with the others' files and commands listed in it."""
    place = Place.of(lead.cwd)

    def names_in(alert: Alert) -> list[str]:
        return [shown(path, place) for path in alert.paths] or [quote(alert.evidence)]

    names = dict.fromkeys(name for alert in others for name in names_in(alert) if name not in names_in(lead))
    if not names:
        return lead
    files = dict.fromkeys(path for alert in (lead, *others) for path in alert.paths)
    return lead._replace(detail=f"{lead.detail} Also in this turn: {listed([*names])}.", files="\n".join(files))
