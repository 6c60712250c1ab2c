"""A call by itself. Nearly all pass here, so that their session's log is never read."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from seance.agents.base import LogLayout
from seance.agents.hooks import HookEvent
from seance.alerts import RecordPosition
from seance.events import WRITE_FILE, Step
from seance.rules.alert_tracker import AlertTracker
from seance.settings import Settings
from seance.shell.actions import Place

_LARGEST_FILE_COMPARED = 1024 * 1024


def may_interrupt(client: LogLayout, event: HookEvent, steps: Sequence[Step], settings: Settings) -> bool:
    position = RecordPosition(client.id, event.session_id, event.project or event.cwd, "", "", 0, None, time.time())
    steps = [with_old_text(step, event.cwd) for step in steps]
    if not (alerts := AlertTracker(settings.rules).alerts_of(steps, lambda: position)):
        return False

    from seance.rules.attention.in_context import needs_context  # It is slow to load, and most calls raise nothing.

    return any(
        alert.interrupts or needs_context(alert) or settings.guards_by_name(alert.rule, alert.cwd) for alert in alerts
    )


def with_old_text(step: Step, cwd: str) -> Step:
    """The scan learns from a write's result what it replaced. Before the call, that text is still on disk."""
    if step.tool != WRITE_FILE or step.old is not None or not os.path.isdir(cwd):
        return step
    path = Place.of(cwd).absolute(step.path, step.cwd or cwd)
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE_COMPARED:
            with open(path, encoding="utf-8", errors="replace") as file:
                return step._replace(old=file.read(), existed=True)
    return step._replace(existed=os.path.lexists(path))
