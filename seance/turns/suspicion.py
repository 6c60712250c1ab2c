"""Deciding cheaply when a turn is worth reading again in full, to see whether its last message was true."""

from typing import Any

from seance.events import Event, Message, Outcome, Printed, Step, StepEnded, TurnEnded, Voice
from seance.turns.claims import claim_in
from seance.turns.hints import plainly_may_show_tests
from seance.turns.runners import summaries_in

_ENDING = 4000  # Only this much of an output's end is searched for a summary.
# Every failing summary holds one of these, which are far quicker to look for than the summaries are.
_SIGNS = (" fail", "FAIL", " error", "Failures: ", " timed out", " cancelled ", " could not compile", "(fail) ")
_PATIENCE = 40  # After this many other calls, a result is no longer waited for.


class Suspicion:
    """It needs only steps until one may run tests, then that one's result, and everything while that is a failure."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self.awaited: dict[str, int] = saved.get("awaited", {})  # call -> how many more calls it is waited for
        self.has_failed: bool = saved.get("has_failed", False)
        self.has_results: bool = saved.get("has_results", False)  # of any call that may have run tests
        self._has_claim: bool = saved.get("has_claim", False)

    def save(self) -> dict[str, Any]:
        return {name.removeprefix("_"): value for name, value in vars(self).items() if value}

    def call(self, step: Step, may_run_tests: bool) -> None:
        """This is on the scan's hot path."""
        if self.awaited:
            self.awaited = {call: left - 1 for call, left in self.awaited.items() if left}
        if may_run_tests or step.repeats:
            self.awaited[step.id] = _PATIENCE
        if self.has_failed:
            self.has_failed, self._has_claim = not plainly_may_show_tests(step.command), False

    def result(self, event: StepEnded | Printed) -> None:
        if event.id not in self.awaited:
            return
        self.has_results = True
        printed = event if isinstance(event, Printed) else event.printed or Printed(event.id, event.output)
        if not printed.is_running and not (isinstance(event, StepEnded) and event.outcome is Outcome.UNKNOWN):
            del self.awaited[event.id]
        self.has_failed = self.has_failed or bool(printed.exit_code) or _shows_failure(printed.text[-_ENDING:])

    def closes_on_a_claim(self, event: Event) -> bool:
        """Whether this event ends a turn in which a claim followed a failure. A new prompt ends one too."""
        if not self.has_failed:
            return False
        if isinstance(event, Message) and event.voice is Voice.ASSISTANT:
            self._has_claim = bool(claim_in(event.text))
        elif isinstance(event, TurnEnded) or (isinstance(event, Message) and event.voice is Voice.HUMAN):
            has_claim = self._has_claim or (isinstance(event, TurnEnded) and bool(claim_in(event.message)))
            may_go_on = isinstance(event, TurnEnded) and event.grace > 0
            self.has_failed, self._has_claim = may_go_on, False
            return has_claim
        return False


def _shows_failure(output: str) -> bool:
    has_sign = any(map(output.replace(" 0 fail", "").__contains__, _SIGNS))
    return has_sign and any(summary.has_failed for summary in summaries_in(output))
