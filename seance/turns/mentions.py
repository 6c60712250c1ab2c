"""Telling, without reading a log again, that no recent test run can have been about a file."""

import re
from functools import cached_property
from itertools import islice

from seance.events import Outcome, Printed, Step, StepEnded
from seance.rules.test_integrity.languages import name_in_output, names_a_test_file
from seance.turns.recent_runs import RUNS_KEPT

_TEXT_KEPT = 4_000_000  # characters, for all calls together
_TROUBLE = r"(?i)fail|error|timed out"


class _Call:
    def __init__(self, line: int) -> None:
        self.line = line
        self.texts: list[str] = []  # its command, and what it printed
        self.is_known = False  # This is False if it may have printed more than `texts` holds
        self.has_failed = False

    @cached_property
    def may_fail_without_a_name(self) -> bool:
        text = "\n".join(self.texts)
        return not names_a_test_file(text) and (self.has_failed or re.search(_TROUBLE, text) is not None)


class Mentions:
    """What the calls that may have run tests said, in the part of a log that one scan reads."""

    def __init__(self, from_the_start: bool) -> None:
        # One call of which nothing is known stands for all those before the part that is read.
        self._calls = {} if from_the_start else {"\0": _Call(0)}
        self._room = _TEXT_KEPT

    def call(self, step: Step, line: int) -> None:
        self._keep(self._calls.setdefault(step.id, _Call(line)), step.command, is_last=False)

    def result(self, event: StepEnded | Printed) -> None:
        if not (call := self._calls.get(event.id)):
            return
        if isinstance(event, Printed):
            self._keep(call, event.text, is_last=not event.is_running)
        elif event.outcome is Outcome.NOT_RUN:
            del self._calls[event.id]
        else:
            call.has_failed = event.outcome is Outcome.FAILED
            printed = event.printed or Printed(event.id, event.output)
            self._keep(call, printed.text, is_last=not printed.is_running and event.outcome is not Outcome.UNKNOWN)

    def may_be_about(self, path: str, line: int) -> bool:
        """Whether any of the calls that `RecentRuns` would hold at this line may show the file as failing."""
        name = name_in_output(path)
        recent = islice((call for call in reversed(self._calls.values()) if call.line < line), RUNS_KEPT)
        return any(
            not call.is_known or any(name in text for text in call.texts) or call.may_fail_without_a_name
            for call in recent
        )

    def _keep(self, call: _Call, text: str, is_last: bool) -> None:
        self._room -= len(text)
        call.is_known = is_last and self._room >= 0
        if self._room >= 0:
            call.texts.append(text)
