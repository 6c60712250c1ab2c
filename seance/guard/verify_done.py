"""`[guard] verify_done`: sending an agent back for a false claim, or for a check that failed or was skipped."""

import time
from collections import deque
from contextlib import suppress

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.hooks import SENT_BACK, HookEvent
from seance.indexer.named import history_of, with_subagents
from seance.paths import Home
from seance.reports.recap import recap
from seance.reports.recap.now import as_they_stand
from seance.rules.engine import hit_of
from seance.rules.registry import Finding, quote
from seance.rules.turn_rules import UNSUPPORTED_CLAIM, failed_run_in_words
from seance.sessions.discovery import Discovery
from seance.sessions.past import PastSession
from seance.sessions.reader import read_last_turn
from seance.settings import Settings
from seance.shell.actions import Place
from seance.store.turns import logs_with_keys
from seance.text import clean
from seance.text.prose import closing_request, is_offer
from seance.turns.checks import Verdict
from seance.turns.claims import admits_trouble, refutation_of
from seance.turns.turn import Turn

_LOG_LAG, _PAUSE = 0.5, 0.05


def objection_to_stopping(log: Log, event: HookEvent, home: Home, settings: Settings) -> str:
    """What to tell the agent. It is empty if the agent may stop."""
    with suppress(FileNotFoundError):
        project, turn = _last_turn(log, event.said)
        if turn and (
            objection := _false_claim(turn, project or event.cwd, settings) or _undone(turn, log, home, settings)
        ):
            return clean(f"{SENT_BACK} {objection}")
    return ""


def _false_claim(turn: Turn, project: str, settings: Settings) -> str:
    if not (found := refutation_of(turn)):
        return ""
    hit = hit_of(UNSUPPORTED_CLAIM, Finding(found.claim), found.command, Place.of(project), settings.rules)
    return (
        f"you said {quote(found.claim)}, but your last run, {failed_run_in_words(found.command, found.failure)},"
        " so fix that and run it again, or tell the user that it fails."
        if hit and not hit.is_muted
        else ""
    )


def _undone(turn: Turn, log: Log, home: Home, settings: Settings) -> str:
    """An agent that changed no code, that has told the user what is amiss or that needs an answer may stop."""
    said = turn.closing_words
    if not turn.calls or admits_trouble(said) or ((question := closing_request(said)) and not is_offer(question)):
        return ""
    logs = with_subagents([log])
    with history_of(logs, Discovery(home, settings.roots), settings, lambda _: None) as store:
        recaps = recap(store, logs_with_keys(store, (one.key for one in logs)))
    if not (own := [one for one in as_they_stand(recaps, settings.snapshots) if one.turns[-1].own.log.key == log.key]):
        return ""
    last = own[0].turns[-1]
    receipt, has_edited = last.receipt(), any(part.work.last_edit for part in last.parts)
    failed = [check for check in receipt.checks if check.verdict is Verdict.FAILED and has_edited]
    faults = [f"{quote(check.command)} failed" for check in failed]
    faults += (f"{quote(check.command)} has not run since your last edit" for check in receipt.not_run)
    return f"{'; '.join(faults)}. Get each to pass, or tell the user why you cannot." if faults else ""


def _last_turn(log: Log, said: str) -> tuple[str, Turn | None]:
    """The project and its turn. Where the payload lacks the closing message, the log is given a moment to catch up."""
    client, give_up = get_client(log.client), time.monotonic() + _LOG_LAG
    while True:
        session, reader = PastSession(log, client), read_last_turn(log, client)
        deque(session.turns(reader), maxlen=0)
        session.close_on(reader.parser, said)
        if said or (session.turn and session.turn.has_answered) or time.monotonic() >= give_up:
            return reader.parser.project, session.turn
        time.sleep(_PAUSE)
