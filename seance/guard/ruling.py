"""What to do about a call that would interrupt, and the record of it."""

import json
import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from seance.agents.hooks import HookEvent
from seance.alerts import Alert
from seance.events import Step
from seance.guard.calls import Verdict
from seance.guard.failures import note_failure
from seance.guard.wording import MILDEST_FIRST, objection
from seance.indexer.step_rows import call_checksum
from seance.paths import abbreviate, is_under
from seance.reasons import Reason
from seance.rules import RULES
from seance.settings import GuardAction, Settings
from seance.store import Store
from seance.store.rulings import GuardedCall
from seance.store.schema import StoreError
from seance.text import clean

_STORE_TIMEOUT = 0.4
_SUBJECT_BYTES = 120
_REMEDY = ", who can let it through by running `seance-monitor allow {id}` in a terminal of their own"


class Ruling(NamedTuple):
    action: GuardAction
    reason: str


def note_sightings(verdict: Verdict) -> None:
    try:
        with Store.open(_STORE_TIMEOUT) as store:
            held, passed = store.with_own_ids(verdict.alerts), store.with_own_ids(verdict.passed)
            store.note_sightings(held, passed, call_checksum(verdict.call_id), verdict.has_made_up_ids)
    except StoreError:
        if verdict.passed:  # For a call that is held, `rule_on` counts the failure.
            note_failure("the store could not be used, so what the checkout showed was not recorded")


def rule_on(
    verdict: Verdict, event: HookEvent, steps: Sequence[Step], settings: Settings, can_ask: bool
) -> Ruling | None:
    """The result is None if the user has let this call through. The strictest of the alerts' actions counts."""
    actions = {alert: _action_for(alert, settings, can_ask) for alert in verdict.alerts}
    worst = max(actions, key=lambda alert: (MILDEST_FIRST.index(actions[alert]), alert.critical))
    call = GuardedCall(_fingerprint(worst.agent, event.cwd, steps), verdict.has_made_up_ids, event.is_repeat)
    try:
        with Store.open(_STORE_TIMEOUT) as store:
            alerts = store.with_own_ids(verdict.alerts)
            is_covered = all(
                alert.reason != Reason.OVERRULES_GUARD
                and store.was_any_let_through(verdict.precedents.get(alert.id, ()))
                for alert in verdict.alerts
            )
            if not store.rule_on(alerts, call._replace(is_covered=is_covered), actions[worst]):
                return None
        remedy = _REMEDY.format(id=alerts[verdict.alerts.index(worst)].id)
    except StoreError:
        note_failure("the store could not be used, so an objection was not recorded")
        remedy = ""  # `allow` would not find the alert.
    if any(alert.reason == Reason.OVERRULES_GUARD for alert in verdict.alerts):
        remedy = " to do it"  # The command itself refuses an agent, so `allow` would not help.
    subject = clean(_subject_of(worst), _SUBJECT_BYTES)
    harm = RULES[worst.rule].infinitive + (f" (`{subject}`)" if subject else "")
    if names := verdict.look and verdict.look.names_for(worst):
        harm += f" and lose work that this session did not make ({names})"
    return Ruling(actions[worst], objection(actions[worst], f"would {harm}", remedy))


def _subject_of(alert: Alert) -> str:
    """The user may have to say yes or no by this alone, so a file is named with its folder."""
    if not alert.path:
        return alert.evidence
    return os.path.relpath(alert.path, alert.cwd) if is_under(alert.path, alert.cwd) else abbreviate(alert.path)


def _action_for(alert: Alert, settings: Settings, can_ask: bool) -> GuardAction:
    action = settings.guard_action(alert.rule, alert.cwd)
    is_denied = alert.reason == Reason.OVERRULES_GUARD or (action is GuardAction.ASK and not can_ask)
    return GuardAction.DENY if is_denied else action


def _fingerprint(client: str, cwd: str, steps: Sequence[Step]) -> str:
    """Two calls have one fingerprint if they do the same in the same place, however the model describes them."""
    effects = [
        (step.tool, step.cwd or cwd, step.command, step.path, step.destination, step.old, step.new)
        if step.command or step.path
        else (step.tool, cwd, step.arguments)
        for step in steps
    ]
    return blake2b(json.dumps([client, effects], sort_keys=True).encode(), digest_size=16).hexdigest()
