"""An alert's final attention: its own, changed by what the session did before, and quiet if it only repeats."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from seance.alerts import Alert, make_id
from seance.bounded import remember
from seance.events import Outcome
from seance.reasons import Reason
from seance.rules.attention.default import is_about_own_test, without_context
from seance.rules.attention.in_context import Context, in_context, needs_context, subject_of_command
from seance.rules.attention.repeats import Repeats
from seance.settings import RuleSettings

ContextOf = Callable[[Alert], Context]


class _Explanation(NamedTuple):
    """What an alert's context showed when its call was made. It holds no text from the log."""

    evidence: str = ""  # a checksum, since the call's result can bring other evidence
    reason: str = ""
    subject: str = ""  # a checksum of what a command acts on


class FinalAttention:
    """An alert is explained once, so that what comes between a call and its result cannot excuse the call."""

    def __init__(self, settings: Sequence[RuleSettings], saved: dict[str, Any], failures: Counter[str]) -> None:
        """An alert whose context cannot be had is counted in `failures`."""
        self._uses_context, self._failures = all(setting.context for setting in settings), failures
        self.repeats = Repeats(saved.get("repeats", {}), saved.get("turns", []))
        self._explained = {alert_id: _Explanation(*fields) for alert_id, fields in saved.get("explained", {}).items()}

    def save(self, open_alerts: Collection[str]) -> dict[str, Any]:
        explained = {alert_id: self._explained[alert_id] for alert_id in open_alerts if alert_id in self._explained}
        return {"repeats": self.repeats.firsts, "turns": self.repeats.turns, "explained": explained}

    def judged(self, alerts: Iterable[Alert], context_of: ContextOf | None) -> list[Alert]:
        """An alert about the session's own test is left out, unless its context says more."""
        if not self._uses_context:
            return [without_context(alert) for alert in alerts if not is_about_own_test(alert)]
        judged = []
        for alert in sorted(alerts, key=lambda alert: alert.line):
            _, reason, subject = self._explain(alert, context_of) if needs_context(alert) else _Explanation()
            if is_about_own_test(alert) and not reason:
                continue
            judged.append(self.repeats.judged(alert.judged(Reason(reason)) if reason else alert, subject))
        return judged

    def _explain(self, alert: Alert, context_of: ContextOf | None) -> _Explanation:
        evidence = make_id(alert.evidence)
        known = self._explained.get(alert.id, _Explanation())
        so_far = alert.judged(Reason(known.reason)) if known.reason else alert
        has_news = so_far.depends_on_its_result and alert.outcome == Outcome.DONE
        if (known.evidence == evidence and not has_news) or not context_of:
            return known
        try:
            context = context_of(alert)
            reason = in_context(alert, context)
            subject = subject_of_command(alert, context.action) if context.action and not alert.path else ""
        except Exception as error:  # noqa: BLE001 - one odd call must not cost the rest of the log
            self._failures[f"an alert whose context could not be read ({type(error).__name__})"] += 1
            reason, subject = None, ""
        known = _Explanation(evidence, reason.value if reason else "", subject)
        remember(self._explained, alert.id, known)
        return known
