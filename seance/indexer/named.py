"""The history of the logs or the session that the user names."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from seance.agents import get_client
from seance.agents.base import Log
from seance.indexer.catch_up import caught_up, in_memory
from seance.indexer.pinned import stored_session
from seance.paths import Home
from seance.sessions.discovery import Discovery, Warn
from seance.sessions.ids import find_pinned
from seance.sessions.past import subagent_logs
from seance.sessions.reader import read_head
from seance.settings import Settings
from seance.store import Store
from seance.store.schema import READERS_TIMEOUT, StoreError
from seance.store.turns import StoredLog, lead_log_keys, logs_with_keys, session_logs


@contextmanager
def history_of(logs: Sequence[Log], discovery: Discovery, settings: Settings, warn: Warn) -> Iterator[Store]:
    """A store that is current for these logs. It is the shared one, unless that cannot or may not hold them all."""
    if is_own_home(discovery) and all(discovery.client_of(log.path) for log in logs):
        with caught_up(partial(Store.open, READERS_TIMEOUT), logs, settings, warn) as store:
            if not store.is_shared or all(map(store.holds_history, logs)):
                yield store
                return
    with in_memory(logs, settings, warn) as store:
        yield store


def is_own_home(discovery: Discovery) -> bool:
    return discovery.home.path == Home.current().path


def with_subagents(logs: Iterable[Log]) -> list[Log]:
    """These logs and their sub-agents', each once. May raise OSError."""
    leads: set[str] = set()
    with suppress(StoreError), Store.existing() as store:  # It only saves time.
        leads = lead_log_keys(store)
    found: dict[str, Log] = {}
    for log in logs:
        if log.key not in found:
            subagents = subagent_logs(
                get_client(log.client), log, read_head(log).parser.session_id, not_subagents=leads
            )
            found |= {one.key: one for one in (log, *subagents)}
    return list(found.values())


@contextmanager
def pinned_history(
    pin: str, discovery: Discovery, settings: Settings, warn: Warn
) -> Iterator[tuple[Store, list[StoredLog]]]:
    """A store with the logs of a session and of its sub-agents, those that have gone among them. May raise OSError."""
    session, stored = None, []
    with suppress(StoreError), Store.existing() as store:  # `history_of` reports the problem.
        if is_own_home(discovery) and (session := stored_session(pin, store)):
            stored = session_logs(store, session.agent, session.session_id)
    keys = {log.key for log in stored}
    if session:
        on_disk = discovery.logs(get_client(session.agent))
        logs = with_subagents(log for log in on_disk if log.key in keys or log.session_id == session.session_id)
    else:
        logs = with_subagents(find_pinned(pin, discovery))
    with history_of(logs, discovery, settings, warn) as store:
        yield store, logs_with_keys(store, keys | {log.key for log in logs})
