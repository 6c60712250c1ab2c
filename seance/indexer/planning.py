"""Deciding what must be read of each log."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial

from seance.agents import get_client
from seance.agents.base import Log
from seance.indexer.fingerprints import brought_up_to_date
from seance.sessions.discovery import Warn, cannot_read
from seance.sessions.reader import stamp_of
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job
from seance.store.positions import reading_marks, resumed

_STILL_LIVE = 3600


def plan(log: Log) -> Job:
    """May raise OSError."""
    return Job(log, *stamp_of(log), get_client(log.client).source(log).resumes)


def plan_all(logs: Iterable[Log], warn: Warn = lambda _: None) -> list[Job]:
    jobs = []
    for log in logs:
        try:
            jobs.append(plan(log))
        except OSError as error:
            if os.path.lexists(log.path):  # A deleted log needs no warning.
                warn(cannot_read(log.path, error))
    return jobs


def due_jobs(store: Store, jobs: Sequence[Job], settings: Settings, trust_stamps: bool = True) -> list[Job]:
    """The jobs that have something to read, each with its saved state. New ignores are applied on the way."""
    keys = [job.log.key for job in jobs]
    marks = reading_marks(store, keys)
    needed = cache(lambda stored, client: brought_up_to_date(stored, settings.rules, client))
    behind = defaultdict[tuple[str, str], list[str]](list)
    for key, job in zip(keys, jobs, strict=True):
        if key in marks and needed(marks[key][1], job.log.client)[1]:
            behind[marks[key][1], job.log.client].append(key)
    if behind:
        from seance.store.ignoring import IgnoreUpdate, apply_ignores  # It is seldom needed.

        updates = [IgnoreUpdate(logs, kind[0], *needed(*kind)) for kind, logs in behind.items()]
        store.change(partial(apply_ignores, updates=updates))
        marks = reading_marks(store, keys)
    found = []
    for key, job in zip(keys, jobs, strict=True):
        stamp, stored = marks.get(key, ("", ""))
        current, trusts = needed(stored, job.log.client)[0], trust_stamps or not job.resumes
        if not (trusts and (stamp, stored) == (job.stamp, current)):
            found.append(resumed(store, job._replace(fingerprint=current), trusts))
    return [_with_turn_start(store, job) for job in found if job]


def _with_turn_start(store: Store, job: Job) -> Job:
    if not job.state or time.time() - job.modified > _STILL_LIVE:
        return job
    from seance.store.turn_starts import latest_turn_start  # It is slow to load, and only a live log needs it.

    return job._replace(turn_start=latest_turn_start(store, job.log.key))
