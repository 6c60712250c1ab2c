"""Naming a session as `<client>:<session id>`."""

import os
from contextlib import suppress

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Log
from seance.errors import UserError
from seance.sessions.discovery import Discovery
from seance.sessions.reader import read_head

_SHORT_ID = 8  # alerts show this much of an id, from one end or the other


def split_pin(pin: str) -> tuple[str, str]:
    client, _, session_id = pin.partition(":")
    if client not in CLIENT_IDS or not session_id:
        raise UserError(f"{pin} is not a pin. A pin is <client>:<session id>, with one of {', '.join(CLIENT_IDS)}.")
    return client, session_id


def names_session(given: str, session_id: str) -> bool:
    return len(given) >= _SHORT_ID and (session_id.startswith(given) or session_id.endswith(given))


def find_pinned(pin: str, discovery: Discovery) -> list[Log]:
    """Every good copy of the session, the newest first."""
    client, wanted = split_pin(pin)
    logs = get_client(client).best_copies(discovery.logs(get_client(client)))
    own = [log for log in logs if not log.subagent]
    matches = (
        [log for log in own if log.session_id == wanted]
        or [log for log in logs if os.path.basename(log.path).partition(".jsonl")[0] == wanted]
        or [log for log in own if names_session(wanted, log.session_id)]
        or [log._replace(session_id=wanted) for log in own if _recorded_id(log) == wanted]
    )
    if len({log.session_id for log in matches}) != 1:
        raise UserError(f"{'More than one' if matches else 'No'} {client} session has the id {wanted}.")
    return sorted(matches, key=lambda log: -os.lstat(log.path).st_mtime)


def _recorded_id(log: Log) -> str:
    with suppress(OSError):
        return read_head(log).parser.session_id
    return ""
