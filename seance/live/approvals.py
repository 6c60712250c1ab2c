"""Reading the permission requests that a client's hook has reported."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from seance.events import Step
from seance.live.hook_notes import folder_of, mark_of


class ApprovalRequest(NamedTuple):
    time: float
    mark: str  # of the call

    def is_for_one_of(self, steps: Iterable[Step]) -> bool:
        return any(mark_of(step.subject) == self.mark for step in steps)


def requests_of(session_id: str) -> set[ApprovalRequest] | None:
    """None if no hook has run for the session. A dismissed request stays, since no hook reports a dismissal."""
    with suppress(OSError), os.scandir(folder_of(session_id)) as files:
        return {ApprovalRequest(file.stat().st_mtime, file.name) for file in files}
    return None
