"""What a client's module provides. Everything but `roots` and `Parser.feed` has a default."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from seance.agents.fields import Record, text
from seance.agents.sources import Source
from seance.agents.sources.document import Document
from seance.agents.sources.json_lines import JsonLines
from seance.events import Event, Limit, Reported, Screen, Seen, Usage
from seance.paths import Home, is_under

if TYPE_CHECKING:
    from seance.agents.hooks import Hooks

SHARED_SKILLS = ".agents/skills"  # below the home folder
APPROVED_AT_A_PROMPT = "You approved it at a prompt."
_BUILD_SUFFIX = re.compile(r"\.(?:js|py|exe)$|-(?:x86_64|aarch64).*")
_MOST_GRANTED = 64


class Log(NamedTuple):
    """One conversation on disk: a file, or one chat in a database."""

    client: str
    path: str
    session_id: str
    subagent: bool = False
    chat_stamp: str = ""  # for a chat in a database: changes whenever the chat does
    written: float = 0.0  # for a chat in a database that tells: when it was last written, as of its listing

    @property
    def has_own_file(self) -> bool:
        return not self.chat_stamp

    @property
    def place(self) -> str:
        """Its path, with the chat's id if it shares that file."""
        return self.path if self.has_own_file else f"{self.path}#{self.session_id}"

    @property
    def key(self) -> str:
        """Names the log for good. It is valid UTF-8, which a file's name need not be."""
        key = self.place
        return key if key.isascii() else key.encode(errors="backslashreplace").decode()

    def modified(self) -> float:
        """0 for a log that has gone."""
        try:
            return self.written or os.path.getmtime(self.path)
        except OSError:
            return 0.0


class Role(Enum):
    """What one of a client's processes is for."""

    SESSION = auto()
    DAEMON = auto()  # it writes logs on behalf of terminals other than its own
    HELPER = auto()  # it holds no conversation


class SelfReport(NamedTuple):
    """What a client's status file says of one of its own processes."""

    path: str
    written: float
    pid: int
    start_ticks: str
    session_id: str
    cwd: str
    reported: Reported
    since: float | None

    def is_of(self, start_ticks: int, started: float) -> bool:
        """Whether the report is of the process that has its pid now. A killed client leaves its report behind."""
        return self.start_ticks == str(start_ticks) if self.start_ticks else started <= self.written + 2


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
        self.parent_id = ""  # for a sub-agent that has a session id of its own, the session that it works for
        self.cwd = ""  # where the session began
        self.project = ""  # where it works now
        self.model = ""
        self.granted: list[str] = []  # the folders that the user has opened to it, as with --add-dir

    @abstractmethod
    def feed(self, record: Record) -> Sequence[Event]:
        """The events in one record, whatever its shape."""

    def time_of(self, record: Record) -> str:
        return text(record.get("timestamp"))

    def folder_at(self, record: Record) -> str:
        """The folder that the session was in at the record that was just fed. Empty if that is not known."""
        return self.project

    def writer_of(self, record: Record) -> int | None:
        """The pid that wrote a record, where the client logs one."""
        return None

    def usage_of(self, record: Record) -> Usage | None:
        """The tokens that a record accounts for. This is no event, so that only a reader who counts them pays."""
        return None

    def limits_in(self, record: Record) -> Sequence[Limit]:
        """The usage limits that a record reports. As with `usage_of`, only a reader who wants them pays."""
        return ()

    def approval_in(self, record: Record) -> str:
        """Who let a call run, as a sentence, if the record of its result says."""
        return ""

    def is_inherited(self, record: Record) -> bool:
        """Whether a record that was just fed is a copy of the parent's history, in a sub-agent's log or a fork's."""
        return False

    def retract(self) -> None:  # noqa: B027 - most parsers have nothing to undo
        """The client has replaced the line that was fed last."""

    def feed_sidecar(self, name: str, content: bytes) -> Sequence[Event]:
        """The events in a new version of one of `Client.sidecars`."""
        return ()

    def save(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def can_restore(self, saved: dict[str, Any] | None) -> bool:
        """Whether a parser with the same attributes saved this."""
        return not saved or saved.keys() == self.save().keys()

    def restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)

    def take_hooks_word(self, session_id: str, project: str, cwd: str) -> None:
        """Take from a hook what the log has yet to tell. A log that has named its folder is believed on the rest."""
        if not self.cwd:
            self.session_id = session_id or self.session_id
            self._work_in(project or cwd)
        self._work_in(cwd)

    def _grant(self, folders: Iterable[object]) -> None:
        """Note the folders that the session may write in from now on, in place of the earlier ones."""
        self.granted = [folder for folder in map(text, folders) if folder.startswith("/")][:_MOST_GRANTED]

    def _work_in(self, folder: str) -> None:
        """Note a working folder. One inside the project, or above it, is only a `cd`."""
        self.cwd = self.cwd or folder
        if is_under(folder, self.cwd):
            self.project = self.cwd
        elif folder and not is_under(folder, self.project) and not is_under(self.cwd, folder):
            self.project = folder


