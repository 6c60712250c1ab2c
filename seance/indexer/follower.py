"""Watching for changed logs, and returning each once its change can be read."""

import math
import os
import time
from collections.abc import Iterable

from seance.agents.base import Log
from seance.linux.waiting import wait
from seance.sessions.discovery import Discovery, Root, Warn
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout


class Follower:
    def __init__(self, discovery: Discovery, files: list[str], warn: Warn, interval: float, polls: bool) -> None:
        """`changed_paths` tells of `files` too."""
        layouts = [Layout(folder, [name]) for folder, name in map(os.path.split, files)]
        self._watch = FolderWatch(
            [*layouts, *(root.layout for root in discovery.roots)], warn, interval, force_polling=polls
        )
        self._discovery, self._roots_watched = discovery, len(discovery.roots)
        self.changed_paths: list[str] = []  # every watched file that changed during the last `wait`
        self._looks_due: dict[str, list[float]] = {}

    def close(self) -> None:
        self._watch.close()

    def start(self) -> list[Log]:
        """Begin watching. Returns every log."""
        self._watch_reports(self._discovery.roots)
        return list(self._discovery.logs_at(self._watch.scan()))

    def wait(self, descriptors: Iterable[int], *timeouts: float | None) -> list[Log]:
        """Sleep until something needs us. Returns the logs that changed, if that was it."""
        looks_due = (due[0] - time.monotonic() for due in self._looks_due.values())
        if not (found := self._watch_new_roots()):
            wait([*self._watch.descriptors, *descriptors], self._watch.timeout(), *timeouts, *looks_due)
        now, paths, changed = time.monotonic(), [], [*found, *self._watch.changes()]
        for path in changed:
            soonest, *later = (now + delay for delay in self._discovery.read_delays(path))
            # The first read is never postponed, or a file that is always busy would never be read.
            self._looks_due[path] = [min(soonest, self._looks_due.get(path, [math.inf])[0]), *later]
        for path, due in list(self._looks_due.items()):
            if due[0] <= now:
                paths.append(path)
                del due[0]
            if not due:
                del self._looks_due[path]
        self.changed_paths = list(dict.fromkeys([*changed, *paths]))
        return list(dict.fromkeys(self._discovery.logs_at(paths, only_changed=True)))

    def _watch_new_roots(self) -> list[str]:
        """An agent's own environment can name a folder that was not known. Returns the files in such folders."""
        new, self._roots_watched = self._discovery.roots[self._roots_watched :], len(self._discovery.roots)
        layouts = [*(root.layout for root in new), *self._discovery.other_layouts]
        self._discovery.other_layouts.clear()
        return [*self._watch_reports(new), *(path for layout in layouts for path in self._watch.include(layout))]

    def _watch_reports(self, roots: list[Root]) -> list[str]:
        layouts = [Layout(root.path, [root.report_pattern]) for root in roots if root.report_pattern]
        return [path for layout in layouts for path in self._watch.include(layout)]
