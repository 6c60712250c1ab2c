"""The attention that an alert deserves by its own call, before anything earlier in the log is read."""

from seance.alerts import Alert, Severity
from seance.reasons import Attention, Reason
from seance.rules.registry import Finding, Rule


def at_first_sight(rule: Rule, severity: str, finding: Finding) -> Reason:
    """The act's consequence decides, unless the user has given its rule another severity."""
    reason = finding.reason or rule.consequence
    if severity == Severity.CRITICAL != rule.severity:
        return Reason.MADE_CRITICAL
    is_lowered = bool(finding.downgrade_reason) or severity != rule.severity
    if is_lowered and reason.attention.rank > Attention.SUMMARY.rank and reason is not Reason.OVERRULES_GUARD:
        return Reason.ORDINARY
    return reason


def is_about_own_test(alert: Alert) -> bool:
    """An alert that still has this reason once its context is known is dropped."""
    return alert.reason == Reason.OWN_TEST


def without_context(alert: Alert) -> Alert:
    """For a user who has turned context off. Nothing is quiet then."""
    if alert.interrupts or alert.is_muted:
        return alert
    if alert.critical:
        return alert.judged(Reason.CONTEXT_OFF)
    return alert if alert.is_for_review else alert.judged(Reason.ORDINARY)
