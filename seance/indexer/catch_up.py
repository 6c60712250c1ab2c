"""Bringing the store up to date with some logs."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from seance.agents.base import Log
from seance.indexer.planning import due_jobs, plan_all
from seance.indexer.retention import keep_within_limits
from seance.sessions.discovery import Warn
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job, Scan
from seance.store.schema import StoreError

if TYPE_CHECKING:
    from seance.indexer.replay import Replays

Progress = Callable[[int, int], None]  # bytes read, of how many


def catch_up(
    store: Store, logs: Iterable[Log], settings: Settings, warn: Warn, progress: Progress | None = None
) -> None:
    """Read what is new in each, and add each to the store's scope."""
    catch_up_jobs(store, plan_all(logs, warn), settings, warn, progress)


def caught_up(
    open_store: Callable[[], Store],
    logs: Sequence[Log],
    settings: Settings,
    warn: Warn,
    progress: Progress | None = None,
) -> Store:
    """The opened store, current for these logs, or one in memory if it fails. The caller closes it."""
    try:
        with ExitStack() as on_failure:
            catch_up(store := on_failure.enter_context(open_store()), logs, settings, warn, progress)
            on_failure.pop_all()
    except StoreError as error:
        warn(error.as_warning)
        return in_memory(logs, settings, warn, progress)
    return store


def in_memory(logs: Iterable[Log], settings: Settings, warn: Warn, progress: Progress | None = None) -> Store:
    """A store of these logs alone, which the caller closes."""
    catch_up(store := Store.in_memory(), logs, settings, warn, progress)
    return store


@contextmanager
def with_less_gc() -> Iterator[None]:
    """Loading the rules, scanning and a long recap make millions of objects, and almost no cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@with_less_gc()
def catch_up_jobs(
    store: Store,
    jobs: list[Job],
    settings: Settings,
    warn: Warn,
    progress: Progress | None = None,
    trust_stamps: bool = True,
    replays: "Replays | None" = None,
) -> None:
    """As `catch_up`, for logs that are planned already. A caller that follows the logs passes its `replays`."""
    keep_within_limits(store, settings, {job.log.key for job in jobs})
    due = due_jobs(store, jobs, settings, trust_stamps)
    total = sum(job.unread_bytes for job in due)
    kept = {} if replays is None else replays
    while due:
        from seance.indexer.workers import run_jobs  # The rules are slow to load, and often nothing is new.

        remaining, again = sum(job.unread_bytes for job in due), []
        for batch in run_jobs(due, settings, kept, follows=replays is not None):
            scans = [result for result in batch if isinstance(result, Scan)]
            for failure in (result for result in batch if isinstance(result, str)):
                warn(failure)
            resumed_jobs = due_jobs(store, store.commit(scans), settings)
            again += resumed_jobs
            remaining += sum(job.unread_bytes for job in resumed_jobs) - sum(scan.job.unread_bytes for scan in scans)
            if progress:
                progress(total - remaining, total)
        due = [job._replace(is_continued=True) for job in again]
    store.add_to_scope(job.log.key for job in jobs)
