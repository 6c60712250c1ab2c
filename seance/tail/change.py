"""What inotify and polling both report."""

from typing import NamedTuple


class PathChange(NamedTuple):
    path: str
    is_new: bool  # Something else may stand at the path now, so it must be watched and listed afresh.
