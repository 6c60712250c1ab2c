"""Naming a session as `<client>:<session id>`."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, TypeVar

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Log, path_in_key
from seance.errors import UserError
from seance.sessions.continuations import current_first
from seance.sessions.discovery import Discovery
from seance.sessions.reader import read_head

SHORT_ID = 8  # Alerts show this much of an id, from one end or the other.
_Session = TypeVar("_Session")
_EXTENSIONS = re.compile(r"(?:\.[a-z]+)+$")


def split_pin(pin: str) -> tuple[str, str]:
    client, _, session_id = pin.partition(":")
    if client not in CLIENT_IDS or not session_id:
        raise UserError(f"{pin} is not a pin. A pin is <client>:<session id>, with one of {', '.join(CLIENT_IDS)}.")
    return client, session_id


def names_session(given: str, session_id: str) -> bool:
    return len(given) >= SHORT_ID and (session_id.startswith(given) or session_id.endswith(given))


def only_session(matches: Collection[_Session], client: str, wanted: str) -> _Session | None:
    """The one session that an id matched, if any. An ambiguous id is an error."""
    if len(matches) > 1:
        raise UserError(f"More than one {client} session has the id {wanted}.")
    return next(iter(matches), None)


def pin_of_file(log: Log) -> str:
    """A pin for this one log, even if its session has others."""
    return f"{log.client}:{log.path}"


class Pinned(NamedTuple):
    named: list[Log]  # A pin that is a file's name leaves out the session's other logs.
    of_session: list[Log]


def find_pinned(pin: str, discovery: Discovery) -> list[Log]:
    """The logs that a pin names. The one in which the session carries on comes first."""
    return resolve_pin(pin, discovery).named


def resolve_pin(pin: str, discovery: Discovery) -> Pinned:
    """Each list starts with the log in which the session carries on."""
    client, wanted = split_pin(pin)
    logs = get_client(client).best_copies(discovery.logs(get_client(client)))
    own, files = [log for log in logs if not log.subagent], [log for log in logs if log.has_own_file]
    matches = (
        [log for log in own if log.session_id == wanted]
        or [log for log in files if wanted in (log.path, _stem(log))]
        or [log for log in own if names_session(wanted, log.session_id)]
        or [log for log in logs if log.session_id == wanted]  # a sub-agent that has an id of its own
        or [log for log in files if not log.subagent and len(wanted) >= SHORT_ID and _stem(log).endswith(wanted)]
        or [log._replace(session_id=wanted) for log in own if _recorded_id(log) == wanted]
    )
    if only_session({log.session_id for log in matches}, client, wanted) is None:
        raise UserError(f"No {client} session has the id {wanted}.")
    named = current_first(matches)
    others = [log for log in own if log.session_id == named[0].session_id and log not in matches]
    return Pinned(named, current_first([*named, *others]) if others and not named[0].subagent else named)


def _stem(log: Log) -> str:
    return _EXTENSIONS.sub("", os.path.basename(log.path))


def stored_log(client: str, session_id: str, key: str) -> Log | None:
    """The log that the store knows by this key, if it is still there. May raise OSError."""
    path = path_in_key(key, session_id)
    if client not in CLIENT_IDS or not os.path.exists(path):
        return None
    return next((log for log in get_client(client).logs_in(path) if log.key == key), None)


def _recorded_id(log: Log) -> str:
    with suppress(OSError):
        return read_head(log).parser.session_id
    return ""
