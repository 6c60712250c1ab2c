"""The alerts that a call would raise, with the ids and the attention that the scan would give them."""

import math
import os
import time
from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from seance.agents.base import Log, LogLayout
from seance.agents.hooks import HookEvent
from seance.alerts import Alert
from seance.events import WRITE_FILE, Outcome, Step
from seance.guard.context import GuardContext
from seance.guard.precheck import with_old_text
from seance.rules import RULES
from seance.rules.engine import action_of
from seance.settings import Settings
from seance.shell.actions import Place

_FIRST_WINDOW, _GROWTH = 512 * 1024, 3
_LONGEST_READING = 2.0  # The agent waits meanwhile, so a long log is not read for as long as the client would allow.
_TIME_TO_SPARE = 0.3  # The next reading may be slower than was reckoned, and the ruling is still to be stored.


class Verdict(NamedTuple):
    alerts: list[Alert]  # only those that interrupt
    has_made_up_ids: bool  # Neither the payload nor the log has named the call.


def verdict_on(
    client: LogLayout, event: HookEvent, steps: Sequence[Step], settings: Settings, log: Log, deadline: float = math.inf
) -> Verdict:
    """Ever more of a long log is read while there is time. A verdict with less context is better than none."""
    steps, window = [with_old_text(step, event.cwd) for step in steps], _FIRST_WINDOW
    deadline = min(deadline, time.monotonic() + _LONGEST_READING) if deadline < math.inf else deadline
    while True:
        began = time.monotonic()
        session = GuardContext(client, log, event, settings.rules, window)
        verdict, now = _verdict_in(session, event, steps), time.monotonic()
        if session.is_whole or now + _GROWTH * (now - began) + _TIME_TO_SPARE > deadline:
            return verdict
        window *= _GROWTH


def _verdict_in(session: GuardContext, event: HookEvent, steps: Sequence[Step]) -> Verdict:
    known_id = session.call_id or steps[0].id
    call = known_id or uuid4().hex
    ids = {steps[0].id: call}  # The later calls of a batch keep their own.
    steps = [step._replace(id=ids.get(step.id, step.id), cwd=step.cwd or event.cwd) for step in steps]
    new_files = _new_files(steps, session.project)
    creations = [Step(uuid4().hex, WRITE_FILE, path=path, existed=False, outcome=Outcome.DONE) for path in new_files]
    alerts = [
        alert
        for alert in session.judge(steps, creations)
        if alert.interrupts and not (RULES[alert.rule].assumes_file_existed and alert.path in new_files)
    ]
    return Verdict(alerts, not known_id)


def _new_files(steps: Sequence[Step], project: str) -> set[str]:
    """The files that the call writes and that are not there yet, so that nothing of the user's is in them."""
    changes = action_of(steps, Place.of(project)).changes
    written = {change.path for change in changes if change.writes and not any(mark in change.path for mark in "$*")}
    return {path for path in written if os.path.isdir(project) and not os.path.lexists(path)}
