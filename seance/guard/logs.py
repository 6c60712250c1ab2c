"""Finding the log of the session that a hook speaks for."""

import os
from contextlib import suppress

from seance.agents.base import Client, Log
from seance.agents.hooks import HookEvent
from seance.paths import Home, is_under
from seance.sessions.discovery import Discovery
from seance.settings import Settings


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
