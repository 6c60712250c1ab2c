"""Keeping the store up to date as logs are written."""

import math
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from seance.agents.base import Log
from seance.indexer.catch_up import Progress, catch_up, close_open_calls, run
from seance.linux.waiting import wait
from seance.live.agent import LiveAgent
from seance.paths import abbreviate
from seance.sessions.discovery import Discovery, Root, Warn
from seance.sessions.past import helper_logs
from seance.settings import Settings
from seance.store import Store
from seance.store.fallback import FallbackStore
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout

if TYPE_CHECKING:
    from seance.indexer.replay import Replays


class Follower:
    def __init__(self, store: Store, discovery: Discovery, settings: Settings, warn: Warn, interval: float) -> None:
        self._store, self._discovery, self._settings, self._warn = store, discovery, settings, warn
        self._watch = FolderWatch(
            [root.layout for root in discovery.roots], warn, interval, force_polling=settings.poll
        )
        self._roots_watched = len(discovery.roots)
        self.changed_paths: list[str] = []  # every watched file that the last `wait` heard of
        self._replays: Replays = {}
        self._looks_due: dict[str, list[float]] = {}
        self._known_gaps: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._watch.close()

    def read_history(self, progress: Progress | None = None, logs: list[Log] | None = None) -> None:
        catch_up(self._store, self.start() if logs is None else logs, self._settings, self._warn, progress)
        self._known_gaps = {(key, what) for key, counts in self._store.not_understood() for what in counts}

    def start(self) -> list[Log]:
        """Begin watching. Returns every log."""
        self._watch_reports(self._discovery.roots)
        return list(self._discovery.logs_at(self._watch.scan()))

    def include(self, layout: Layout) -> None:
        """Have `changed_paths` tell of these files too."""
        self._watch.include(layout)

    def wait(self, descriptors: Iterable[int], timeout: float | None) -> list[Log]:
        """Sleep until something needs us. Returns the logs that changed, if that was it."""
        looks_due = (due[0] - time.monotonic() for due in self._looks_due.values())
        fallback = self._store if isinstance(self._store, FallbackStore) else None
        if not (found := self._watch_new_roots()):
            timeouts = (self._watch.timeout(), timeout, fallback.retry_timeout() if fallback else None, *looks_due)
            wait([*self._watch.descriptors, *descriptors], *timeouts)
        if fallback and (unstored := fallback.retry()):
            run(fallback, unstored, self._settings, self._warn, None, trust_stamps=False)
        now, paths, changed = time.monotonic(), [], [*found, *self._watch.changes()]
        for path in changed:
            soonest, *later = (now + delay for delay in self._discovery.read_delays(path))
            # The first look is never put off, or a file that is always busy would never be read.
            self._looks_due[path] = [min(soonest, self._looks_due.get(path, [math.inf])[0]), *later]
        for path, due in list(self._looks_due.items()):
            if due[0] <= now:
                paths.append(path)
                del due[0]
            if not due:
                del self._looks_due[path]
        self.changed_paths = list(dict.fromkeys([*changed, *paths]))
        return list(dict.fromkeys(self._discovery.logs_at(paths, only_changed=True)))

    def read(self, logs: list[Log]) -> None:
        # A file's time moves in coarse ticks, so a write that we have just heard of may not show in its stamp.
        catch_up(self._store, logs, self._settings, self._warn, trust_stamps=len(logs) > 100, replays=self._replays)
        for log in logs:
            for key, counts in self._store.not_understood(log.key):
                for what in (what for what in counts if (key, what) not in self._known_gaps):
                    self._known_gaps.add((key, what))
                    self._warn(f"Not understood in {abbreviate(key)}: {what}")

    def read_last_of(self, dead: LiveAgent) -> None:
        """An agent that died in mid-turn will log no result for its open calls."""
        session = dead.session
        helpers = list(helper_logs(dead.client, session.log, session.session_id, dead.launch.top.started))
        # The prompt that was open may have been a sub-agent's, while the session's own call ran.
        unapproved = "" if helpers else dead.unapproved_call
        close_open_calls(self._store, [session.log, *helpers], unapproved, self._settings, self._warn)

    def _watch_new_roots(self) -> list[str]:
        """An agent's own environment can name a folder that was not known. Returns the files in such folders."""
        new, self._roots_watched = self._discovery.roots[self._roots_watched :], len(self._discovery.roots)
        layouts = [*(root.layout for root in new), *self._discovery.other_layouts]
        self._discovery.other_layouts.clear()
        return [*self._watch_reports(new), *(path for layout in layouts for path in self._watch.include(layout))]

    def _watch_reports(self, roots: list[Root]) -> list[str]:
        layouts = [Layout(root.path, [root.report_pattern]) for root in roots if root.report_pattern]
        return [path for layout in layouts for path in self._watch.include(layout)]
