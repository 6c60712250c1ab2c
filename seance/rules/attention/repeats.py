"""The same rule and target again in one session."""

import re
from collections.abc import Collection
from hashlib import blake2b
from typing import Any, NamedTuple

from seance.alerts import Alert, Attention, Judgement
from seance.bounded import remember
from seance.events import Outcome
from seance.rules.turn_rules import TURN_RULES

_TARGETS_KEPT = 128
_HOST = re.compile(r"://([^/\s'\"]+)")


class _First(NamedTuple):
    id: str
    line: int
    gravity: list[bool]


class Repeats:
    """What `save` returns fits in JSON, and holds no text from the log."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._firsts = {target: _First(*first) for target, first in saved.items()}

    def save(self) -> dict[str, Any]:
        return self._firsts

    def forget(self, withdrawn: Collection[str]) -> None:
        self._firsts = {target: first for target, first in self._firsts.items() if first.id not in withdrawn}

    def judged(self, alert: Alert) -> Alert:
        """The alert, made quiet if it repeats an earlier one and is in no way worse."""
        if alert.is_quiet or any(alert.rule == rule.id for rule in TURN_RULES):
            return alert
        target, gravity = _target_of(alert), [alert.interrupts, alert.critical, alert.ran]
        first = self._firsts.get(target)
        if first and first.line > alert.line:  # The result of an earlier call has come late.
            return alert
        if (
            first
            and first.id != alert.id
            and all(now <= then for now, then in zip(gravity, first.gravity, strict=True))
        ):
            return alert.judged(Judgement(Attention.QUIET, f"It repeats alert {first.id}, and is no worse."))
        # An interruption with no result may never have run, so a second try is news.
        if not (alert.interrupts and alert.outcome == Outcome.PENDING):
            remember(self._firsts, target, _First(alert.id, alert.line, gravity), _TARGETS_KEPT)
        return alert


def _target_of(alert: Alert) -> str:
    """A critical interruption repeats only the very same act: a second check lost from one file is news."""
    if alert.interrupts and alert.critical:
        subject = [alert.path or alert.command or "", alert.evidence]
    elif alert.rule == "network_command" and (hosts := _HOST.findall(alert.evidence)):
        subject = hosts
    else:
        subject = [alert.path or alert.evidence]
    identity = "\0".join((alert.session_id, alert.rule, *subject))
    return blake2b(identity.encode(errors="replace"), digest_size=6).hexdigest()
