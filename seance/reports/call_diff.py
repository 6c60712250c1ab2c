"""What one call changed. No file's content is stored, so this reads the log, from about that call on."""

import os
from collections.abc import Sequence
from difflib import unified_diff
from itertools import dropwhile, islice
from typing import NamedTuple

from seance.agents.base import Log
from seance.alerts import Alert
from seance.events import Event, Outcome, Step, StepEnded
from seance.sessions.reader import SessionReader, read_head
from seance.text import clean, clean_name, cut
from seance.text.secret_files import names_secret_file

SECRET_FILE = "holds secrets, so its lines are not shown."
_SIDE_BYTES, _DIFF_BYTES, _MOST_FILES = 100_000, 4000, 20
_RESULT_WITHIN = 500  # records after the call


class CallPlace(NamedTuple):
    """Some parsers make up a call's id from all that came before it, so it is found by its place instead."""

    line: int
    later_steps: int  # on the same line


class LoggedCall(NamedTuple):
    """Its text is not clean."""

    steps: list[Step]
    result: StepEnded | None
    earlier: list[Event]  # from as far back as was asked for

    @property
    def made(self) -> tuple[Step, ...]:
        return self.result.changes if self.result else ()


def read_call(alert: Alert, log: Log, place: CallPlace, lines_before: int = 0) -> LoggedCall | None:
    """The result is None if the log no longer holds the call. May raise OSError."""
    reader, first = SessionReader(log), max(place.line - lines_before, 1)
    reader.source.pass_over(first - 1)
    if reader.position.line:
        reader.parser = read_head(log).parser
    from_first = dropwhile(lambda entry: entry.line < first, reader.entries())
    entries = list(islice(from_first, place.line - first + _RESULT_WITHIN))
    stamps = {reader.parser.time_of(entry.record or {})[:40] for entry in entries if entry.line == alert.line}
    steps = [event for entry in entries if entry.line == place.line for event in entry.events if type(event) is Step]
    if len(steps) <= place.later_steps or (alert.timestamp and stamps and alert.timestamp not in stamps):
        return None
    call = steps[-1 - place.later_steps].id
    later = (event for entry in entries if entry.line >= place.line for event in entry.events)
    results = (event for event in later if type(event) is StepEnded and event.id == call)
    return LoggedCall(
        [step for step in steps if step.id == call],
        next((result for result in results if result.outcome is not Outcome.UNKNOWN), None),
        [event for entry in entries if entry.line < place.line for event in entry.events],
    )


def diff_of(alert: Alert, call: LoggedCall) -> str:
    shown = _of_file(call.made, alert.path) or _of_file(call.steps, alert.path)
    return cut("\n".join(filter(None, map(diff_of_step, shown[:_MOST_FILES]))), _DIFF_BYTES)


def _of_file(steps: Sequence[Step], path: str | None) -> list[Step]:
    """A step may name its file from another folder than the alert does."""

    def is_the_file(name: str) -> bool:
        return f"/{path}".endswith("/" + clean_name(os.path.normpath(name)).rpartition("../")[2].lstrip("~/"))

    return [step for step in steps if not path or any(map(is_the_file, filter(None, (step.path, step.destination))))]


def diff_of_step(step: Step) -> str:
    """It is clean, and empty for a step that shows no lines."""
    if not step.path or not (step.old or step.new):
        return ""
    name = clean_name(step.path)
    if names_secret_file(step.path):
        return f"{name} {SECRET_FILE}"
    # Each side is cleaned whole, since a key of many lines would not be recognised with a sign before each.
    old, new = (clean(side, _SIDE_BYTES, lines=True).splitlines() for side in (step.old or "", step.new))
    # A log holds only pieces of a file, so the line numbers in a hunk's header would be false.
    lines = ["..." if line.startswith("@@") else line for line in islice(unified_diff(old, new, lineterm=""), 3, None)]
    return "\n".join([name, *lines]) if lines else ""
