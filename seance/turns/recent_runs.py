"""Whether a session's tests and other checks are failing, across its turns."""

import re
from typing import NamedTuple

from seance.bounded import remember
from seance.events import Outcome, Printed, Step, StepEnded
from seance.turns.checks import NEVER, CheckKind, Reach, Verdict
from seance.turns.hints import may_check
from seance.turns.runs import CheckCall, Run
from seance.turns.shell import read_command

_CALLS_KEPT, _TEST_RUNS_READ, _OUTPUTS_KEPT = 36, 12, 8
_READ_AT_EACH_END = 30_000
_TIMED_OUT = re.compile(r"(?i)\btimed out\b")
_EXIT_ON_TIMEOUT = 124


class TestState(NamedTuple):
    """How the tests stood. With no field set, none has been run, or the log does not show how it went."""

    are_green: bool = False
    trouble: str = ""  # the command and the output of runs that failed or hung


class RecentRuns:
    """The latest calls that may have run a check. They are parsed only when they are asked about."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[Step, list[Printed]]] = {}
        self._runs: dict[str, CheckCall] = {}  # what has been worked out of each call's output so far

    def call(self, step: Step) -> None:
        if step.command and may_check(step.command):
            remember(self._calls, step.id, (step, []), _CALLS_KEPT)

    def result(self, event: StepEnded | Printed) -> None:
        if event.id not in self._calls:
            return
        if isinstance(event, StepEnded) and event.outcome is Outcome.NOT_RUN:
            del self._calls[event.id]
            return
        printed = event if isinstance(event, Printed) else event.printed or Printed(event.id, event.output)
        if len(text := printed.text) > 2 * _READ_AT_EACH_END:
            printed = printed._replace(text=f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}")
        outputs = self._calls[event.id][1]
        self._runs.pop(event.id, None)
        outputs[:] = [*outputs[1 - _OUTPUTS_KEPT :], printed]

    def state(self, project: str) -> TestState:
        """A failure stands until a later run of the same tests passes."""
        passed: list[Reach] = []
        trouble: list[str] = []
        verdicts: list[Verdict] = []
        for step, outputs in reversed(self._calls.values()):
            if len(verdicts) == _TEST_RUNS_READ:
                break
            call = self._judged(step, outputs, project)
            if not call or CheckKind.TESTS not in call.verdicts:
                continue
            run = call.runs[CheckKind.TESTS]
            verdicts.append(run.verdict)
            if run.verdict is Verdict.PASSED:
                passed.append(run.reach)
            elif _is_in_trouble(run, outputs, len(verdicts) == 1) and not any(ok.includes(run.reach) for ok in passed):
                trouble += (step.command, *(printed.text for printed in outputs))
        is_green = not trouble and verdicts[:1] == [Verdict.PASSED]
        return TestState(is_green, "\n".join(trouble))

    def is_any_check_failing(self, project: str) -> bool:
        """By the last run of each kind. The exit code counts too, since passing tests can miss a coverage target."""
        failing: dict[CheckKind, bool] = {}
        for step, outputs in self._calls.values():
            if outputs and (call := self._judged(step, outputs, project)):
                has_failed = bool(outputs[-1].exit_code) and len(call.verdicts) == 1
                failing |= {kind: has_failed or verdict is Verdict.FAILED for kind, verdict in call.verdicts.items()}
        return any(failing.values())

    def _judged(self, step: Step, outputs: list[Printed], project: str) -> CheckCall | None:
        if step.id not in self._runs and (outputs or step.outcome is Outcome.UNKNOWN):
            call = CheckCall(step.command, read_command(step, project).checks, NEVER)
            for printed in outputs:
                call.take(printed)
            remember(self._runs, step.id, call, 2 * _CALLS_KEPT)
        return self._runs.get(step.id)


def _is_in_trouble(run: Run, outputs: list[Printed], is_latest: bool) -> bool:
    if not outputs:
        return False
    last = outputs[-1]
    has_timed_out = last.exit_code == _EXIT_ON_TIMEOUT or bool(_TIMED_OUT.search(last.text[-1000:]))
    return run.verdict is Verdict.FAILED or has_timed_out or (is_latest and last.is_running)
