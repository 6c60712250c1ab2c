"""From a log's records to events."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from seance.agents.base.log import Log
from seance.agents.fields import Record, text
from seance.events import Event, Limit, Usage
from seance.paths import is_under

APPROVED_AT_A_PROMPT = "You approved it at a prompt."
_MOST_GRANTED = 64


class Parser(ABC):
    """Turns one log's records into events.

    Public attributes are the parser's whole memory. They hold JSON values only, and no text from a
    call, because they are stored so that reading can resume at any line. What is stored is a cache:
    once an attribute is added, renamed or removed, the log is read again.
    """

    logs_calls_early = False  # The log has shown that this version of a client that `logs_calls_late` does not.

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
        """The tokens that a record accounts for. This is not an event, so other readers skip the cost."""
        return None

    def limits_in(self, record: Record) -> Sequence[Limit]:
        """The usage limits that a record reports. As with `usage_of`, other readers skip the cost."""
        return ()

    def approval_in(self, record: Record) -> str:
        """Who let a call run, as a sentence, if the record of its result says."""
        return ""

    def id_of(self, record: Record) -> str:
        """A record's own id, if a fork's copy keeps it and no other session has it."""
        return ""

    def is_inherited(self, record: Record) -> bool:
        """Whether a record that was just fed is a copy of the parent's history, in a sub-agent's log or a fork's."""
        return False

    def retract(self) -> None:  # noqa: B027 - most parsers have nothing to undo
        """The client has replaced the line that was fed last."""

    def feed_sidecar(self, name: str, content: bytes) -> Sequence[Event]:
        """The events in a new version of one of `LogLayout.sidecars`."""
        return ()

    def save(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def can_restore(self, saved: dict[str, Any] | None) -> bool:
        """Whether a parser with the same attributes saved this."""
        return not saved or saved.keys() == self.save().keys()

    def restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)

    def fill_from_hook(self, session_id: str, project: str, cwd: str) -> None:
        """Fill in from a hook's payload what is not logged yet. Once the log has named a folder, its own id wins."""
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
