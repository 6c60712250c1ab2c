"""The alerts that a call would raise, with the ids and the attention that the scan would give them."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import uuid4

from seance.agents.base import Log, LogLayout
from seance.agents.hooks import HookEvent
from seance.alerts import Alert
from seance.events import WRITE_FILE, Outcome, Step
from seance.guard.context import GuardContext
from seance.guard.logs import FIRST_WINDOW
from seance.guard.look import Look
from seance.reasons import HARMLESS_BY_THE_CHECKOUT, Reason
from seance.rules import RULES
from seance.rules.engine import action_of
from seance.settings import Settings
from seance.shell.actions import Place

_GROWTH = 3
_LONGEST_READING = 2.0  # The agent waits meanwhile, so a long log is not read for as long as the client would allow.
_TIME_TO_SPARE = 0.3  # The next reading may be slower than was reckoned, and the ruling is still to be stored.


class Verdict(NamedTuple):
    alerts: list[Alert]  # only those that the guard holds
    has_made_up_ids: bool  # Neither the payload nor the log has named the call.
    precedents: Mapping[str, Sequence[str]] = {}  # for each alert, this turn's earlier ones about its act, which ran
    passed: Sequence[Alert] = ()  # those that the checkout has shown to be harmless
    call_id: str = ""
    look: Look | None = None


def verdict_on(
    client: LogLayout, event: HookEvent, steps: Sequence[Step], settings: Settings, log: Log, deadline: float = math.inf
) -> Verdict:
    """Ever more of a long log is read while there is time. A verdict with less context is better than none."""
    look, window = Look(steps, event.project or event.cwd, deadline), FIRST_WINDOW
    deadline = min(deadline, time.monotonic() + _LONGEST_READING) if deadline < math.inf else deadline
    while True:
        began = time.monotonic()
        session = GuardContext(client, log, event, settings.rules, window, look.last_write)
        verdict, now = _verdict_in(session, look, settings), time.monotonic()
        raises_nothing = not verdict.precedents  # More of the log cannot change that.
        is_settled = all(alert.reason == Reason.FORBIDDEN for alert in verdict.alerts) and verdict.alerts
        if (
            session.is_whole
            or raises_nothing
            or is_settled
            or now + _GROWTH * (now - began) + _TIME_TO_SPARE > deadline
        ):
            return verdict
        window *= _GROWTH


def _verdict_in(session: GuardContext, look: Look, settings: Settings) -> Verdict:
    steps = look.steps_seen(session.is_own)
    known_id = session.call_id or steps[0].id
    call = known_id or uuid4().hex
    ids = {steps[0].id: call}  # The later calls of a batch keep their own.
    steps = [step._replace(id=ids.get(step.id, step.id)) for step in steps]
    new_files = _new_files(steps, session.project)
    creations = [Step(uuid4().hex, WRITE_FILE, path=path, existed=False, outcome=Outcome.DONE) for path in new_files]
    precedents = session.judge(steps, creations)
    alerts = [
        look.with_names(alert)
        for alert in precedents
        if (alert.interrupts or settings.guards_by_name(alert.rule, alert.cwd))
        and not alert.is_muted
        and not (RULES[alert.rule].assumes_file_existed and alert.path in new_files)
    ]
    was_seen = any(step.seen for step in steps)
    passed = [a for a in precedents if was_seen and a.reason in HARMLESS_BY_THE_CHECKOUT and a not in alerts]
    return Verdict(alerts, not known_id, {a.id: earlier for a, earlier in precedents.items()}, passed, call, look)


def _new_files(steps: Sequence[Step], project: str) -> set[str]:
    """The files that the call writes and that are not there yet, so that nothing of the user's is in them."""
    changes = action_of(steps, Place.of(project)).changes
    written = {change.path for change in changes if change.writes and not any(mark in change.path for mark in "$*")}
    return {path for path in written if os.path.isdir(project) and not os.path.lexists(path)}
