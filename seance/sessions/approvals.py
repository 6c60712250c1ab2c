"""Requests for approval that a client's hook has told of, where its log says nothing.

A session with hooks has a folder in the state folder, and each request is an empty file there. So every live table
knows of them, with or without the service.
"""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from seance.events import Step
from seance.paths import make_state_folder, open_private, remove_file, state_folder

_FOLDER = "approvals"
_ANY_CALL = "unnamed"
_KEPT_FOR = 30 * 86400


class Request(NamedTuple):
    time: float
    mark: str  # of the call

    def is_for_one_of(self, steps: Iterable[Step]) -> bool:
        return any(_mark(step.subject) == self.mark for step in steps)


def note_request(session_id: str, steps: Sequence[Step]) -> None:
    name = _mark(steps[0].subject) if steps else _ANY_CALL
    open(os.path.join(_make_folder(session_id), name), "w", opener=open_private).close()


def withdraw_request(session_id: str, steps: Sequence[Step]) -> None:
    """The call has run or is being made afresh. With no steps, the whole turn is over."""
    folder = _make_folder(session_id)
    for name in (_mark(steps[0].subject), _ANY_CALL) if steps else os.listdir(folder):
        remove_file(os.path.join(folder, name))


def requests_of(session_id: str) -> set[Request] | None:
    """The result is None if no hook has spoken for the session. A dismissed request stays, since none tells of that."""
    with suppress(OSError), os.scandir(_folder_of(session_id)) as files:
        return {Request(file.stat().st_mtime, file.name) for file in files}
    return None


def _make_folder(session_id: str) -> str:
    if not os.path.isdir(folder := _folder_of(session_id)):
        make_state_folder(_FOLDER, os.path.basename(folder))
        _forget_old_sessions(os.path.dirname(folder))
    return folder


def _forget_old_sessions(parent: str) -> None:
    import shutil  # Each pane's monitor loads this module, and has no use for that one.

    with suppress(OSError), os.scandir(parent) as folders:
        for folder in folders:
            if folder.stat().st_mtime < time.time() - _KEPT_FOR:
                shutil.rmtree(folder)


def _folder_of(session_id: str) -> str:
    return os.path.join(state_folder(), _FOLDER, _mark(session_id))


def _mark(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"
