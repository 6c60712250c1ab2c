"""Finding the session that a pin names, whether or not its log is still there, and the log to resume it from."""

from contextlib import suppress

from seance.agents import get_client
from seance.agents.base import Log
from seance.errors import UserError
from seance.sessions.continuations import current_first
from seance.sessions.discovery import Discovery, cannot_read
from seance.sessions.ids import SHORT_ID, find_pinned, only_session, split_pin, stored_log
from seance.sessions.past import parent_of
from seance.sessions.reader import read_head
from seance.store import Store
from seance.store.rows import SessionRow
from seance.store.sessions import own_log_keys, sessions_named, topmost
from seance.text import clean_name


def find_session(pin: str, store: Store, discovery: Discovery) -> SessionRow:
    """The store is asked first. Of a session that is only on disk, just the names and the folder are filled in."""
    if session := stored_session(pin, store):
        return session
    log = find_pinned(pin, discovery)[0]
    try:
        parser = read_head(log).parser
    except OSError as error:
        raise UserError(cannot_read(log.path, error)) from error
    session_id, parent, cwd = map(clean_name, (parser.session_id, parent_of(parser), parser.cwd))
    unstored = SessionRow(parser.client, session_id, "" if parent == session_id else parent, cwd, "", "", "", 0.0, 0.0)
    return next(iter(sessions_named(store, parser.client, session_id)), unstored)


def stored_session(pin: str, store: Store) -> SessionRow | None:
    client, wanted = split_pin(pin)
    wanted = clean_name(wanted)
    matches = sessions_named(store, client, wanted)
    if not matches and len(wanted) >= SHORT_ID:
        matches = sessions_named(store, client, wanted, in_part=True)
    return only_session(matches, client, wanted)


def resumable_log(pin: str, store: Store, discovery: Discovery) -> tuple[SessionRow, Log]:
    """A sub-agent cannot be resumed, so its parent stands in. May raise OSError."""
    session = topmost(
        find_session(pin, store, discovery),
        lambda one: find_session(f"{one.agent}:{one.parent}", store, discovery) if one.parent else None,
    )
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
