"""The store as a command needs it: current, whether or not the service runs."""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from seance.agents.base import Log
from seance.configuration import checked_settings
from seance.errors import UserError
from seance.indexer.catch_up import caught_up
from seance.live.ask_service import ask_service
from seance.paths import Home, abbreviate
from seance.reports.progress import ProgressBar
from seance.sessions.discovery import Discovery, Warn, written_since
from seance.store import Store
from seance.store.fallback import FallbackStore
from seance.store.positions import unread_logs
from seance.store.schema import READERS_TIMEOUT, older_service, store_path
from seance.text import clean


def current_store(warn: Warn, since: float | None = None, logs: Sequence[Log] | None = None) -> Store:
    """The shared store, caught up with `logs`, or else with every log written `since`. The caller closes it.

    `warn` is called only if something could not be checked. A store that cannot be used is replaced by one in memory.
    """
    try:
        return _with_gaps_named(_caught_up(warn, since, logs), warn)
    except UserError as error:  # A mistake in the settings must not hide what is stored.
        store = Store.existing()
        warn(f"The newest activity was not checked. {error}")
        return store


def _caught_up(warn: Warn, since: float | None, logs: Sequence[Log] | None) -> Store:
    if os.path.exists(store_path()) and ask_service("ping") == "watching" and older_service() is None:
        return Store.existing()
    settings = checked_settings()
    if logs is None:
        logs = list(written_since(Discovery(Home.current(), settings.roots, warn).logs(), since))
    open_store = partial(FallbackStore, timeout=READERS_TIMEOUT, warn=warn) if logs else Store.existing
    with closing(ProgressBar()) as progress:
        return caught_up(open_store, logs, settings, warn, progress)


def _with_gaps_named(store: Store, warn: Warn) -> Store:
    for key, what in unread_logs(store):
        if os.path.exists(key):
            warn(clean(f"Not understood in {abbreviate(key)}: {what}"))
    return store
