"""Where a checkout held anyone else's work when a turn began."""

from typing import NamedTuple


class TurnStart(NamedTuple):
    """All paths are absolute."""

    root: str
    turn_started: float
    seen: float  # when the snapshot was complete
    uncommitted: list[str]  # with the files that other agents have edited since
    ignored: list[str]
