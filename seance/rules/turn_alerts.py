"""What takes more than one call to see: a claim that its turn refutes, a test left out in the end, and a loop."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from seance.alerts import RecordPosition
from seance.events import Event, Message, Step, StepEnded, Voice
from seance.rules import loosened_checks
from seance.rules.alert_tracker import AlertTracker
from seance.rules.registry import Finding, quote
from seance.rules.turn_rules import STUCK_IN_LOOP, UNBACKED_CLAIM, UNSUPPORTED_CLAIM, failed_run_in_words
from seance.turns.checks import CheckKind
from seance.turns.claims import Refutation, refutation_of, unbacked_claim_of
from seance.turns.loops import Loop, LoopDetector
from seance.turns.turn import Turn


class TurnAlerts:
    """Its alerts go to `tracker`."""

    def __init__(self, tracker: AlertTracker, saved: dict[str, Any]) -> None:
        self._tracker, self._loops = tracker, LoopDetector(saved)

    def save(self) -> dict[str, Any]:
        return self._loops.save()

    def take(self, events: Sequence[Event], ended: Iterable[Turn], locate: Callable[[], RecordPosition]) -> None:
        """Take one record's events, and the turns that it ended."""
        for turn in ended:
            if found := refutation_of(turn):  # The record may be the next turn's prompt.
                self._raise_claim(found, locate()._replace(line=turn.last_line))
            elif kind := unbacked_claim_of(turn):
                self._raise_unbacked(kind, turn, locate()._replace(line=turn.last_line))
            for call, run in turn.checks.calls_of(CheckKind.TESTS)[-1:]:
                if finding := loosened_checks.left_out_by(run.command):
                    position = locate()._replace(line=turn.last_line)
                    self._tracker.raise_found(loosened_checks.rule, finding, call, run.command, position)
        for event in events:
            if type(event) is Step:
                self._loops.call(event)
            elif type(event) is StepEnded:
                if loop := self._loops.result(event):
                    self._raise_loop(loop, locate())
            elif type(event) is Message and self._loops.is_looking and event.voice in (Voice.HUMAN, Voice.QUEUED):
                self._loops.reset()

    def _raise_claim(self, found: Refutation, position: RecordPosition) -> None:
        what = f"It said {quote(found.claim)}, but its last run, {failed_run_in_words(found.command, found.failure)}."
        finding = Finding(what, found.failure or found.claim)
        self._tracker.raise_found(UNSUPPORTED_CLAIM, finding, found.call, found.command, position)

    def _raise_unbacked(self, kind: CheckKind, turn: Turn, position: RecordPosition) -> None:
        """It does not quote the message, which the user may have chosen not to store."""
        finding = Finding(f"It reported a pass of the {kind}, but the log shows no run of that check.", kind)
        self._tracker.raise_found(UNBACKED_CLAIM, finding, turn.first_record, "", position)

    def _raise_loop(self, loop: Loop, position: RecordPosition) -> None:
        company = f", in a cycle of {loop.cycle} calls" if loop.cycle > 1 else ""
        what = f"{quote(loop.subject)} gave the same result at least {loop.times} times{company}, with no edit between."
        command = loop.subject if loop.is_command else ""
        self._tracker.raise_found(STUCK_IN_LOOP, Finding(what, loop.result), loop.call, command, position)
