"""Where a client keeps its logs and status files, and how they are read."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from glob import iglob

from seance.agents.base.log import Log, SelfReport
from seance.agents.base.parser import Parser
from seance.agents.sources import Source
from seance.agents.sources.document import Document
from seance.agents.sources.json_lines import JsonLines
from seance.paths import Home


class LogLayout(ABC):
    """Everything but `patterns`, `roots` and `parser` has a default."""

    patterns: tuple[str, ...]  # globs for its logs, below a root
    analysis_version = 1  # raised when the same log would give other steps, so that history is read again
    sidecars: tuple[str, ...] = ()  # files beside a log that can be ahead of it
    report_pattern = ""  # a glob for its status files, below a root
    shares_logs_with = ""  # the client whose folders it writes in
    has_sessions = True  # False if its files are only a sign of activity
    ids_span_sessions = False  # a fork or resume copies calls, ids and all
    copies_keep_times = True  # If so, a call with a known id and another time is another call.
    logs_approvals = True
    logs_calls_late = False  # A call may be logged only after it has run.
    delegating_tools: tuple[str, ...] = ()  # a log that appears while one of these runs is a sub-agent's
    prompts_steer = False  # a prompt in mid-turn is logged like a first one, but joins that turn

    def __init__(self, client_id: str) -> None:
        self.id = client_id

    @property
    def key(self) -> tuple[str, ...]:
        """Two objects with one key stand for the same client."""
        return (self.id,)

    @abstractmethod
    def roots(self, home: Home) -> list[str]: ...

    @abstractmethod
    def parser(self, log: Log) -> Parser: ...

    def patterns_below(self, root: str, home: Home) -> tuple[str, ...]:
        return self.patterns

    def source(self, log: Log) -> Source:
        return JsonLines(log.path)

    def sidecars_of(self, log: Log) -> list[Document]:
        return [Document(os.path.join(os.path.dirname(log.path), name)) for name in self.sidecars]

    def logs_in(self, path: str) -> list[Log]:
        """The conversations in a file that matched `patterns`. May raise OSError."""
        return [Log(self.id, path, os.path.basename(path).partition(".")[0])]

    def logs_matching(self, pattern: str) -> list[Log]:
        """The conversations in the files that match a glob. May raise OSError."""
        return [log for path in iglob(pattern, recursive=True) for log in self.logs_in(path)]

    def logs_changed_in(self, path: str) -> list[Log]:
        """The conversations that a change to this file may have added to. May raise OSError."""
        return self.logs_in(path)

    def unread_logs(self, root: str) -> list[str]:
        """The files below a root that hold a conversation which cannot be read. The user is told of them."""
        return []

    def own_log_at(self, path: str) -> Log | None:
        """The conversation that has this file to itself, so that a process which writes the file is behind it."""
        return next(iter(self.logs_in(path)), None)

    def own_log_behind(self, path: str) -> Log | None:
        """Like `own_log_at`, for a file that may also be one of its sidecars."""
        return self.own_log_at(path)

    def logs_sharing(self, path: str, since: float, named: Collection[str] = ()) -> list[Log]:
        """For a file that several processes write: its conversations written since a time, named, or at work.

        May raise OSError.
        """
        return []

    def is_served(self, log: Log) -> bool:
        """Whether the client's server runs this session, which then goes on whatever the terminal shows."""
        return False

    def read_delays(self, path: str) -> tuple[float, ...]:
        """How long after a write to this file its effect may show. The file is read after each delay."""
        return (0.0,)

    def best_copies(self, logs: Iterable[Log]) -> list[Log]:
        """Leave out each log that is a less complete copy of another."""
        return list(logs)

    def rewrites_open_turn(self, log: Log) -> bool:
        """Whether lines of this log may change until their turn has ended."""
        return False

    def is_renamed(self, old_path: str, log: Log) -> bool:
        """Whether the client has moved the log that was at `old_path` to where `log` is."""
        return False

    def folder_of(self, log: Log) -> str:
        """The client's own folder, as the log's path shows it. Only a client whose folder can move needs to say."""
        return ""

    def folder_names(self, cwd: str) -> list[str]:
        """What the client calls a project's log folder. Empty if it has no such folders."""
        return []

    def likely_paths(self, cwd: str, session_id: str) -> list[str]:
        """Where, below a root, the log of a session in this folder would be."""
        return []

    def read_report(self, path: str) -> SelfReport | None:
        """A file that matched `report_pattern`. None if it has gone or is being written."""
        return None

    def logs_of(self, report: SelfReport) -> list[Log]:
        return []

    def nearby_logs(self, log: Log) -> list[Log]:
        """Logs among which are all those of this session's sub-agents."""
        return []

    def subagent_log(self, log: Log, subagent: str) -> Log | None:
        """The log of the sub-agent that a `Delegated` in this log names."""
        return next((nearby for nearby in self.nearby_logs(log) if subagent in os.path.basename(nearby.path)), None)

    def title_of(self, log: Log) -> str:
        """The session's title, for a client that keeps it outside the log."""
        return ""
