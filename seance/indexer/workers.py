"""Running scans: on every core when there is much to read, else here."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from seance.indexer.replay import Replays
from seance.indexer.scan import scan_log
from seance.linux.pidfds import die_with_parent
from seance.sessions.discovery import cannot_read
from seance.settings import Settings
from seance.store.jobs import Job, Scan

_WORTH_FORKING = 16 * 1024 * 1024
_BATCH_BYTES = 4 * 1024 * 1024
_MAX_WORKERS = 16

Batch = list[Scan | str]  # a string says why a log could not be read


def run_jobs(jobs: Sequence[Job], settings: Settings, replays: Replays, follows: bool) -> Iterator[Batch]:
    """A replay is kept while its log is unfinished, or for good if the caller follows the logs.

    Only this process can keep one, so it reads the later slices of a long log itself.
    """
    keeps_all = follows and sum(job.cost for job in jobs) <= _WORTH_FORKING  # More is history, and not live work.
    work = partial(_scan_batch, settings=settings, keeps_all=keeps_all)
    here = [job for job in jobs if keeps_all or job.is_continued]
    yield from map(partial(work, replays=replays), _batches(here))
    yield from _in_batches([job for job in jobs if not (keeps_all or job.is_continued)], partial(work, replays=None))


def _in_batches(jobs: Sequence[Job], work: Callable[[list[Job]], Batch]) -> Iterator[Batch]:
    """`work` must survive pickling."""
    batches = list(_batches(jobs))
    workers = min(len(os.sched_getaffinity(0)), len(batches), _MAX_WORKERS)
    done = 0
    # Forking is unsafe beside other threads, and spawning would put the working directory on the import path.
    if workers > 1 and sum(job.cost for job in jobs) > _WORTH_FORKING and threading.active_count() == 1:
        for result in _in_parallel(batches, work, workers):
            done += 1
            yield result
    for batch in batches[done:]:
        yield work(batch)


def _in_parallel(batches: list[list[Job]], work: Callable[[list[Job]], Batch], workers: int) -> Iterator[Batch]:
    """Stops early if the processes cannot be had or one dies. The caller does the rest."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        pool = ProcessPoolExecutor(workers, get_context("fork"), _become_worker)
    except (OSError, NotImplementedError):
        return
    try:
        yield from pool.map(work, batches)
    except (BrokenExecutor, BlockingIOError):
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _become_worker() -> None:
    die_with_parent()
    gc.freeze()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Newest first, so that recent sessions can be asked about while the rest is read."""
    batch: list[Job] = []
    cost = 0
    for job in sorted(jobs, key=lambda job: job.log.written or job.modified, reverse=True):
        batch.append(job)
        cost += job.cost
        if cost >= _BATCH_BYTES:
            yield batch
            batch, cost = [], 0
    if batch:
        yield batch


def _scan_batch(jobs: list[Job], settings: Settings, replays: Replays | None, keeps_all: bool) -> Batch:
    results: Batch = []
    for job in jobs:
        try:
            results.append(scan := scan_log(job, settings, replays))
            if replays and scan.finished and not keeps_all:
                replays.pop(job.log.key, None)
        except Exception as error:  # noqa: BLE001 - one failing log must not take the others down
            results.append(cannot_read(job.log.path, error))
    return results
