"""The history that `--live-only` passes over."""

import os
from contextlib import suppress

from seance.agents import get_client
from seance.agents.base import Log
from seance.indexer.catch_up import catch_up_jobs
from seance.indexer.planning import plan_all
from seance.settings import Settings
from seance.store import Store
from seance.store.jobs import Job


class Backlog:
    """The logs as they stood when watching began. One is read only when something new depends on it."""

    def __init__(self, store: Store) -> None:
        self._store, self._settings = store, Settings()
        self._seen: dict[str, Job] = {}  # each log as it last stood
        self._unread: dict[str, Job] = {}

    def pass_over(self, logs: list[Log], settings: Settings) -> None:
        """With new settings, all that has been seen so far is history again."""
        new = (log for log in logs if log.key not in self._seen)
        self._seen |= {job.log.key: job for job in plan_all(new)}
        self._settings, self._unread = settings, dict(self._seen)
        self._read([key for key, job in self._unread.items() if not job.size])  # These have no end to note.

    def absorb(self, changed: list[Log]) -> None:
        """Read the history that these logs build on. The caller then skips the alerts that this raises."""
        keys = [log.key for log in changed]
        for job in plan_all(changed):
            if job.log.key not in self._seen:
                with suppress(OSError):
                    keys += self._sources_of(job)
            self._seen[job.log.key] = job
        self._read(keys)

    def _read(self, keys: list[str]) -> None:
        jobs = [job for key in keys if (job := self._unread.pop(key, None))]
        catch_up_jobs(self._store, jobs, self._settings, lambda _: None)

    def _sources_of(self, job: Job) -> list[str]:
        """A file can be new and yet hold history: it was archived, compressed or forked."""
        from seance.indexer.scan import scan_log  # The rules are slow to load, and are not needed until now.

        log = job.log
        same_session = (old for old in self._unread.values() if old.log.session_id == log.session_id)
        if get_client(log.client).source(log).is_archive:
            self._unread[log.key] = job
        elif moved := next((old for old in same_session if not os.path.exists(old.log.path)), None):
            self._unread[log.key] = job._replace(stamp="", size=min(job.size, moved.size))
        if get_client(log.client).ids_span_sessions and scan_log(job, self._settings).alerts:
            return [key for key, old in self._unread.items() if old.log.client == log.client]
        return []