class Client(ABC):
    name: str
    patterns: tuple[str, ...]  # globs for its logs, below a root
    analysis_version = 1  # raised when the same log would give other steps, so that history is read again
    sidecars: tuple[str, ...] = ()  # files beside a log that can be ahead of it
    report_pattern = ""  # a glob for its status files, below a root
    shares_logs_with = ""  # the client whose folders it writes in
    has_sessions = True  # False if its files are only a sign of activity
    ids_span_sessions = False  # a fork or resume copies calls, ids and all
    copies_keep_times = True  # If so, a call with a known id and another time is another call.
    logs_pid = False
    logs_approvals = True
    programs: tuple[str, ...] = ()  # what its processes are called
    helper_arguments: tuple[str, ...] = ()  # subcommands and flags that hold no conversation
    daemon_arguments: tuple[str, ...] = ()
    folder_flags: tuple[str, ...] = ()  # options that name the folder to work in
    resume_flags: tuple[str, ...] = ()  # arguments that make it append to an older log
    delegating_tools: tuple[str, ...] = ()  # a log that appears while one of these runs is a sub-agent's
    prompts_steer = False  # a prompt in mid-turn is logged like a first one, but joins that turn
    look_interval: float | None = None  # seconds between looks at its pane, if its log cannot tell everything
    opening_dialogs: tuple[str, ...] = ()  # the titles of the dialogs that can hold up its launch
    shows_commands_as_processes = False
    is_known_to_seance = False  # Séance's own integration gives it a pill and notifications
    is_in_both = False  # `observe watch --runtime both` follows it, as session-observer's does
    always_gets_skill = False  # `install --skill` writes it even before the client is installed
    own_session_variables: tuple[str, ...] = ()  # these tell a command which session ran it
    own_presence_variables: tuple[str, ...] = ()  # these tell it only which client did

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
        """Whether a server runs this conversation of a shared file, whichever one its terminal shows."""
        return False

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

    def may_have_written_report(self, arguments: Sequence[str]) -> bool:
        """Whether the process that has a report's pid, and this command line, can be its author."""
        return True

    def logs_of(self, report: SelfReport) -> list[Log]:
        return []

    def nearby_logs(self, log: Log) -> list[Log]:
        """Logs among which are all those of this session's sub-agents."""
        return []

    def log_of_helper(self, log: Log, helper: str) -> Log | None:
        """The log of the sub-agent that a `Delegated` in this log names."""
        return next((nearby for nearby in self.nearby_logs(log) if helper in os.path.basename(nearby.path)), None)

    def title_of(self, log: Log) -> str:
        """The session's title, for a client that keeps it outside the log."""
        return ""

    def runs(self, arguments: Sequence[str]) -> bool:
        """Whether a command line is this client's, run directly or as a script."""
        return _program_and_arguments(tuple(arguments))[0] in self.programs

    def role_of(self, arguments: Sequence[str]) -> Role:
        given = _program_and_arguments(tuple(arguments))[1]
        flags = [word for word in given if word.startswith("-")]
        # A word that follows an option may be its value.
        operands = [
            word for last, word in pairwise(["", *given]) if word not in flags and (last not in flags or "=" in last)
        ]
        if any(word in self.daemon_arguments for word in given):
            return Role.DAEMON
        is_helper = any(word in (*self.helper_arguments, "--help", "--version") for word in (*flags, *operands[:1]))
        return Role.HELPER if is_helper else Role.SESSION

    def folder_in(self, arguments: Sequence[str]) -> str:
        """The folder that a command line tells it to work in."""
        words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return next((folder for flag, folder in pairwise(words) if flag in self.folder_flags), "")

    def read_screen(self, screen: Screen) -> Seen:
        """What its pane shows that its log does not."""
        return Seen()

    def command_run_by(self, helper: Sequence[str], child: Sequence[str]) -> str:
        """The shell command in hand, given the command lines of a child of the log's writer and of its child."""
        return ""

    def has_seances_plugin(self, home: Home) -> bool:
        """Whether Séance covers it from inside, even where Séance's wrapper did not start it."""
        return False

    def announces_itself(self, home: Home) -> bool:
        """Whether the client's own hooks already tell Séance when a turn ends."""
        return False

    def skills_folder(self, home: Home) -> str | None:
        """Where it looks for the user's Agent Skills, if it has skills. Many clients share `SHARED_SKILLS`."""
        return None

    def hooks(self) -> "Hooks | None":
        """How the guard speaks with it. The result is None for a client that cannot be guarded."""
        return None


@lru_cache(maxsize=4)
def _program_and_arguments(command: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Past any interpreter and its options, and without a script's ending or a build's platform."""
    first = os.path.basename(command[0]) if command else ""
    is_script = first.startswith(("node", "bun", "python")) or first in ("bash", "sh")
    for index, word in enumerate(command):
        if index >= is_script and not word.startswith("-"):
            return _BUILD_SUFFIX.sub("", os.path.basename(word)), command[index + 1 :]
    return "", ()
