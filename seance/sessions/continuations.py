"""A session that has several logs, as after a rewind or a move to a worktree, and which of them it carries on in."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.events import Message, Voice
from seance.sessions.reader import read_head, read_last_turn
from seance.text.times import parse_time


class LogEnding(NamedTuple):
    """How a log ends. A time is 0 if the records have none."""

    written: float
    spoken: float | None  # None if nobody says anything in its last turn
    folder: str


def read_ending(log: Log) -> LogEnding:
    """May raise OSError."""
    reader = read_last_turn(log, get_client(log.client))
    written, spoken, folder = "", None, ""
    for entry in reader.entries():
        written = reader.parser.time_of(entry.record or {}) or written
        folder = reader.parser.folder_at(entry.record or {}) or folder
        if any(isinstance(event, Message) and event.voice is not Voice.INJECTED for event in entry.events):
            spoken = written
    return LogEnding(parse_time(written) or 0.0, None if spoken is None else parse_time(spoken) or 0.0, folder)


def last_written(log: Log) -> float:
    """A file that holds many sessions changes with each of them, so there the session's own records tell.

    The time is 0 for a log that has gone.
    """
    with suppress(OSError):
        own_time = 0.0 if log.has_own_file else log.written or read_ending(log).written
        return own_time or get_client(log.client).source(log).stamp().modified
    return 0.0


def distinct(logs: Iterable[Log]) -> list[Log]:
    """A log that links give several names counts once, under its own name if that is among them."""
    by_place: dict[tuple[str, str], Log] = {}
    for log in logs:
        place = os.path.realpath(log.path), log.session_id
        if place not in by_place or log.path == place[0]:
            by_place[place] = log
    return list(by_place.values())


def current_first(logs: Iterable[Log]) -> list[Log]:
    """The logs of one session, by when each was last spoken in.

    A file's own time only settles a draw, since a client also writes notes into a log that the session has left.
    """
    parts = distinct(logs)
    return sorted(parts, key=_recency, reverse=True) if len(parts) > 1 else parts


def spoken_parts(logs: list[Log]) -> list[Log]:
    """The current log, which comes first, and each other that is neither a stub nor a copy. May raise OSError."""
    if len(logs) == 1:
        return logs
    parts: dict[tuple[str, str], Log] = {}
    for log in logs:
        if not parts or read_ending(log).spoken is not None:
            parts.setdefault((os.path.basename(log.path), read_head(log).started), log)
    return list(parts.values())


def _recency(log: Log) -> tuple[float, float]:
    spoken = None
    with suppress(OSError):
        spoken = read_ending(log).spoken
    return -1.0 if spoken is None else spoken, log.modified()
