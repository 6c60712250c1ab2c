"""Watching the folders in which our agent's log could be written."""

import os
from heapq import nlargest

from seance.agents.sources.document import Document
from seance.linux.birth import FILE_CLOCK_LAG
from seance.monitor.diagnostics import log
from seance.sessions.discovery import Discovery
from seance.tail.folders import FolderWatch
from seance.tail.layout import Level

# Of thousands of old chats, only the folders of this many get a watch. A resume of any other is announced in the log.
_RECENT_LOGS = 100
_POLL_INTERVAL = 0.25


def watch_logs(discovery: Discovery, launched: float, force_polling: bool) -> FolderWatch:
    paths = (path for root in discovery.roots for path in root.layout.walk() if root.client.own_log_at(path))
    recent = nlargest(_RECENT_LOGS, paths, key=_modified)
    recent_folders = set(map(os.path.dirname, recent))

    def is_stale(folder: str, level: Level) -> bool:
        is_old = len(recent) == _RECENT_LOGS and level.is_leaf and folder not in recent_folders
        return is_old and 0 < _modified(folder) < launched - FILE_CLOCK_LAG

    layouts = [root.layout for root in discovery.roots]
    watch = FolderWatch(layouts, log, _POLL_INTERVAL, is_stale, force_polling=force_polling)
    watch.scan()
    return watch


def _modified(path: str) -> float:
    return Document(path).stamp().modified
