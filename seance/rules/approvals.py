"""Requests for approval, for the clients that log them apart from a call's result."""

import msgspec

from seance.alerts import RecordPosition
from seance.bounded import remember
from seance.events import APPROVAL_GRACE


class Approvals(msgspec.Struct):
    unanswered: dict[str, float] = {}  # call -> when it was asked for
    by_user: dict[str, bool] = {}

    def ask(self, call: str, position: RecordPosition) -> None:
        remember(self.unanswered, call, position.time)

    def answer(self, call: str, position: RecordPosition) -> None:
        """Only the time that it took tells a person's answer from a rule's."""
        asked = self.unanswered.pop(call, None)
        if asked is not None and position.timestamp and position.time - asked > APPROVAL_GRACE:
            remember(self.by_user, call, True)

    def take_verdict(self, call: str) -> bool:
        """Forget a call that has ended, and return whether the user answered its request."""
        self.unanswered.pop(call, None)
        return self.by_user.pop(call, False)

    def take_unanswered(self) -> list[str]:
        calls, self.unanswered = list(self.unanswered), {}
        return calls
