"""The two rules that need a turn, run beside the others without making the scan read every line."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from seance.agents.base import Log
from seance.alerts import RecordPosition
from seance.events import Event, Message, Printed, Step, StepEnded, TurnEnded, TurnStarted, Voice
from seance.rules.alert_tracker import AlertTracker
from seance.rules.registry import Finding, quote
from seance.rules.turn_rules import STUCK_IN_LOOP, UNSUPPORTED_CLAIM, failed_run_in_words
from seance.sessions.reader import Wants
from seance.turns.claims import refutation_of
from seance.turns.hints import may_test
from seance.turns.loops import Loop, LoopDetector
from seance.turns.mentions import Mentions
from seance.turns.suspicion import Suspicion

if TYPE_CHECKING:
    from seance.sessions.history import History

_EVERYTHING, _OUTCOMES, _STEPS = Wants.EVERYTHING, Wants.OUTCOMES, Wants.STEPS  # An enum's members are slow to get.


class TurnAlerts:
    """Its alerts go to `tracker`. With `plain`, it looks back at the end of every turn."""

    def __init__(self, log: Log, tracker: AlertTracker, saved: dict[str, Any], plain: bool) -> None:
        self._log, self._tracker, self._plain = log, tracker, plain
        self._suspicion, self._loops = Suspicion(saved.get("claims", {})), LoopDetector(saved.get("loops", {}))
        self._mentions = Mentions(from_the_start=not saved)
        self._history: History | None = None

    @property
    def wants(self) -> Wants:
        if self._plain or self._suspicion.has_failed or self._loops.is_looking or self._tracker.has_pending_alerts:
            return _EVERYTHING
        return _OUTCOMES if self._suspicion.awaited or self._tracker.awaits_outcomes else _STEPS

    def may_have_tested(self, path: str, line: int) -> bool:
        """False only if no test run shortly before this line can have been about the file."""
        return self._plain or (self._suspicion.has_results and self._mentions.may_be_about(path, line))

    def save(self) -> dict[str, Any]:
        return {"claims": self._suspicion.save(), "loops": self._loops.save()}

    def take(self, events: Sequence[Event], line: int, locate: Callable[[], RecordPosition]) -> None:
        for event in events:
            if type(event) is Step:
                if may_run_tests := bool(event.command) and may_test(event.command):
                    self._mentions.call(event, line)
                self._suspicion.call(event, may_run_tests)
                self._loops.call(event)
            elif type(event) is StepEnded:
                self._mentions.result(event)
                self._suspicion.result(event)
                if loop := self._loops.result(event):
                    self._raise_loop(loop, locate())
            elif type(event) is Printed:
                self._mentions.result(event)
                self._suspicion.result(event)
            elif type(event) in (Message, TurnStarted, TurnEnded):
                if self._loops.is_looking and type(event) is Message and event.voice in (Voice.HUMAN, Voice.QUEUED):
                    self._loops.reset()
                if self._suspicion.closes_on_a_claim(event) or (self._plain and type(event) is TurnEnded):
                    self._check_claim(locate())

    def _check_claim(self, position: RecordPosition) -> None:
        from seance.sessions.history import History  # It is slow to load, and most scans meet no doubtful claim.

        self._history = self._history or History(self._log)
        self._history.turn_at(position.line)
        if (turn := self._history.last_ended) and (found := refutation_of(turn)):
            run = failed_run_in_words(found.command, found.failure)
            what = f"It said {quote(found.claim)}, but its last run, {run}."
            finding = Finding(what, found.failure or found.claim)
            self._tracker.raise_found(UNSUPPORTED_CLAIM, finding, found.call, found.command, position)

    def _raise_loop(self, loop: Loop, position: RecordPosition) -> None:
        company = f", in a cycle of {loop.cycle} calls" if loop.cycle > 1 else ""
        what = f"{quote(loop.subject)} gave the same result at least {loop.times} times{company}, with no edit between."
        command = loop.subject if loop.is_command else ""
        self._tracker.raise_found(STUCK_IN_LOOP, Finding(what, loop.result), loop.call, command, position)
