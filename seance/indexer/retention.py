"""Keeping the shared store within the limits under `[history]`. It runs during other work, with no timer of its own."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, partial
from math import inf

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import path_in_key
from seance.checkouts.pruning import delete_content, expired, is_pruning_due
from seance.checkouts.safe_git import content_in_use
from seance.settings import HistorySettings, Settings
from seance.store import Store, erasing, snapshots
from seance.store.erasing import SNAPSHOTS_ERASED, LogPresence, Name
from seance.store.limits import limits_of, set_limits
from seance.store.schema import StoreError

_DAY, _BETWEEN_LOOKS = 86400, 3600


def keep_within_limits(store: Store, settings: Settings, present: Collection[str] = ()) -> None:
    """Apply the limits, and expire the history of logs that have gone. `present` has the keys of logs just seen.

    A process sets the limits only when its own change, so one that has yet to reload does not put the old ones back.
    """
    if not store.is_shared or store.problem:
        return
    wanted, now = HistorySettings(is_paused=True) if store.is_for_other_homes else settings.history, time.time()
    if wanted != store.limits_set:
        with store.connection() as database:
            stored = limits_of(database)
        if wanted != stored and not (wanted.is_paused and stored.is_paused):
            store.change(partial(set_limits, limits=wanted))
        store.limits_set, store.last_look = wanted, 0.0
    if abs(now - store.last_look) >= _BETWEEN_LOOKS and not (wanted.is_paused or store.problem):
        store.last_look = now
        with suppress(StoreError):  # The next process tries again.
            _expire(store, settings, present, now)
    if not wanted.is_paused and store.bookmark(SNAPSHOTS_ERASED):
        with content_in_use(0, is_shared=False) as is_alone:  # A snapshot that is under way brings another round.
            if is_alone:
                delete_unnamed_content(store)


def delete_unnamed_content(store: Store) -> None:
    """The caller shares `content_in_use` with nobody."""
    store.set_bookmark(SNAPSHOTS_ERASED, "")
    delete_content([], (kept.snapshot for kept in snapshots.all_kept(store)), grace=-inf)


def prune_snapshots(store: Store, settings: Settings) -> None:
    """Nothing is deleted while a mistake leaves the limits in doubt."""
    if is_pruning_due():
        kept = {id(one.snapshot): one for one in snapshots.all_kept(store)}
        gone = (
            [] if settings.history.is_paused else expired((one.snapshot for one in kept.values()), settings.snapshots)
        )
        snapshots.drop(store, [kept.pop(id(snapshot)).id for snapshot in gone])
        delete_content(gone, (one.snapshot for one in kept.values()))


def _expire(store: Store, settings: Settings, present: Collection[str], now: float) -> None:
    with store.connection() as database:
        logs = erasing.log_presences(database)
    has_gone = _test_for_gone()
    changes: dict[str, float | None] = {}
    last_went: dict[Name, float] = {}
    for log in logs:
        gone_at = (log.gone_at or now) if log.key not in present and has_gone(log) else None
        if gone_at != log.gone_at:
            changes[log.key] = gone_at
        name = log.agent, log.session_id
        last_went[name] = max(last_went.get(name, 0.0), gone_at or float("inf"))
    if changes:
        store.change(partial(erasing.note_gone, moments=changes))
    if due := [name for name, moment in last_went.items() if now - moment >= settings.history.keep_days * _DAY]:
        store.change(partial(erasing.expire, names=due))


def _test_for_gone() -> Callable[[LogPresence], bool]:
    """A log on an unmounted disk counts as gone. That loses nothing, since it is read afresh when it comes back."""

    @cache
    def chats_in(agent: str, path: str) -> set[str]:
        client = type(get_client(agent))(agent)  # The shared client would then not report these chats' changes.
        return {log.key for log in client.logs_in(path)}

    def has_gone(log: LogPresence) -> bool:
        path = path_in_key(log.key, log.session_id)
        try:
            os.lstat(path)
            return path != log.key and log.agent in CLIENT_IDS and log.key not in chats_in(log.agent, path)
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:  # It may be there, so it stays as it was.
            return bool(log.gone_at)

    return has_gone
