"""A log's turns, read after the event. The state machine that the live screens use says how each ended."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from seance.agents import get_client
from seance.agents.base import Client, Log, Parser
from seance.events import Delegated, Described, Ending, Event, Message, TurnEnded, TurnStarted, Unread, Voice
from seance.linux.birth import FILE_CLOCK_LAG
from seance.sessions.reader import Entry, SessionReader, read_head
from seance.sessions.tracker import Status, Tracker
from seance.text.times import parse_time
from seance.turns.recorder import Recorder
from seance.turns.turn import Turn


class PlacedTurn(NamedTuple):
    turn: Turn
    last_line: int


class History:
    """Reads one log from its start, and only ever forwards. Whatever reads may raise OSError."""

    def __init__(self, log: Log, client: Client | None = None, reader: SessionReader | None = None) -> None:
        client = client or get_client(log.client)
        self._reader, self._tracker = reader or SessionReader(log, client=client), Tracker()
        self._recorder = Recorder(client.prompts_steer)
        self._entries = self._reader.entries()
        self._line = 0
        self._time = 0.0
        self._passed: list[PlacedTurn] = []
        self.parser, self.described = self._reader.parser, Described()
        self.last_ended: Turn | None = None
        self.unread: Counter[str] = Counter()

    @property
    def parent(self) -> str:
        return _parent_of(self.parser)

    def turn_at(self, line: int) -> Turn | None:
        """The turn as it stood just after this line. It changes when a later line is asked for."""
        while self._line < line and (entry := next(self._entries, None)):
            self._take(entry)
            self._passed.clear()
        return self._recorder.turn

    def turns(self) -> Iterator[PlacedTurn]:
        """The remaining turns. Each comes once the next has begun, so that it holds any results that were late."""
        for entry in self._entries:
            self._take(entry)
            yield from self._passed
            self._passed.clear()
        for entry, _ in self._reader.sidecar_entries():  # A turn's end may be told nowhere else.
            if any(isinstance(event, TurnEnded) and not event.tentative for event in entry.events):
                for event in entry.events:
                    self._feed(event, self._time)
        if self._recorder.turn:
            yield PlacedTurn(self._recorder.turn, self._reader.position.line)

    def last_turn_ending_on(self, said: str) -> Turn | None:
        """The last turn, as it will be once the client has logged this closing message and the turn's end."""
        for _ in self.turns():
            pass
        if self._recorder.turn and not self._recorder.turn.ending:
            if said:
                self._feed(Message(Voice.ASSISTANT, said), self._time)
            self._recorder.end(TurnEnded(Ending.COMPLETED), self._time)
        return self._recorder.turn

    def _take(self, entry: Entry) -> None:
        record, parser, self._line = entry.record or {}, self.parser, entry.line
        usage = parser.usage_of(record)
        if not (entry.events or usage):
            return
        time = parse_time(parser.time_of(record)) or self._time
        is_inherited = parser.subagent and parser.is_inherited(record)
        if usage and not is_inherited:
            self._recorder.feed(usage, time, parser.project)
        for event in entry.events:
            if type(event) is Described:
                self.described = self.described.updated(event)
            elif type(event) is Unread:
                self.unread[event.what] += 1
            elif type(event) is Delegated:  # A turn is over once it has ended, whatever works on in the background.
                continue
            elif not is_inherited or type(event) is TurnStarted:
                self._feed(event, time)
        self._time = time

    def _feed(self, event: Event, time: float) -> None:
        recorder, tracker = self._recorder, self._tracker
        if recorder.starts_turn(event, time):
            if last := recorder.turn:
                if not last.ending:
                    ending = Ending.COMPLETED if last.has_answered else Ending.INTERRUPTED
                    self._note(tracker.feed(TurnEnded(ending), time))
                    recorder.begin(time)
                self._passed.append(PlacedTurn(last, self._line - 1))
            tracker.feed(TurnStarted(), time)
        recorder.feed(event, time, self.parser.project)
        if not (type(event) is TurnStarted and tracker.in_turn):
            self._note(tracker.feed(event, time))
        if type(event) is TurnEnded:
            self._note(tracker.skip_grace())

    def _note(self, status: Status | None) -> None:
        if status and status.ended:
            self.last_ended = self._recorder.end(status.ended, 0.0)


def helper_logs(client: Client, log: Log, session_id: str, since: float = 0.0) -> Iterator[Log]:
    """The logs of a session's sub-agents, and of theirs, that have been written since a time."""
    below: dict[str, list[tuple[Log, str]]] = {}
    for nearby in client.nearby_logs(log):
        with suppress(OSError):
            if nearby.modified() + FILE_CLOCK_LAG >= since:
                parser = read_head(nearby, client).parser
                below.setdefault(_parent_of(parser), []).append((nearby, parser.session_id))
    parents = [session_id]
    while parents:
        for helper, own_id in below.pop(parents.pop(), ()):
            parents.append(own_id)
            yield helper


def helper_turns(client: Client, log: Log, session_id: str, since: float) -> list[Turn]:
    """The turns that a session's sub-agents have begun since a time."""
    turns: list[Turn] = []
    for helper in helper_logs(client, log, session_id, since):
        with suppress(OSError):
            turns += (turn for turn, _ in History(helper, client).turns() if turn.started >= since)
    return turns


def _parent_of(parser: Parser) -> str:
    """The id of the session that a sub-agent works for. It is empty for any other log."""
    return (parser.parent_id or parser.session_id) if parser.subagent else ""
