"""A rule interrupts once a turn. An alert that only waits in the summary is listed once a session for each target."""

import re
from bisect import bisect_right
from collections.abc import Collection
from typing import Any, NamedTuple

from seance.alerts import Alert, make_id
from seance.bounded import remember
from seance.events import Outcome
from seance.reasons import Reason
from seance.rules.turn_rules import TURN_RULES

_TARGETS_KEPT, _TURNS_KEPT = 128, 8
_HOST = re.compile(r"://([^/\s'\"]+)")


class _First(NamedTuple):
    id: str
    line: int
    gravity: list[int]
    subjects: dict[str, str]  # for each, the first alert about it


class Repeats:
    """What `firsts` and `turns` hold fits in JSON, and is no text from the log."""

    def __init__(self, firsts: dict[str, Any], turns: list[int]) -> None:
        self.firsts = {target: _First(*first) for target, first in firsts.items()}
        self.turns = turns  # the first lines of the latest, since a call's result can come in a later one

    def begin_turn(self, line: int) -> None:
        self.turns = sorted({*self.turns, line})[-_TURNS_KEPT:]

    def forget(self, withdrawn: Collection[str]) -> None:
        self.firsts = {target: first for target, first in self.firsts.items() if first.id not in withdrawn}

    def forget_up_to(self, line: int) -> None:
        self.firsts = {target: first for target, first in self.firsts.items() if first.line > line}

    def judged(self, alert: Alert, subject: str) -> Alert:
        """The alert, with less attention if it follows an earlier one and is in no way worse.

        `subject` is a checksum of what it is about, or empty if only the alert's own text tells that.
        """
        if alert.is_for_review or alert.is_quiet or any(alert.rule == rule.id for rule in TURN_RULES):
            self.forget([alert.id])  # It may have come first while it was pending.
            return alert
        subject = subject or subject_of(alert)
        turn = [0, *self.turns][bisect_right(self.turns, alert.line)]
        target = make_id(alert.session_id, alert.rule, str(turn) if alert.interrupts else subject)
        alert, first = alert._replace(target=target), self.firsts.get(target)
        if not alert.interrupts:  # If it was refused or approved, the rule has yet to interrupt for an act.
            self.forget([alert.id])
        gravity = [Reason(alert.reason).gravity, alert.critical, _harm_of(alert)]
        if first and first.line > alert.line:  # The result of an earlier call has come late.
            return self._following(alert, subject, first) if alert.id in first.subjects.values() else alert
        if (
            first
            and first.id != alert.id
            and all(now <= then for now, then in zip(gravity, first.gravity, strict=True))
        ):
            return self._following(alert, subject, first)
        subjects = first.subjects if first else {}
        remember(
            self.firsts, target, _First(alert.id, alert.line, gravity, subjects | {subject: alert.id}), _TARGETS_KEPT
        )
        return alert

    @staticmethod
    def _following(alert: Alert, subject: str, first: _First) -> Alert:
        remember(first.subjects, subject, earlier := first.subjects.get(subject, alert.id), _TARGETS_KEPT)
        return alert.judged(Reason.SAME_TURN, first.id) if earlier == alert.id else alert.judged(Reason.REPEAT, earlier)


def _harm_of(alert: Alert) -> int:
    """An act that runs is worse than one that may not have, and a wipe that works is worse than one that failed."""
    if not alert.ran or alert.was_abandoned:
        return 0
    return 1 + (alert.rule == "destructive_command" and alert.outcome != Outcome.FAILED)


def subject_of(alert: Alert) -> str:
    if alert.rule == "network_command" and (hosts := _HOST.findall(alert.evidence)):
        return make_id(*hosts)
    return make_id(alert.path) if alert.path else make_id(alert.evidence, (alert.command or "") * alert.interrupts)
