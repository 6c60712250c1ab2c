"""When a followed turn's calls could have written. A snapshot is checked against these, and so is a file's time."""

import re
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from seance.events import FILE_TOOLS, READ_FILE, Event, Outcome, Printed, Step, StepEnded
from seance.turns.hints import only_reads
from seance.turns.tools import Tool, sort_tool

SLACK = 0.25  # A client dates a record up to this long before or after what it tells of.
_QUICKEST_REPLY = 1.0  # No model answers a prompt with a call sooner.
_SPANS_KEPT, _LONGEST_COMMAND_KEPT = 2000, 500
_DETACHES = re.compile(r"[^&>|]&(?:[\s)]|$)")


class Span(NamedTuple):
    began: float
    ended: float = inf
    is_open_ended: bool = True  # It could write any file, and not only those that it names.
    command: str = ""  # empty for a long one, and for a call with several steps


class Spans:
    """Another thread may read it while the turn goes on."""

    def __init__(self, started: float, logs_calls_late: bool) -> None:
        self.started = self.last_logged = started
        self.logs_calls_late = logs_calls_late
        self.read_at: dict[int, float] = {}  # when each of its lines was read, in a log that has no times
        self._spans: list[Span] = []
        self._open: dict[str, int] = {}  # by call, its place in `_spans`

    @property
    def all(self) -> list[Span]:
        return self._spans.copy()

    @property
    def first_write(self) -> float:
        """No call wrote before this."""
        first = min((span.began for span in self.all), default=inf)
        return min(first, self.started + _QUICKEST_REPLY) if self.logs_calls_late else first

    def take(self, event: Event, logged: float, read: float) -> None:
        ended = max(logged, read) if self.logs_calls_late else logged
        if type(event) is Step and not event.is_stray and _may_write(event):
            self._begin(event, logged, ended)
        elif type(event) in (StepEnded, Printed):
            self._hear(event, logged, ended)

    def hold_until(self, moment: float) -> None:
        """The agent still waited for approval then. With several calls open, any of them may have been running."""
        for place in self._open.values() if len(self._open) == 1 else ():
            self._spans[place] = self._spans[place]._replace(began=max(self._spans[place].began, moment))

    def _begin(self, step: Step, logged: float, ended: float) -> None:
        command = step.command if len(step.command) <= _LONGEST_COMMAND_KEPT else ""
        span = Span(logged, inf, step.tool not in FILE_TOOLS, command)
        if step.outcome in (Outcome.DONE, Outcome.FAILED):  # It ran at some time since the last call.
            span = span._replace(began=min(self.last_logged, logged), ended=ended)
        self.last_logged = logged
        if step.id in self._open:  # A call can have several steps.
            first = self._spans[place := self._open[step.id]]
            self._spans[place] = first._replace(is_open_ended=first.is_open_ended or span.is_open_ended, command="")
        elif len(self._spans) < _SPANS_KEPT:  # The last that there is room for stands for all the rest.
            is_last = len(self._spans) + 1 == _SPANS_KEPT
            if span.ended == inf and not (is_last or _DETACHES.search(step.command)):
                self._open[step.id] = len(self._spans)
            self._spans.append(Span(span.began) if is_last else span)

    def _hear(self, result: Event, logged: float, ended: float) -> None:
        assert isinstance(result, StepEnded | Printed)
        printed, outcome = (result.printed, result.outcome) if isinstance(result, StepEnded) else (result, None)
        if result.id in self._open and not (printed.is_running if printed else outcome is Outcome.UNKNOWN):
            span = self._spans[place := self._open.pop(result.id)]
            self._spans[place] = Span(inf) if outcome is Outcome.NOT_RUN else span._replace(ended=ended)
            self.last_logged = logged

    def open_ended(self) -> list[Span]:
        """Those of the calls that could write any file. One that was logged late may have run since the turn began."""
        spans = [span for span in self.all if span.is_open_ended and span.began < inf]
        return [span._replace(began=self.started) for span in spans] if self.logs_calls_late else spans


def covers(spans: Iterable[Span], earliest: float, latest: float) -> bool:
    """Whether any of them reaches into that time."""
    return any(span.began <= latest and earliest <= span.ended for span in spans)


def _may_write(step: Step) -> bool:
    if step.outcome is Outcome.NOT_RUN or step.tool == READ_FILE:
        return False
    if step.command:
        return not only_reads(step.command)
    return step.tool in FILE_TOOLS or sort_tool(step.name or step.tool) in (Tool.DELEGATES, Tool.UNKNOWN)
