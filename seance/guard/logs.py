"""Finding the log of the session that a hook speaks for, and what can be had from it quickly."""

import os
from contextlib import suppress

import msgspec

from seance.agents.base import Client, Log, LogLayout
from seance.agents.hooks import HookEvent
from seance.paths import Home, is_under
from seance.rules.alert_tracker import TrackerMemory
from seance.rules.bans import Bans
from seance.sessions.discovery import Discovery
from seance.sessions.reader import Checkpoint, SessionReader, read_head
from seance.settings import Settings

FIRST_WINDOW = 512 * 1024  # This much of a log's end is read first.
_STORE_TIMEOUT = 0.1


class LastScan(msgspec.Struct):
    """The part of a scan's saved state that the guard uses."""

    checkpoint: Checkpoint
    alerts: TrackerMemory


def log_of(client: Client, event: HookEvent, home: Home, settings: Settings) -> Log:
    """The log may not have been written yet. Its path is empty if there is no telling where it will be."""
    discovery, logs = Discovery(home, settings.roots, only=client), []
    with suppress(OSError):
        logs = client.logs_in(_as_discovered(event.log_path, discovery)) if event.log_path else []
    if len(logs) == 1 and logs[0].has_own_file:
        return logs[0]
    named = (log for log in logs or discovery.logs() if log.session_id == event.session_id)
    return min(named, key=lambda log: log.subagent, default=Log(client.id, "", event.session_id))


def _as_discovered(path: str, discovery: Discovery) -> str:
    """The path as the scan spells it. In Séance a client may know its log by way of a passing folder of links."""
    real = os.path.realpath(path)
    for root in reversed(discovery.roots):
        if is_under(real, real_root := os.path.realpath(root.path)):
            return os.path.join(root.path, os.path.relpath(real, real_root))
    return real


def last_scan(log: Log) -> LastScan | None:
    from seance.store import Store  # It is slow to load, and only a long log needs it.
    from seance.store.positions import reading_state
    from seance.store.schema import StoreError

    with suppress(StoreError, msgspec.ValidationError), Store.existing(_STORE_TIMEOUT) as store:
        return msgspec.convert(reading_state(store, log), LastScan)
    return None


def bans_in(client: LogLayout, log: Log) -> Bans:
    """A long log is read on from its last scan. If that is far behind, its bans may have been lifted unseen."""
    reader, bans = SessionReader(log, client=client), Bans()
    with suppress(OSError):
        if reader.source.seek_near_end(FIRST_WINDOW):
            if saved := last_scan(log):
                scanned = SessionReader(log, Checkpoint(saved.checkpoint.position), client)
                if not scanned.realign() and scanned.position.offset >= reader.position.offset:
                    reader, bans = scanned, saved.alerts.bans
            reader.parser.restore(read_head(log).parser.save())
        for entry in reader.entries():
            bans.take(() if reader.parser.subagent else entry.events)
    return bans
