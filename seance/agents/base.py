"""What a client's module provides. Everything but `roots` and `Parser.feed` has a default."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from seance.agents.fields import Record, text
from seance.agents.sources import Source
from seance.agents.sources.document import Document
from seance.agents.sources.json_lines import JsonLines
from seance.events import Event, State
from seance.paths import Home, is_under


class Log(NamedTuple):
    """One conversation on disk: a file, or one chat in a database."""

    client: str
    path: str
    session_id: str
    subagent: bool = False
    chat_stamp: str = ""  # for a chat in a database: changes whenever the chat does

    @property
    def key(self) -> str:
        """Names the log for good. It is valid UTF-8, which a file's name need not be."""
        key = f"{self.path}#{self.session_id}" if self.chat_stamp else self.path
        return key if key.isascii() else key.encode(errors="backslashreplace").decode()

    def modified(self) -> float:
        """0 for a log that has gone."""
        try:
            return os.path.getmtime(self.path)
        except OSError:
            return 0.0


class SelfReport(NamedTuple):
    """What a client says of one of its own processes."""

    pid: int
    start_ticks: str  # field 22 of /proc/PID/stat
    written: float
    session_id: str
    cwd: str
    state: State
    since: float | None
    note: str
    path: str


class Parser(ABC):
    """Turns one log's records into events.

    Public attributes are the parser's whole memory. They hold JSON values only, and no text from a
    call, because they are stored so that reading can resume at any line.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self.client = log.client
        self.session_id = log.session_id
        self.subagent = log.subagent
        self.cwd = ""  # where the session began
        self.project = ""  # where it works now
        self.model = ""

    @abstractmethod
    def feed(self, record: Record) -> Sequence[Event]:
        """The events in one record, whatever its shape."""

    def time_of(self, record: Record) -> str:
        return text(record.get("timestamp"))

    def writer_of(self, record: Record) -> int | None:
        """The pid that wrote a record, where the client logs one."""
        return None

    def can_skip(self, line: bytes, outcomes: bool) -> bool:
        """Whether a reader that wants only steps, and perhaps their outcomes, may leave a line undecoded."""
        return False

    def retract(self) -> None:  # noqa: B027 - most parsers have nothing to undo
        """The client has replaced the line that was fed last."""

    def feed_sidecar(self, name: str, content: bytes) -> Sequence[Event]:
        """The events in a new version of one of `Client.sidecars`."""
        return ()

    def save(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)

    def _work_in(self, folder: str) -> None:
        """Note a working folder. One inside the project, or above it, is only a `cd`."""
        self.cwd = self.cwd or folder
        if is_under(folder, self.cwd):
            self.project = self.cwd
        elif folder and not is_under(folder, self.project) and not is_under(self.cwd, folder):
            self.project = folder


class Client(ABC):
    name: ClassVar[str]
    patterns: ClassVar[tuple[str, ...]]  # globs for its logs, below a root
    analysis_version: ClassVar[int] = 1  # raised when the same log would give other steps, so that it is read again
    programs: ClassVar[tuple[str, ...]] = ()  # what its processes are called
    sidecars: ClassVar[tuple[str, ...]] = ()  # files beside a log that can be ahead of it
    delegating_tools: ClassVar[tuple[str, ...]] = ()  # a log that appears while one runs is a sub-agent's
    resume_flags: ClassVar[tuple[str, ...]] = ()  # arguments that make it append to an older log
    shares_logs_with: ClassVar[str] = ""
    ids_span_sessions: ClassVar[bool] = False  # a fork or resume copies calls, ids and all
    logs_pid: ClassVar[bool] = False
    logs_approvals: ClassVar[bool] = True
    own_session_variables: ClassVar[tuple[str, ...]] = ()  # tell a command which session ran it
    own_presence_variables: ClassVar[tuple[str, ...]] = ()  # tell it only which client did

    def __init__(self, client_id: str) -> None:
        self.id = client_id

    @abstractmethod
    def roots(self, home: Home) -> list[str]: ...

    @abstractmethod
    def parser(self, log: Log) -> Parser: ...

    def source(self, log: Log) -> Source:
        return JsonLines(log.path)

    def sidecars_of(self, log: Log) -> list[Document]:
        return [Document(os.path.join(os.path.dirname(log.path), name)) for name in self.sidecars]

    def logs_in(self, path: str) -> list[Log]:
        """The conversations in a file that matched `patterns`. May raise OSError."""
        return [Log(self.id, path, os.path.basename(path).partition(".")[0])]

    def logs_changed_in(self, path: str) -> list[Log]:
        """The conversations that a change to this file may have added to. May raise OSError."""
        return self.logs_in(path)

    def own_log_at(self, path: str) -> Log | None:
        """The conversation that has this file to itself, so that a process which writes the file is behind it."""
        return next(iter(self.logs_in(path)), None)

    def read_delays(self, path: str) -> tuple[float, ...]:
        """How long after a write to this file its effect may show. The file is read after each delay."""
        return (0.0,)

    def best_copies(self, logs: Iterable[Log]) -> list[Log]:
        """Leave out the logs that are only a poorer copy of another among them."""
        return list(logs)

    def rewrites_open_turn(self, log: Log) -> bool:
        """Whether lines of this log may change until their turn has ended."""
        return False

    def is_renamed(self, old_path: str, log: Log) -> bool:
        """Whether the client has moved the log that was at `old_path` to where `log` is."""
        return False

    def folder_names(self, cwd: str) -> list[str]:
        """What the client calls a project's log folder. Empty if it has no such folders."""
        return []

    def likely_paths(self, cwd: str, session_id: str) -> list[str]:
        """Where, below a root, the log of a session in `self_reports` would be."""
        return []

    def self_reports(self, root: str) -> Iterator[SelfReport]:
        return iter(())

    def is_daemon(self, arguments: Sequence[str]) -> bool:
        """Whether a process writes logs on behalf of terminals other than its own."""
        return False

    def announces_itself(self, home: Home) -> bool:
        """Whether the client's own hooks already tell Séance when a turn ends."""
        return False

    def skills_folder(self, home: Home) -> str | None:
        return None
