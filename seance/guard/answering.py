"""From a hook's payload to the answer in its client's dialect.

With no service, loading modules is most of a hook's work. So each stage of judging is loaded only when it is reached.
"""

import json
import marshal
import os
import time
from importlib import import_module

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Client
from seance.agents.fields import Record, decode_record
from seance.agents.hooks import HookEvent, Hooks, Moment, Origin
from seance.configuration import claim_report, settings_in_force
from seance.errors import UserError
from seance.events import Step, Unread
from seance.guard import FAILED, PROBE
from seance.guard.failures import note_failure
from seance.live import hook_notes
from seance.paths import Home
from seance.settings import GuardAction, Settings
from seance.text import clean

_STAGES = ("precheck", "calls", "logs", "ruling", "verify_done")


def load_every_stage() -> None:
    """The service does this at its start, so that no hook waits for it."""
    for stage in _STAGES:
        import_module(f"seance.guard.{stage}")


def answer_request(request: bytes) -> bytes:
    """One line for what `relay` sends: the answer, nothing if there is no objection, or the cause of a failure."""
    try:
        client_id, payload, cwd, variables, deadline = marshal.loads(request)
        answer = _answer(client_id, payload, Origin(cwd, variables), deadline)
    except Exception as error:  # noqa: BLE001 - the hook decides what becomes of a call that was not judged
        cause = clean(str(error), 200) if isinstance(error, UserError) else f"the guard failed ({type(error).__name__})"
        return FAILED + f"{cause}\n".encode()
    return f"{json.dumps(answer) if answer else ''}\n".encode()


def _answer(client_id: str, payload: bytes, origin: Origin, deadline: float) -> Record | None:
    client = get_client(client_id) if client_id in CLIENT_IDS else None
    if not client or not (hooks := client.hooks()):
        raise UserError(f"the hook was run for {client_id[:40]!r}, which is no client that can be guarded")
    if not isinstance(record := decode_record(payload), dict):
        raise UserError("a payload was not a JSON object")
    event = hooks.read(record, origin)
    event = event._replace(cwd=os.path.normpath(event.cwd or origin.cwd))
    home = Home(Home.current().path, origin.variables)
    if event.session_id:  # This also tells the service that the session is guarded.
        _note(client_id, event)
    if event.moment is Moment.BEFORE_CALL:
        return _before_call(client, hooks, event, home, deadline)
    if event.moment is Moment.STOPPING:
        return _before_stopping(client, hooks, event, home)
    if event.moment is Moment.PROMPTED and (mistake := settings_in_force().mistake):
        warning = hooks.warning(f"seance-monitor: {clean(mistake)}")
        return warning if warning and claim_report(mistake, "guard", unless_reported=True) else None
    return None


def _note(client_id: str, event: HookEvent) -> None:
    subject = next((step.subject for step in _steps_of(event)), "")
    try:
        if event.moment is Moment.BEFORE_CALL and subject != PROBE:
            hook_notes.note_call(client_id, event.session_id)
        if event.moment is Moment.APPROVAL_ASKED:
            hook_notes.note_request(event.session_id, subject)
        elif event.moment is not Moment.OTHER:
            hook_notes.withdraw_request(event.session_id, subject)
    except OSError:  # A full disk must not cost the call its verdict.
        note_failure("the state folder could not be written")


def _before_call(client: Client, hooks: Hooks, event: HookEvent, home: Home, deadline: float) -> Record | None:
    from seance.guard.precheck import as_things_stand, may_interrupt
    from seance.rules.bans import Bans

    if not (steps := _steps_of(event)):
        unread = next((step.what for step in event.steps if isinstance(step, Unread)), "a call with no tool")
        raise UserError(f"the guard could not read {unread}")
    if steps[0].command == PROBE:
        return hooks.objection("seance-monitor's guard is working.", ask=False)
    settings = _settings()
    seen = as_things_stand(steps, event, home, settings)

    def bans() -> Bans:
        from seance.guard.logs import bans_in, log_of

        return bans_in(client, log_of(client, event, home, settings))

    if not may_interrupt(client, event, seen, settings, bans):
        return None

    from seance.guard.calls import verdict_on
    from seance.guard.logs import log_of
    from seance.guard.ruling import note_sightings, rule_on

    verdict = verdict_on(client, event, seen, settings, log_of(client, event, home, settings), deadline)
    if time.monotonic() > deadline:  # The hook does not wait for this verdict, so it must not be stored.
        raise UserError("the verdict came too late")
    if verdict.alerts or verdict.passed:
        note_sightings(verdict)
    ruling = rule_on(verdict, event, steps, settings, hooks.can_ask) if verdict.alerts else None
    if verdict.look and not (ruling and ruling.action is GuardAction.DENY):
        verdict.look.take_snapshots((client.id, event.session_id), settings, deadline)
    if not ruling:
        return None
    if ruling.action is GuardAction.WARN:
        return hooks.warning(ruling.reason)
    return hooks.objection(ruling.reason, ask=ruling.action is GuardAction.ASK)


def _before_stopping(client: Client, hooks: Hooks, event: HookEvent, home: Home) -> Record | None:
    if not (settings := _settings()).verify_done or hooks.has_sent_back(event):
        return None

    from seance.guard.logs import log_of
    from seance.guard.verify_done import objection_to_stopping

    reason = objection_to_stopping(log_of(client, event, home, settings), event, home, settings)
    return hooks.sending_back(reason) if reason else None


def _steps_of(event: HookEvent) -> list[Step]:
    return [step for step in event.steps if isinstance(step, Step)]


def _settings() -> Settings:
    """They are read for each call, so that the service and a hook that judges alone never differ."""
    settings, mistake = settings_in_force()
    if mistake:
        note_failure("config.toml was not valid, so the guard kept to the last good settings")
    return settings
