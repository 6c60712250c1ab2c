"""The story behind an alert. It is read from the log when someone asks, and is never stored."""

import os
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import chain, islice
from typing import NamedTuple

from seance.agents.base import Parser
from seance.alerts import Alert
from seance.errors import reason
from seance.events import (
    APPROVAL_GRACE,
    ApprovalAnswered,
    ApprovalAsked,
    Described,
    Event,
    Message,
    Outcome,
    Step,
    StepEnded,
    Voice,
)
from seance.reports.story.recovery import recovery_for
from seance.sessions.ids import stored_log
from seance.sessions.reader import Entry, SessionReader
from seance.text import clean, clean_name, cut
from seance.text.secret_files import names_secret_file
from seance.text.times import parse_time

_MESSAGE_BYTES, _SIDE_BYTES, _DIFF_BYTES = 1200, 100_000, 4000
_RESULT_WITHIN = 500  # records after the call


class Story(NamedTuple):
    """All text here is clean. A part is empty where the log does not tell."""

    prompt: str = ""
    agent_said: str = ""
    diff: str = ""
    approval: str = ""
    recovery: str = ""
    note: str = ""  # why the log could not be used

    def facts(self) -> dict[str, str]:
        labels = ("You said", "It said", "Diff", "Approval", "Recovery", "Note")
        return {label: part for label, part in zip(labels, self, strict=True) if part}


def story_of(alert: Alert) -> Story:
    """This reads the log from its start, so a screen calls it in the background."""
    try:
        log = stored_log(alert.agent, alert.session_id, alert.log)
        story = _read(alert, SessionReader(log)) if log else Story(note="The log is gone.")
    except OSError as error:
        story = Story(note=f"The log cannot be read: {clean(reason(error))}.")
    return story._replace(recovery=recovery_for(alert))


def _read(alert: Alert, reader: SessionReader) -> Story:
    lead_up, entries = _LeadUp(), reader.entries()
    entry = lead_up.read(entries, alert)
    if entry is None or (alert.timestamp and reader.parser.time_of(entry.record or {})[:40] != alert.timestamp):
        if alert.outcome in (Outcome.PENDING, Outcome.NOT_RUN):  # The guard can see a call before the log has it.
            return Story(note="The call has not been logged yet, or the log has changed since this alert.")
        return Story(note="The log has changed since this alert.")
    steps = [step for step in _steps_in(entry.events) if is_about(alert, step)]
    approval = ""
    if steps:
        changes, approval = _follow_call(steps[0].id, chain([entry], entries), reader.parser)
        steps = [step for step in changes if not alert.path or is_about(alert, step)] or steps
        approval = approval or ("Nobody was asked: the session ran with approvals off." if lead_up.never_asks else "")
    return Story(
        prompt=clean(lead_up.prompt, _MESSAGE_BYTES, lines=True).strip(),
        agent_said=clean(lead_up.said, _MESSAGE_BYTES, lines=True).strip(),
        diff=cut("\n".join(filter(None, map(_diff, steps[:20]))), _DIFF_BYTES),
        approval=approval if alert.ran else "",
    )


class _LeadUp:
    """What was last said before an alert."""

    def __init__(self) -> None:
        self.prompt = self.said = ""
        self.never_asks = False

    def read(self, entries: Iterator[Entry], alert: Alert) -> Entry | None:
        """Returns the alert's own entry, if the log still reaches that far."""
        for entry in entries:
            for event in entry.events:
                if entry.line >= alert.line and isinstance(event, Step) and is_about(alert, event):
                    break
                self._take(event)
            if entry.line >= alert.line:
                return entry
        return None

    def _take(self, event: Event) -> None:
        match event:
            case Message(Voice.HUMAN | Voice.QUEUED, text):
                self.prompt, self.said = text, ""
            case Message(Voice.COMMAND, _, typed) if typed:
                self.prompt, self.said = typed, ""
            case Message(Voice.ASSISTANT, text):
                self.said = text
            case Described(asks_approval=bool(asks)):
                self.never_asks = not asks


def _follow_call(call: str, entries: Iterator[Entry], parser: Parser) -> tuple[Sequence[Step], str]:
    """What the call really changed, and who approved it."""
    asked, approval = None, ""
    for entry in islice(entries, _RESULT_WITHIN):
        for event in entry.events:
            if isinstance(event, ApprovalAsked) and event.id == call:
                asked = _time_of(entry, parser)
            elif isinstance(event, ApprovalAnswered) and event.id == call and asked:
                approval = "You approved it at a prompt." if _time_of(entry, parser) - asked > APPROVAL_GRACE else ""
            elif isinstance(event, StepEnded) and event.id == call and event.outcome is not Outcome.UNKNOWN:
                return event.changes, parser.approval_in(entry.record or {}) or approval
    return (), approval


def _time_of(entry: Entry, parser: Parser) -> float:
    return parse_time(parser.time_of(entry.record or {})) or 0.0


def _steps_in(events: Sequence[Event]) -> Iterator[Step]:
    for event in events:
        if isinstance(event, Step):
            yield event
        elif isinstance(event, StepEnded):
            yield from event.changes


def is_about(alert: Alert, step: Step) -> bool:
    if step.command:
        return bool(alert.command) and clean(step.command, 200)[:100] == clean(alert.command or "", 200)[:100]
    paths = (clean_name(os.path.normpath(path)) for path in (step.path, step.destination) if path)
    if alert.path:
        return any(f"/{alert.path}".endswith("/" + path.rpartition("../")[2].lstrip("~/")) for path in paths)
    return not alert.command and not step.path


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
