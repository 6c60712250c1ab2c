"""What the end of a log says, however long the log is."""

import os
from contextlib import suppress
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import TurnEnded, TurnStarted
from seance.sessions.reader import Checkpoint, SessionReader
from seance.sessions.tracker import APPROVAL_GRACE, Status, Tracker
from seance.tail.lines import LINE_LIMIT, open_regular, position_near_end
from seance.text.times import parse_time

_WINDOWS = (2**16, 2**19, 2**22, 2**25, LINE_LIMIT * 2)


class RecentStatus(NamedTuple):
    status: Status
    since: float | None
    decided_by: str


def recent_status(log: Log) -> RecentStatus:
    """Reads ever more of the end until it holds a turn's start or end. May raise OSError."""
    size, modified = os.path.getsize(log.path), os.path.getmtime(log.path)
    for window in _WINDOWS:
        reader, tracker = SessionReader(log, Checkpoint(position_near_end(log.path, window))), Tracker()
        since, decided_by, has_boundary = None, "", False
        for entry in reader.entries():
            for event in entry.events:
                has_boundary = has_boundary or isinstance(event, TurnStarted | TurnEnded)
                before = tracker.status.state
                if tracker.feed(event, 0.0) or tracker.tick(APPROVAL_GRACE) or isinstance(event, TurnEnded):
                    written = parse_time(reader.parser.time_of(entry.record or {})) or modified
                    since = written if since is None or tracker.status.state is not before else since
                    decided_by = f"{type(event).__name__} in its log"
        if has_boundary or window >= size:
            break
    _read_sidecars(reader, tracker, modified)
    return RecentStatus(tracker.status, since, decided_by)


def _read_sidecars(reader: SessionReader, tracker: Tracker, log_modified: float) -> None:
    """An ending in one that is older than the log belongs to an earlier turn."""
    for name in get_client(reader.log.client).sidecars:
        with suppress(OSError), open_regular(os.path.join(os.path.dirname(reader.log.path), name)) as file:
            status = os.fstat(file.fileno())
            if status.st_size <= LINE_LIMIT:
                for event in reader.parser.feed_sidecar(name, file.read(status.st_size)):
                    if status.st_mtime >= log_modified or not isinstance(event, TurnEnded):
                        tracker.feed(event, 0.0)


def last_writer(log: Log) -> int | None:
    """The pid in the last record, for a client that logs one."""
    with suppress(OSError):
        for window in _WINDOWS:
            reader = SessionReader(log, Checkpoint(position_near_end(log.path, window)))
            writers = [reader.parser.writer_of(entry.record or {}) for entry in reader.entries()]
            if writers or window >= os.path.getsize(log.path):
                return next(filter(None, reversed(writers)), None)
    return None
