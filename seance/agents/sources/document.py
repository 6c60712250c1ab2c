"""A file that is replaced whole at each change, such as a client's saved state."""

import os
from contextlib import suppress
from typing import NamedTuple

from seance.agents.sources import Stamp
from seance.tail.lines import LINE_LIMIT, open_regular


class Document(NamedTuple):
    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def stamp(self) -> Stamp:
        """The stamp is empty while there is no such file."""
        with suppress(OSError):
            return Stamp.of_file(self.path)
        return Stamp("", 0, 0.0)

    def read(self, limit: int = LINE_LIMIT) -> bytes:
        """At most its first `limit` bytes, or nothing if it cannot be read."""
        with suppress(OSError, ValueError), open_regular(self.path) as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))
        return b""

    def read_end(self, limit: int) -> bytes:
        """At most its last `limit` bytes, or nothing if it cannot be read."""
        with suppress(OSError, ValueError), open_regular(self.path) as file:
            return os.pread(file.fileno(), limit, max(0, os.fstat(file.fileno()).st_size - limit))
        return b""
