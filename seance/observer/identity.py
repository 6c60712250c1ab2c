"""Which session the caller itself is."""

import os

from seance.agents import CLIENT_IDS, all_clients, get_client
from seance.agents.fields import Record
from seance.errors import UserError
from seance.observer.candidates import Candidate, as_candidates, in_project
from seance.observer.request import AMBIGUOUS, NO_MATCH, DeclinedError
from seance.sessions.discovery import Discovery
from seance.sessions.pins import find_pinned

_SELF = "SESSION_OBSERVER_SELF"


def _explicit_pins() -> list[str]:
    named, session_id = os.environ.get(_SELF, ""), os.environ.get("SESSION_OBSERVER_SESSION_ID")
    return [named] if ":" in named else [f"{named}:{session_id}"] if named and session_id else []


def _harness_pins() -> list[str]:
    clients = [client for client in all_clients() if client.id in own_runtimes()]
    return sorted(
        {f"{c.id}:{value}" for c in clients for name in c.own_session_variables if (value := os.environ.get(name))}
    )


def own_pins() -> list[str]:
    return _explicit_pins() or _harness_pins()


def own_runtimes() -> list[str]:
    if (named := os.environ.get(_SELF, "").partition(":")[0]) in CLIENT_IDS:
        return [named]
    return [
        c.id for c in all_clients() if any(map(os.environ.get, (*c.own_session_variables, *c.own_presence_variables)))
    ]


def whoami(cwd: str, discovery: Discovery) -> Record:
    signals = own_pins() or own_runtimes()
    here = [c for c in in_project(discovery, map(get_client, own_runtimes() or CLIENT_IDS), cwd) if c.tier == "A"]
    if pins := own_pins():
        source = "explicit-self" if _explicit_pins() else "harness-environment"
        found = [candidate for pin in pins for candidate in _pinned(pin, cwd, discovery)]
    else:
        source, found = "same-cwd-transcript", here if signals else []
    if len(signals) > 1 or len(found) > 1:
        described = [candidate.describe() for candidate in found or here]
        message = f"More than one session could be this one. Set {_SELF} to its pin."
        raise DeclinedError(AMBIGUOUS, message, ambiguousIdentity=True, signals=signals, candidates=described, cwd=cwd)
    if not found:
        message = f"Nothing says which session in {cwd} this is. Set {_SELF} to its pin."
        raise DeclinedError(
            NO_MATCH, message, noIdentity=True, candidates=[candidate.describe() for candidate in here], cwd=cwd
        )
    identity = found[0].identity()
    return {
        "runtime": identity["runtime"],
        "session": identity["sessionId"],
        "transcript": identity["transcriptPath"],
        "source": source,
    }


def _pinned(pin: str, cwd: str, discovery: Discovery) -> list[Candidate]:
    try:
        return [candidate for candidate in as_candidates(find_pinned(pin, discovery)[:1], cwd) if candidate.tier == "A"]
    except UserError:
        return []
