"""An agent that the user has named and whose format is unknown. All that can be read is that it wrote."""

from collections.abc import Iterator, Sequence

from seance.agents.base import Client, Log, Parser
from seance.agents.fields import Record
from seance.agents.sources import LineFilter, Numbered, Source
from seance.events import Event
from seance.paths import Home


class AnyAgent(Client):
    has_sessions = False

    def __init__(self, name: str, folder: str, pattern: str) -> None:
        super().__init__(name)
        self.name, self.patterns, self._folder = name, (f"**/{pattern}",), folder

    @property
    def key(self) -> tuple[str, ...]:
        return self.id, self._folder, *self.patterns

    def roots(self, home: Home) -> list[str]:
        return [self._folder]

    def logs_in(self, path: str) -> list[Log]:
        return [Log(self.id, path, "")]

    def source(self, log: Log) -> Source:
        return _Opaque(log.path)

    def parser(self, log: Log) -> Parser:
        return _NoEvents(log)


class _Opaque(Source):
    def realign(self) -> bool:
        return False

    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        return iter(())


class _NoEvents(Parser):
    def feed(self, record: Record) -> Sequence[Event]:
        return ()
