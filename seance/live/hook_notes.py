"""What a client's hook has reported, and its log does not show. Each hook loads this, so it imports little.

A session with hooks has a folder in the state folder, and each request for approval is an empty file there. So every
live table knows of them, with or without the service.
"""

import os
import time
from contextlib import suppress
from zlib import crc32

from seance.paths import make_state_folder, modified_time, open_private, remove_file, state_folder

_FOLDER = "approvals"
_ANY_CALL = "unnamed"
_KEPT_FOR = 30 * 86400


def note_request(session_id: str, subject: str) -> None:
    name = mark_of(subject) if subject else _ANY_CALL
    open(os.path.join(_make_folder(session_id), name), "w", opener=open_private).close()


def withdraw_request(session_id: str, subject: str) -> None:
    """The call has run or is being made afresh. With no subject, the whole turn is over."""
    folder = _make_folder(session_id)
    for name in (mark_of(subject), _ANY_CALL) if subject else os.listdir(folder):
        remove_file(os.path.join(folder, name))


def note_call(client_id: str, session_id: str) -> None:
    """A call has come through the client's hook. The time of an empty folder says when."""
    for name in (client_id, session_id):
        os.utime(_make_folder(f"calls of {name}"))


def last_call_reported(client_or_session_id: str) -> float:
    """0 if the hook has reported none."""
    return modified_time(folder_of(f"calls of {client_or_session_id}"))


def _make_folder(session_id: str) -> str:
    if not os.path.isdir(folder := folder_of(session_id)):
        make_state_folder(_FOLDER, os.path.basename(folder))
        _forget_old_sessions(os.path.dirname(folder))
    return folder


def _forget_old_sessions(parent: str) -> None:
    import shutil  # Each pane's monitor loads this module, and has no use for that one.

    with suppress(OSError), os.scandir(parent) as folders:
        for folder in folders:
            if folder.stat().st_mtime < time.time() - _KEPT_FOR:
                shutil.rmtree(folder)


def folder_of(session_id: str) -> str:
    return os.path.join(state_folder(), _FOLDER, mark_of(session_id))


def mark_of(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"
