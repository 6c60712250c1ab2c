"""What is new in a log whose records change in place, as the rows of a database do."""

from collections import Counter
from collections.abc import Sequence
from zlib import crc32

from seance.events import Event, Step, StepEnded
from seance.observer.schema import ReadPosition


class Revisions:
    """Such a log is read whole each time, and an event is known again by its content rather than by its place.

    So a reply that fills an empty row is told, and so is one that takes the place of a deleted row.
    """

    def __init__(self, saved: ReadPosition) -> None:
        self.checksums: list[int] = []  # There is one for each event of this reading.
        self._told = Counter(saved.get("told", ()))
        # A position without checksums can say only how many records were read.
        self._records_told = 0 if "told" in saved else saved["lastRecordIndex"]

    def untold(self, index: int, events: Sequence[Event]) -> list[Event]:
        """The events of a record that no earlier reading had. Every record must be given, in order."""
        untold = []
        for event in events:
            self.checksums.append(checksum := _checksum(event))
            self._told[checksum] -= 1
            if self._told[checksum] < 0 and index >= self._records_told:
                untold.append(event)
        return untold


def _checksum(event: Event) -> int:
    """A call is still the same call once its outcome is known, and a client may later prune its output."""
    if isinstance(event, Step):
        content: object = (event.id, event.name, event.command, event.path)
    else:
        content = (event.id, event.outcome) if isinstance(event, StepEnded) else event
    return crc32(ascii((type(event).__name__, content)).encode())
