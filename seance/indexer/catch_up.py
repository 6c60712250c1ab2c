"""Bringing the store up to date with some logs."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from seance.agents.base import Log
from seance.indexer.retention import keep_within_limits
from seance.sessions.discovery import Warn, cannot_read
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job, Scan, plan

if TYPE_CHECKING:
    from seance.indexer.replay import Replays

Progress = Callable[[int, int], None]  # bytes read, of how many


def catch_up(
    store: Store,
    logs: Iterable[Log],
    settings: Settings,
    warn: Warn,
    progress: Progress | None = None,
    trust_stamps: bool = True,
    replays: "Replays | None" = None,
) -> None:
    """Read what is new in each, and add each to the store's scope."""
    jobs = []
    for log in logs:
        try:
            jobs.append(plan(log, settings))
        except OSError as error:
            if os.path.lexists(log.path):  # one that was deleted is no news
                warn(cannot_read(log.path, error))
    run(store, jobs, settings, warn, progress, trust_stamps, replays)


def close_open_calls(store: Store, logs: Iterable[Log], unapproved_call: str, settings: Settings, warn: Warn) -> None:
    """Read the logs of a client that has died, and stop waiting for the results that they lack."""
    jobs = []
    for log in logs:
        with suppress(OSError):
            jobs.append(plan(log, settings)._replace(writer_died=True, unapproved_call=unapproved_call))
    run(store, jobs, settings, warn, None, trust_stamps=False)


def unread_jobs(store: Store, logs: Iterable[Log], settings: Settings) -> list[Job]:
    """What `catch_up` would have to read."""
    jobs = []
    for log in logs:
        with suppress(OSError):
            jobs.append(store.resume(plan(log, settings)))
    return list(filter(None, jobs))


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Loading the rules and scanning make millions of objects, and almost no cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@collecting_seldom()
def run(
    store: Store,
    jobs: list[Job],
    settings: Settings,
    warn: Warn,
    progress: Progress | None,
    trust_stamps: bool,
    replays: "Replays | None" = None,
) -> None:
    keep_within_limits(store, settings, {job.log.key for job in jobs})
    due = [resumed for job in jobs if (resumed := store.resume(job, trust_stamps or not job.resumes))]
    total = sum(job.unread_bytes for job in due)
    kept = {} if replays is None else replays
    while due:
        from seance.indexer.workers import run_jobs  # the rules are slow to load, and often nothing is new

        remaining, again = sum(job.unread_bytes for job in due), []
        for batch in run_jobs(due, settings, kept, follows=replays is not None):
            scans = [result for result in batch if isinstance(result, Scan)]
            for failure in (result for result in batch if isinstance(result, str)):
                warn(failure)
            resumed_jobs = [job for stale in store.commit(scans) if (job := store.resume(stale))]
            again += resumed_jobs
            remaining += sum(job.unread_bytes for job in resumed_jobs) - sum(scan.job.unread_bytes for scan in scans)
            if progress:
                progress(total - remaining, total)
        due = [job._replace(is_continued=True) for job in again]
    store.add_to_scope(job.log.key for job in jobs)
