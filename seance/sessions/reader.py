"""A log's records as events, from wherever reading last stopped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from typing import Any, NamedTuple

from seance.agents import get_client
from seance.agents.base import Log, LogLayout, Parser
from seance.agents.fields import Record
from seance.agents.sources import Numbered, Stamp
from seance.alerts import RecordPosition
from seance.events import Described, Event, TurnStarted, Unread
from seance.tail.lines import Position
from seance.text.times import parse_time

_FIRST_LOOK, _HEAD_BYTES = 32 * 1024, 4 * 1024 * 1024
_WINDOWS = (2**16, 2**19, 2**22, 2**25, 2**27)


class Entry(NamedTuple):
    line: int
    record: Record | None  # None for a line that could not be decoded, and for a sidecar
    events: Sequence[Event]


class Checkpoint(NamedTuple):
    """Enough to resume reading. It is stored as a JSON list, so a new field goes last and has a default."""

    position: Sequence[Any] = ()
    parser: Record | None = None
    sidecars: Mapping[str, str] = {}  # the version of each that was last read


class SessionReader:
    """A log's source, joined to its client's parser. Whatever reads may raise OSError."""

    def __init__(self, log: Log, checkpoint: Checkpoint | None = None, client: LogLayout | None = None) -> None:
        checkpoint = checkpoint or Checkpoint()
        self.log = log
        self._client = client or get_client(log.client)
        self.source, self.parser = self._client.source(log), self._client.parser(log)
        self.source.position = Position(*checkpoint.position)
        self._sidecars_read = dict(checkpoint.sidecars)
        if checkpoint.parser:
            self.parser.restore(checkpoint.parser)

    @property
    def position(self) -> Position:
        return self.source.position

    def checkpoint(self) -> Checkpoint:
        """The checkpoint is valid once `entries` has run to its end."""
        return Checkpoint(self.position, self.parser.save(), self._sidecars_read)

    def realign(self) -> bool:
        """Call before `entries`. True if the log was replaced or cut short, so that reading starts again."""
        line = self.position.line
        if self.source.realign():
            self.parser, self._sidecars_read = self._client.parser(self.log), {}
            return line > 0
        if self.position.line < line:
            self.parser.retract()
        return False

    def rebuild_parser(self) -> None:
        """Bring a new parser up to the position, by feeding it the records that were read before."""
        earlier, ahead = self._client.source(self.log), self._client.source(self.log)
        ahead.position = position = self.position

        def up_to_position(records: Iterator[Numbered]) -> Iterator[Numbered]:
            return takewhile(lambda numbered: numbered[0] <= position.line, records)

        late = {number for number, _ in up_to_position(ahead.records())}  # A source may keep a place for a record.
        self.parser = self._client.parser(self.log)
        for number, record in up_to_position(earlier.records()):
            if number not in late and not isinstance(record, Unread):
                _parsed(self.parser.feed, record)

    def entries(self, until: int | None = None, admit: Callable[[Record], bool] | None = None) -> Iterator[Entry]:
        """New entries, up to about byte `until`. Records that `admit` refuses never reach the parser."""
        for number, record in self.source.records(until):
            if isinstance(record, Unread):
                yield Entry(number, None, [record])
            elif admit is None or admit(record):
                yield Entry(number, record, _parsed(self.parser.feed, record))

    def time_of(self, entry: Entry) -> float:
        """When the log says that it was written, or 0 if it does not say."""
        return parse_time(self.parser.time_of(entry.record or {})) or 0.0

    def sidecar_entries(self) -> Iterator[tuple[Entry, float]]:
        """An entry for each sidecar that has changed, with the time of the change. Read the log first."""
        for sidecar in self._client.sidecars_of(self.log):
            if (stamp := sidecar.stamp()).mark != self._sidecars_read.get(sidecar.name, ""):
                self._sidecars_read[sidecar.name] = stamp.mark
                events = _parsed(self.parser.feed_sidecar, sidecar.name, sidecar.read())
                yield Entry(self.position.line, None, events), stamp.modified


def _parsed(feed: Callable[..., Sequence[Event]], *content: object) -> Sequence[Event]:
    try:
        return feed(*content)
    except Exception as error:  # noqa: BLE001 - one odd record must not cost the rest of the log
        return [Unread(f"a record that could not be parsed ({type(error).__name__})")]


def stamp_of(log: Log) -> Stamp:
    """The log's stamp, with a mark that also changes when a sidecar does. May raise OSError."""
    client = get_client(log.client)
    stamp = client.source(log).stamp()
    return stamp._replace(mark=" ".join([stamp.mark, *(sidecar.stamp().mark for sidecar in client.sidecars_of(log))]))


class Head(NamedTuple):
    parser: Parser
    lines: int
    started: str
    described: Described
    unread: str  # what first could not be understood, if anything


def read_head(log: Log, client: LogLayout | None = None) -> Head:
    """Read just far enough to know whose session this is, and where. May raise OSError."""
    reader = SessionReader(log, client=client)
    lines, started, described, unread = 0, "", Described(), ""
    for entry in chain(reader.entries(_FIRST_LOOK), reader.entries(_HEAD_BYTES) if reader.source.resumes else ()):
        lines, started = entry.line, started or reader.parser.time_of(entry.record or {})
        for event in entry.events:
            described = described.updated(event) if isinstance(event, Described) else described
            unread = unread or (event.what if isinstance(event, Unread) else "")
        if reader.parser.cwd:
            break
    return Head(reader.parser, lines, started, described, unread)


def read_last_turn(log: Log, client: LogLayout) -> SessionReader:
    """A reader that stands before the start of the last turn, however long the log is. May raise OSError."""
    for window in _WINDOWS:
        trial, reader = SessionReader(log, client=client), SessionReader(log, client=client)
        if not trial.source.seek_near_end(window):
            break
        reader.source.position = trial.position
        if any(isinstance(event, TurnStarted) for entry in trial.entries() for event in entry.events):
            break
    return reader


def record_position(log: Log, parser: Parser, entry: Entry, modified: float) -> RecordPosition:
    """Where an entry stands, for the rules. `modified` stands in for the time of a record that has none."""
    stamp = parser.time_of(entry.record or {})
    time = parse_time(stamp) if stamp.isascii() and stamp.isprintable() else None
    return RecordPosition(
        agent=parser.client,
        session_id=parser.session_id,
        project=parser.project,
        id_scope=parser.project if get_client(log.client).ids_span_sessions else parser.session_id,
        log=log.key,
        line=entry.line,
        timestamp=None if time is None else stamp[:40],
        time=time or modified,
        granted=tuple(parser.granted),
        client_folder=get_client(log.client).folder_of(log),
    )
