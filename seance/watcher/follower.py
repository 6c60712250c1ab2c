"""Keeping the store up to date as logs are written."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress

from seance.agents.base import Log
from seance.paths import abbreviate
from seance.sessions.discovery import Discovery, Notice
from seance.settings import Settings
from seance.tail.folders import FolderWatch
from seance.tail.waiting import wait
from seance.watcher.catch_up import Progress, catch_up, run
from seance.watcher.jobs import Job, plan, store_key
from seance.watcher.store import Store

# A database's commit shows only some time after the write that we hear of, and with no event of its own.
_LOOKS = (0.05, 0.5, 3.0)


class Follower:
    def __init__(self, store: Store, discovery: Discovery, settings: Settings, notice: Notice, interval: float) -> None:
        self._store, self._discovery, self._settings, self._notice = store, discovery, settings, notice
        self._watch = FolderWatch([root.layout for root in discovery.roots], notice, interval)
        self._skipped: dict[str, Job] = {}
        self._looks_due: dict[str, list[float]] = {}
        self._known_gaps: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._watch.close()

    def read_history(self, progress: Progress | None = None) -> None:
        catch_up(self._store, self._discovery.logs_at(self._watch.scan()), self._settings, self._notice, progress)
        self._known_gaps = {(key, what) for key, counts in self._store.not_understood() for what in counts}

    def skip_history(self) -> None:
        """Note where each log ends. Its history is read only if it grows, for the context that new calls need."""
        for log in self._discovery.logs_at(self._watch.scan()):
            with suppress(OSError):
                self._skipped[log.key] = plan(log)
        # A chat in a database has no end to note, so it is read now.
        self.absorb_skipped([job.log for job in self._skipped.values() if job.log.chat_stamp])

    def wait(self, descriptors: Iterable[int], timeout: float | None) -> list[Log]:
        """Sleep until something needs us. Returns the logs that changed, if that was it."""
        looks_due = (due[0] - time.monotonic() for due in self._looks_due.values())
        wait([*self._watch.descriptors, *descriptors], self._watch.timeout(), timeout, *looks_due)
        now, paths = time.monotonic(), []
        for path in self._watch.changes():
            if not self._discovery.is_database(path):
                paths.append(path)
            else:  # never put off the first look, or a database that is always busy would never be read
                first = self._looks_due.get(path, [math.inf])[0]
                self._looks_due[path] = [min(first, now + _LOOKS[0]), *(now + delay for delay in _LOOKS[1:])]
        for path, due in list(self._looks_due.items()):
            if due[0] <= now:
                paths.append(path)
                del due[0]
            if not due:
                del self._looks_due[path]
        return list(dict.fromkeys(self._discovery.logs_at(paths, only_changed=True)))

    def absorb_skipped(self, logs: list[Log]) -> None:
        """Read the skipped history of these logs. The caller then passes over the news that it makes."""
        jobs = [job for log in logs if (job := self._skipped.pop(log.key, None))]
        run(self._store, jobs, self._settings, lambda _: None, None, trust_stamps=True)

    def read(self, logs: list[Log]) -> None:
        # A file's time moves in coarse ticks, so a write that we have just heard of may not show in its stamp.
        catch_up(self._store, logs, self._settings, self._notice, trust_stamps=len(logs) > 100)
        for log in logs:
            for key, counts in self._store.not_understood(store_key(log)):
                for what in (what for what in counts if (key, what) not in self._known_gaps):
                    self._known_gaps.add((key, what))
                    self._notice(f"Not understood in {abbreviate(key)}: {what}")
