"""What one call changed. No file's content is stored, so this reads the log, from about that call on."""

import os
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import dropwhile, islice

from seance.agents.base import Log
from seance.events import Event, Outcome, Step, StepEnded
from seance.indexer.step_rows import call_checksum
from seance.sessions.reader import SessionReader, read_head
from seance.store.rows import StepRow
from seance.text import clean, clean_name, cut
from seance.text.secret_files import names_secret_file

_SIDE_BYTES, _DIFF_BYTES, _MOST_FILES = 100_000, 4000, 20
_RESULT_WITHIN = 500  # records after the call


def diff_of(log: Log, call: StepRow, path: str) -> str | None:
    """With a path, only that file is shown. The result is None if the log lacks the call. May raise OSError."""
    asked: list[Step] = []
    made: Sequence[Step] = ()
    for line, event in _events_from(log, call.line):
        if type(event) is Step and line == call.line and call_checksum(event.id) == call.call:
            asked.append(event)
        elif type(event) is StepEnded and asked and event.id == asked[0].id and event.outcome is not Outcome.UNKNOWN:
            made = event.changes
            break
    steps = _of_file(made, path) or _of_file(asked, path)
    return cut("\n".join(filter(None, map(_diff, steps[:_MOST_FILES]))), _DIFF_BYTES) if asked else None


def _events_from(log: Log, line: int) -> Iterator[tuple[int, Event]]:
    reader = SessionReader(log)
    reader.source.pass_over(line - 1)
    if reader.position.line:
        reader.parser = read_head(log).parser
    for entry in islice(dropwhile(lambda entry: entry.line < line, reader.entries()), _RESULT_WITHIN):
        yield from ((entry.line, event) for event in entry.events)


def _of_file(steps: Sequence[Step], path: str) -> list[Step]:
    """A step may name its file from another folder than the alert does."""

    def is_the_file(name: str) -> bool:
        return f"/{path}".endswith("/" + clean_name(os.path.normpath(name)).rpartition("../")[2].lstrip("~/"))

    return [step for step in steps if not path or any(map(is_the_file, filter(None, (step.path, step.destination))))]


def _diff(step: Step) -> str:
    if not step.path or not (step.old or step.new):
        return ""
    name = clean_name(step.path)
    if names_secret_file(step.path):
        return f"{name} holds secrets, so its lines are not shown."
    # Each side is cleaned whole, since a key of many lines would not be recognised with a sign before each.
    old, new = (clean(side, _SIDE_BYTES, lines=True).splitlines() for side in (step.old or "", step.new))
    # A log holds only pieces of a file, so the line numbers in a hunk's header would be false.
    lines = ["..." if line.startswith("@@") else line for line in islice(unified_diff(old, new, lineterm=""), 3, None)]
    return "\n".join([name, *lines]) if lines else ""
