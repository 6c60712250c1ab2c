"""A session that is read after the event, by its log's own clock."""

import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from enum import StrEnum

from seance.agents import get_client
from seance.agents.base import Client, Log, Parser
from seance.events import Ending, Event, Message, State, TurnEnded, Voice, WentOn, Working
from seance.linux.birth import FILE_CLOCK_LAG
from seance.sessions.reader import Entry, SessionReader, read_head
from seance.sessions.session import Session
from seance.sessions.tracker import Status, needs_user
from seance.settings import AgentSettings
from seance.text.times import parse_time
from seance.turns.receipt import Work
from seance.turns.turn import Turn

StoredWork = Callable[[Log, float], list[Work] | None]  # of a log's turns since a time; None if it must be read


class Phase(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"  # It needs the user.
    IDLE = "idle"

    @classmethod
    def of(cls, state: State, ending: Ending | None) -> "Phase":
        return cls.WAITING if needs_user(state, ending) else cls.RUNNING if state is State.RUNNING else cls.IDLE


class PastSession(Session):
    """Its times are 0 for a log that has none."""

    def __init__(self, log: Log, client: Client | None = None) -> None:
        super().__init__(client or get_client(log.client), log, AgentSettings())
        self.started = 0.0
        self.phases: list[tuple[int, float, Phase]] = []  # the line and time at which each began
        self.ended: list[Turn] = []  # the turns that the last record ended
        self.passed: list[Turn] = []  # those that it followed with another, so that no late result can change them
        self._line, self._logged, self._clock = 0, 0.0, 0.0

    def take(self, parser: Parser, entry: Entry) -> None:
        self._line, self.ended, self.passed = entry.line, [], []
        if entry.events and (logged := parse_time(parser.time_of(entry.record or {}))):
            self._logged, self.started = logged, self.started or logged
            self._clock = min(logged, time.time())  # One wrong date must not put every later phase in the future.
        turn = self.turn
        self._take(parser, entry, self._clock, self._logged)
        if self.tracker.ending_in_grace:
            # The next record says whether an ending holds, so its grace is not waited for.
            self._note(self.tracker.skip_grace(), self._clock, "")
        if self.turn is not turn:
            self.passed = [one for one in dict.fromkeys([turn, *self.ended]) if one and one is not self.turn]

    def take_sidecar(self, parser: Parser, entry: Entry, written: float) -> bool:
        """Returns whether it ended the turn. Unless it does, its calls are left for the log to tell."""
        self.ended, ending = [], next((event for event in entry.events if type(event) is TurnEnded), None)
        if ending and not ending.tentative:
            self._take(parser, entry._replace(record={}), self._clock, self._logged)
        elif ending and written + FILE_CLOCK_LAG >= self.last_event:  # An older one is left from an earlier turn.
            self._feed(ending._replace(tentative=False), self._clock, ending)
        return bool(self.ended)

    def turns(self, reader: SessionReader) -> Iterator[Turn]:
        """Read to the log's end. May raise OSError."""
        for entry in reader.entries():
            self.take(reader.parser, entry)
            yield from self.passed
        for entry, written in reader.sidecar_entries():
            self.take_sidecar(reader.parser, entry, written)
        if self.turn:
            yield self.turn

    def close_on(self, parser: Parser, said: str) -> None:
        """End an open turn as the client is about to, on this closing message."""
        if self.turn and not self.turn.ending:
            closing = [Message(Voice.ASSISTANT, said)] if said else []
            self.take(parser, Entry(self._line, {}, [*closing, TurnEnded(Ending.COMPLETED)]))

    def _on_status(self, status: Status, when: float, cause: str | Event) -> None:
        if type(cause) is WentOn and self.phases and self.phases[-1][2] is not Phase.RUNNING:
            self.phases.pop()  # The turn had not ended after all.
        self._enter(Phase.of(status.state, status.ended and status.ended.ending), when)

    def _on_turn_end(self, turn: Turn, is_marked: bool) -> None:
        self.ended.append(turn)
        if not is_marked:  # No record ended it, so its open calls are dropped too.
            self._enter(Phase.IDLE, turn.latest)
            self.tracker.feed(Working(), self._clock)
            self._enter(Phase.RUNNING, self._clock)

    def _enter(self, phase: Phase, when: float) -> None:
        _, earliest, last = self.phases[-1] if self.phases else (0, 0.0, None)
        if when and phase is not last:
            self.phases.append((self._line, max(when, earliest), phase))


def turns_of(log: Log, client: Client | None = None) -> Iterator[Turn]:
    """May raise OSError."""
    return PastSession(log, client).turns(SessionReader(log, client=client))


def subagent_logs(
    client: Client, log: Log, session_id: str, since: float = 0.0, not_subagents: Container[str] = ()
) -> Iterator[Log]:
    """The logs of a session's sub-agents, and of theirs, that have been written since a time.

    `not_subagents` are the keys of logs that are known to be no sub-agent's, which need not be opened.
    """
    below: dict[str, list[tuple[Log, str]]] = {}
    for nearby in client.nearby_logs(log):
        with suppress(OSError):
            if nearby.key not in not_subagents and nearby.modified() + FILE_CLOCK_LAG >= since:
                parser = read_head(nearby, client).parser
                below.setdefault(parent_of(parser), []).append((nearby, parser.session_id))
    parents = [session_id]
    while parents:
        for subagent, own_id in below.pop(parents.pop(), ()):
            parents.append(own_id)
            yield subagent


def subagent_work(client: Client, log: Log, session_id: str, since: float, stored: StoredWork | None) -> list[Work]:
    """The work of the turns that a session's sub-agents have begun since a time."""
    work: list[Work] = []
    for subagent in subagent_logs(client, log, session_id, since):
        with suppress(OSError):
            known = stored(subagent, since) if stored else None
            work += (
                (turn.work() for turn in turns_of(subagent, client) if turn.started >= since)
                if known is None
                else known
            )
    return work


def parent_of(parser: Parser) -> str:
    """The id of the session that a sub-agent works for. It is empty for any other log."""
    return (parser.parent_id or parser.session_id) if parser.subagent else ""
