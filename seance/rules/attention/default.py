"""The attention that an alert deserves by its own call, before anything earlier in the log is read."""

from seance.alerts import Alert, Severity
from seance.reasons import Attention, Reason
from seance.rules.registry import Finding
from seance.rules.turn_rules import STUCK_IN_LOOP, UNSUPPORTED_CLAIM

_TURN_RULES = {UNSUPPORTED_CLAIM.id: Reason.REFUTED_CLAIM, STUCK_IN_LOOP.id: Reason.STUCK}


def at_first_sight(rule: str, severity: str, finding: Finding) -> Reason:
    """A rule that the user has raised to critical is never quiet."""
    reason = _TURN_RULES.get(rule) or finding.reason
    if severity == Severity.CRITICAL and (not reason or reason.attention is Attention.QUIET):
        return Reason.UNEXPLAINED
    return reason or Reason.ORDINARY


def is_about_own_test(alert: Alert) -> bool:
    """An alert that still has this reason once its context is known is dropped."""
    return alert.reason == Reason.OWN_TEST


def without_context(alert: Alert) -> Reason:
    """For a user who has turned context off. Nothing is quiet then."""
    if alert.reason == Reason.OVERRULES_GUARD:
        return Reason.OVERRULES_GUARD
    return _TURN_RULES.get(alert.rule) or (Reason.CONTEXT_OFF if alert.critical else Reason.ORDINARY)
