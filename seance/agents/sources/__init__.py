"""One source for each kind of storage. Outside `seance.agents`, every log is read through `Source` alone."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

from seance.agents.fields import Record
from seance.events import Unread
from seance.tail.lines import Position

# A record's number, counted from 1, with the record or the reason why there is none.
Numbered = tuple[int, Record | Unread]
LineFilter = Callable[[bytes], bool]


class Stamp(NamedTuple):
    mark: str  # changes whenever the content does
    size: int  # in bytes, or 0 where a size means nothing
    modified: float

    @classmethod
    def of_file(cls, path: str) -> "Stamp":
        status = os.stat(path)
        return cls(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_size, status.st_mtime)


class Source(ABC):
    """One conversation's records, from `position` on. Every method may raise OSError."""

    resumes: ClassVar[bool] = True  # False if earlier records can change, so that each reading starts again
    is_archive: ClassVar[bool] = False  # True if all that it holds is history, however new its file is

    def __init__(self, path: str) -> None:
        self.path = path
        self.position = Position()

    @property
    def files(self) -> tuple[str, ...]:
        """The files in which a change may mean new records."""
        return (self.path,)

    def stamp(self) -> Stamp:
        return Stamp.of_file(self.path)

    @abstractmethod
    def realign(self) -> bool:
        """Check `position` against what is stored now. True if reading has to start again."""

    @abstractmethod
    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        """The new records. Both limits only save time, so a source may read past byte `until` and ignore `skip`."""

    def seek_near_end(self, window: int) -> bool:
        """Pass over all but about the last `window` bytes, where that is possible. True if any were passed over."""
        return False

    def pass_over(self, lines: int) -> None:  # noqa: B027 - it only saves time
        """Pass over at most this many records without decoding them, where that is possible."""

    def rotated(self) -> "Source | None":
        """The rest of the file that was being read, if it has been renamed to make way for this one."""
        return None
