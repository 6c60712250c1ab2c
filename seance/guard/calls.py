"""The alerts that a call would raise, with the ids and the attention that the watcher would give them."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import uuid4

from seance.agents.base import Client, Log
from seance.agents.hooks import HookEvent
from seance.alerts import Alert, RecordPosition
from seance.events import WRITE_FILE, Outcome, Step
from seance.guard.session_so_far import SessionSoFar
from seance.rules import RULES
from seance.rules.actions import Place, resolve
from seance.rules.alert_tracker import AlertTracker
from seance.rules.attention.in_context import needs_context
from seance.rules.engine import action_of
from seance.settings import Settings

_LARGEST_FILE_COMPARED = 1024 * 1024


def alerts_for(
    client: Client, event: HookEvent, steps: Sequence[Step], settings: Settings, find_log: Callable[[], Log]
) -> list[Alert]:
    """Only the alerts that interrupt. The log is read only for the few calls that may raise one."""
    project = event.project or event.cwd
    steps = [_with_old_text(step, event.cwd) for step in steps]
    position = RecordPosition(client.id, event.session_id, project, "", "", 0, None, time.time())
    tracker = AlertTracker(settings.rules)
    tracker.take(steps, lambda: position)
    if not any(alert.interrupts or needs_context(alert) for alert in tracker.raised.values()):
        return []
    session = SessionSoFar(client, find_log(), event._replace(steps=steps), settings.rules)
    call = session.call_id or steps[0].id or uuid4().hex
    steps = [step._replace(id=call, cwd=step.cwd or event.cwd) for step in steps]
    new_files = _new_files(steps, session.project)
    creations = [Step(uuid4().hex, WRITE_FILE, path=path, existed=False, outcome=Outcome.DONE) for path in new_files]
    return [
        alert
        for alert in session.judge(steps, creations)
        if alert.interrupts and not (RULES[alert.rule].assumes_file_existed and alert.path in new_files)
    ]


def _with_old_text(step: Step, cwd: str) -> Step:
    """The watcher learns from a write's result what it replaced. Before the call, that text is still on disk."""
    path = resolve(step.path, step.cwd or cwd)
    if step.tool != WRITE_FILE or step.old is not None or not os.path.isdir(cwd):
        return step
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE_COMPARED:
            with open(path, encoding="utf-8", errors="replace") as file:
                return step._replace(old=file.read(), existed=True)
    return step._replace(existed=os.path.lexists(path))


def _new_files(steps: Sequence[Step], project: str) -> set[str]:
    """The files that the call writes and that are not there yet, so that nothing of the user's is in them."""
    changes = action_of(steps, Place.of(project)).changes
    written = {change.path for change in changes if change.writes and not any(mark in change.path for mark in "$*")}
    return {path for path in written if os.path.isdir(project) and not os.path.lexists(path)}
