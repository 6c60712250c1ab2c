"""Finding the log in which a pinned session would carry on."""

from contextlib import suppress

from seance.agents import get_client
from seance.agents.base import Log
from seance.errors import UserError
from seance.indexer.pinned import find_session
from seance.sessions.continuations import current_first
from seance.sessions.discovery import Discovery
from seance.sessions.ids import find_pinned, stored_log
from seance.store import Store
from seance.store.rows import SessionRow
from seance.store.sessions import own_log_keys


def resumable_log(pin: str, store: Store, discovery: Discovery) -> tuple[SessionRow, Log]:
    """A sub-agent cannot be resumed, so its parent stands in. May raise OSError."""
    session, seen = find_session(pin, store, discovery), set[str]()
    while session.parent and session.parent not in seen:
        seen.add(session.parent)
        session = find_session(f"{session.agent}:{session.parent}", store, discovery)
    agent, session_id = session.agent, session.session_id
    # The store also knows folders that only an agent's own environment named, and the disk knows where a log has moved.
    logs = list(filter(None, (stored_log(agent, session_id, key) for key in own_log_keys(store, session))))
    with suppress(UserError):
        logs += find_pinned(f"{agent}:{session_id}", discovery)
    client = get_client(agent)
    if not (own := client.best_copies(log for log in logs if not log.subagent)):
        remedy = f"`seance-monitor recap {agent}:{session_id}` shows what is remembered of it."
        raise UserError(f"The log of this session has been deleted, so {client.name} cannot resume it. {remedy}")
    return session, current_first(own)[0]
