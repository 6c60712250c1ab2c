"""A conversation on disk, and the status file that can name one."""

from typing import NamedTuple

from seance.events import Reported
from seance.paths import modified_time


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
        """The log's stable id. It is valid UTF-8, which a file's name need not be."""
        key = self.place
        return key if key.isascii() else key.encode(errors="backslashreplace").decode()

    def modified(self) -> float:
        """0 for a log that has gone."""
        return self.written or modified_time(self.path)


def path_in_key(key: str, session_id: str) -> str:
    """The file that a `Log.key` names, without the chat's id."""
    return key.removesuffix(f"#{session_id}")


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
