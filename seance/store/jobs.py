"""The work of reading one log, as it passes between the store and the scanning processes."""

from typing import NamedTuple

from seance.agents.base import Log
from seance.alerts import Alert, SessionSummary
from seance.checkouts.turn_start import TurnStart
from seance.store.rows import LogHistory

# Raise this whenever the same events would give other alerts or other history, or `SavedScan` changes its shape.
RULES_VERSION = 11


class Job(NamedTuple):
    log: Log
    stamp: str
    size: int  # read no further: what came later has a stamp of its own
    modified: float
    resumes: bool  # False if the log is read whole each time
    fingerprint: str = ""  # of the rules and settings that judge it
    state: str = ""  # JSON, where reading resumes
    revision: int = 0  # of the stored row that `state` came from
    unread_bytes: int = 0
    rules_changed: bool = False  # read it all again; `state` only tells whether it is the same file
    is_continued: bool = False  # An earlier slice has just been read.
    forgotten_lines: int = 0  # The user has had this many lines at the log's start forgotten.
    writer_died: bool = False
    unapproved_call: str = ""  # the call that waited for approval when the writer died
    turn_start: TurnStart | None = None  # of the latest turn that has a snapshot

    @property
    def cost(self) -> int:
        """In bytes of reading. Opening a file and storing its result count too."""
        return self.unread_bytes + 16 * 1024


class Scan(NamedTuple):
    job: Job
    state: str
    session: SessionSummary
    not_understood: dict[str, int]
    alerts: list[Alert]
    withdrawn: set[str]
    history: LogHistory
    written: float  # when the log last changed
    restarted: bool  # the file was replaced or cut short
    finished: bool
