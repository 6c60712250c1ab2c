"""What a log adds to a dialog: the whole of a call that the pane cuts short, and an id that the pane lacks."""

import math
import time
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Log
from seance.agents.sources import Stamp
from seance.events import Ending, Event, Message, Step, Voice
from seance.live.rows import AgentRow
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.reader import Checkpoint, SessionReader
from seance.settings import AgentSettings

_HELPERS_READ = 8


class LoggedTurn(NamedTuple):
    """The open turn, or else the last one. Its text is not masked."""

    started: float = 0.0
    ending: Ending | None = None
    message: str = ""  # the agent's latest
    calls_made: int = 0
    open_calls: tuple[tuple[Step, ...], ...] = ()  # the oldest first, and then those of its sub-agents
    has_helpers: bool = False
    ends: tuple[tuple[Log, Checkpoint], ...] = ()  # where the reading of each log stopped


class Sequel:
    """What a turn's logs have gained since it was read, even if another turn has begun."""

    def __init__(self, turn: LoggedTurn) -> None:
        self._readers = [SessionReader(log, deepcopy(end)) for log, end in turn.ends]  # The turn is a cached one.
        self._events: list[Event] = []

    def events(self) -> list[Event]:
        for reader in list(self._readers):
            with suppress(OSError):
                if reader.realign():  # Its old records would pass for new ones.
                    self._readers.remove(reader)
                else:
                    self._events += (event for entry in reader.entries() for event in entry.events)
        return self._events


class _Listener(FollowedSession):
    """The tracker keeps one step of each call, and only the telling sentence of a message."""

    def __init__(self, log: Log) -> None:
        super().__init__(get_client(log.client), log, AgentSettings(), Owner())
        self.calls: dict[str, list[Step]] = {}
        self.message = ""

    def ends(self) -> tuple[tuple[Log, Checkpoint], ...]:
        return ((self.log, self._reader.checkpoint()),) if self._reader else ()

    def _on_turn_start(self) -> None:
        super()._on_turn_start()
        self.calls, self.message = {}, ""

    def _feed(self, event: Event, when: float, cause: str | Event) -> None:
        super()._feed(event, when, cause)
        match event:
            case Step() if event not in self.calls.setdefault(event.id, []):
                self.calls[event.id].append(event)
            case Message(Voice.ASSISTANT, text):
                self.message = text


def logged_turn(row: AgentRow) -> LoggedTurn:
    """It is empty for a log that is missing or cannot be read."""
    client = get_client(row.agent)
    with suppress(OSError):
        logs = client.logs_in(row.log) if row.log else []
        if log := next((log for log in logs if log.has_own_file or log.session_id == row.session_id), None):
            turn = _last_turn(log, client.source(log).stamp())
            nearby = sorted(client.nearby_logs(log), key=Log.modified) if turn.has_helpers else []
            for helper in (_last_turn(one, client.source(one).stamp()) for one in nearby[-_HELPERS_READ:]):
                turn = turn._replace(open_calls=turn.open_calls + helper.open_calls, ends=turn.ends + helper.ends)
            return turn
    return LoggedTurn()


@lru_cache(maxsize=32)
def _last_turn(log: Log, stamp: Stamp) -> LoggedTurn:
    """A waiting agent writes nothing, so a screen that keeps asking reads its log once."""
    session = _Listener(log)
    session.read(time.time())
    tracker = session.tracker
    steps, has_helpers = tracker.open_steps, bool(tracker.helpers)
    session.tick(math.inf)
    return LoggedTurn(
        session.turn.started if session.turn else 0.0,
        tracker.ending and tracker.ending.ending,
        session.message or (tracker.ending.message if tracker.ending else ""),
        len(session.calls),
        tuple(tuple(session.calls.get(step.id, [step])) for step in steps),
        has_helpers or any(step.name in session.client.delegating_tools for step in steps),
        session.ends(),
    )
