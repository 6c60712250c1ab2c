"""`[guard] verify_done`: keeping an agent from stopping on a claim that its own test run refutes."""

import time
from collections import deque
from contextlib import suppress

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.hooks import SENT_BACK, HookEvent
from seance.rules.engine import hit_of
from seance.rules.registry import Finding, quote
from seance.rules.turn_rules import UNSUPPORTED_CLAIM, failed_run_in_words
from seance.sessions.past import PastSession
from seance.sessions.reader import read_last_turn
from seance.settings import Settings
from seance.shell.actions import Place
from seance.text import clean
from seance.turns.claims import claim_in, refutation_of
from seance.turns.turn import Turn

_LOG_LAG, _PAUSE = 0.5, 0.05


def objection_to_stopping(log: Log, event: HookEvent, settings: Settings) -> str:
    """What to tell the agent. It is empty if the agent may stop."""
    if event.said and not claim_in(event.said):
        return ""
    with suppress(FileNotFoundError):
        project, turn = _last_turn(log, event.said)
        found = turn and refutation_of(turn)
        place = Place.of(project or event.cwd)
        hit = found and hit_of(UNSUPPORTED_CLAIM, Finding(found.claim), found.command, place, settings.rules)
        if found and hit and not hit.is_muted:
            return clean(
                f"{SENT_BACK} you said {quote(found.claim)}, but your last run,"
                f" {failed_run_in_words(found.command, found.failure)},"
                " so fix that and run it again, or tell the user that it fails."
            )
    return ""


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
