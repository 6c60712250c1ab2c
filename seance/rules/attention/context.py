"""What an alert may ask about the session that raised it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from seance.events import Step
from seance.rules.attention.own_work import OwnWork
from seance.rules.attention.requests import UserRequests
from seance.shell.actions import Action, FileChange
from seance.turns.recent_runs import TestState


class Context(NamedTuple):
    """The parts that are functions are slow to work out, and few alerts need them."""

    request: UserRequests
    own_work: Callable[[], OwnWork]
    tests: Callable[[], TestState]
    is_a_check_failing: Callable[[], bool]  # of any kind, such as types or lint
    action: Action | None  # what the alert's own call does, if the call was found
    result: Sequence[Step] = ()  # what the call changed on disk, if the last record tells
    output: str = ""  # what it printed, likewise
    has_no_way_back: Callable[[FileChange], bool] = lambda _: False  # Only this machine's disk can tell.

    def changes_to(self, path: str) -> list[FileChange]:
        return [change for change in self.action.changes if change.path == path] if self.action else []
