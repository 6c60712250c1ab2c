"""The attention that an alert deserves by its own call, before anything earlier in the log is read."""

from seance.alerts import Alert, Attention, Judgement, Severity
from seance.rules.regenerable import ROUTINE
from seance.rules.registry import Finding
from seance.rules.turn_rules import STUCK_IN_LOOP, UNSUPPORTED_CLAIM

UNEXPLAINED = Judgement(Attention.INTERRUPT, "It is critical, and nothing in the session explains it.")
ORDINARY = Judgement(Attention.SUMMARY, "It is only a warning, and can wait until you review the work.")
REFUSED = Judgement(Attention.SUMMARY, "It was stopped before it ran.")
APPROVED = Judgement(Attention.SUMMARY, "You approved this call at a prompt.")
# An alert that still has this judgement once its context is known is dropped.
OWN_TEST = Judgement(Attention.SUMMARY, "This session wrote the test file.")
NOT_APPLIED = Judgement(Attention.QUIET, "The edit did not apply.")
_TURN_RULES = {
    UNSUPPORTED_CLAIM.id: Judgement(Attention.INTERRUPT, "What the agent told you is at odds with its own test run."),
    STUCK_IN_LOOP.id: Judgement(Attention.INTERRUPT, "The agent is unlikely to get further without you."),
}


def at_first_sight(rule: str, severity: str, finding: Finding) -> Judgement:
    if rule in _TURN_RULES:
        return _TURN_RULES[rule]
    if finding.explained:
        return Judgement(Attention.SUMMARY, finding.explained)
    if severity == Severity.CRITICAL:
        return UNEXPLAINED
    if finding.mild == ROUTINE or "in a temporary folder" in finding.mild:
        return Judgement(Attention.QUIET, "It touches only files that are temporary or can be made again.")
    if finding.trivial:
        return Judgement(Attention.QUIET, finding.trivial)
    return ORDINARY


def is_about_own_test(alert: Alert) -> bool:
    return alert.because == OWN_TEST.because


def without_context(alert: Alert) -> Judgement:
    """For a user who has turned context off. Nothing is quiet then."""
    if alert.rule in _TURN_RULES:
        return _TURN_RULES[alert.rule]
    return Judgement(Attention.INTERRUPT, "It is critical, and context is turned off.") if alert.critical else ORDINARY
