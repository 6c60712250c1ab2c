"""Handing a session's events to the rules."""

from collections import Counter
from itertools import groupby

from seance.agents import get_client
from seance.agents.base import Log, Parser
from seance.events import Step, StepEnded, Unread
from seance.rules.judge import Context, Judge
from seance.sessions.reader import Entry
from seance.text import clean
from seance.times import parse_time


class Examiner:
    """`modified` stands in for the time of a record that has none."""

    def __init__(self, log: Log, judge: Judge, log_name: str, modified: float) -> None:
        self.steps = 0
        self.not_understood: Counter[str] = Counter()
        self._judge, self._log_name, self._modified = judge, log_name, modified
        self._ids_span_sessions = get_client(log.client).ids_span_sessions

    def examine(self, entry: Entry, parser: Parser) -> bool:
        """Whether the judge was given anything."""
        judge, judged = self._judge, False
        steps: list[Step] = []
        for event in entry.events:
            if type(event) is Step:
                self.steps += 1
                if judge.needs(event):
                    steps.append(event)
            elif type(event) is StepEnded:
                if steps:
                    self._judge_calls(steps, self._context(entry, parser))
                    steps, judged = [], True
                if judge.cares_about(event):
                    judge.settle(event, self._context(entry, parser))
                    judged = True
            elif type(event) is Unread:
                self.not_understood[clean(event.what)] += 1
        if steps:
            self._judge_calls(steps, self._context(entry, parser))
        return judged or bool(steps)

    def _judge_calls(self, steps: list[Step], context: Context) -> None:
        """A call's file steps are judged together, so that a check moved between files is seen."""
        for _, call in groupby(steps, key=lambda step: (step.id, step.command)):
            try:
                self._judge.judge(list(call), context)
            except Exception as error:  # noqa: BLE001 - one odd call must not cost the rest of the log
                self.not_understood[f"a call that the rules failed on ({type(error).__name__})"] += 1

    def _context(self, entry: Entry, parser: Parser) -> Context:
        stamp = parser.time_of(entry.record or {})
        time = parse_time(stamp) if stamp.isascii() and stamp.isprintable() else None
        return Context(
            agent=parser.client,
            session_id=parser.session_id,
            project=parser.project,
            id_scope=parser.project if self._ids_span_sessions else parser.session_id,
            log=self._log_name,
            line=entry.line,
            timestamp=None if time is None else stamp[:40],
            time=time or self._modified,
        )
