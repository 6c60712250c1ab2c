"""`status --short`."""

from collections import Counter

from seance.agents import CLIENT_IDS
from seance.events import State
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import load_settings
from seance.watcher.overview import overview


def status_line() -> str:
    settings = load_settings(CLIENT_IDS)
    rows = overview(Discovery(Home.current(), settings.roots), settings, warn=lambda _: None)
    states = Counter(row.agent.state for row in rows)
    parts = [
        f"{states[state]} {state.lower()}" for state in (State.NEEDS_INPUT, State.RUNNING, State.IDLE) if states[state]
    ]
    critical = sum(row.critical for row in rows)
    return (", ".join(parts) or "no agents") + (f" | {critical} critical" if critical else "")
