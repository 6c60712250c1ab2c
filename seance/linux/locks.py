"""Locks that die with their holder, and that can say who the holder is."""

import fcntl
import os
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NamedTuple
from weakref import WeakValueDictionary

from seance.paths import open_private

_FLOCK = "hhqqi4x"  # struct flock: type, whence, start, length, pid
_own_locks: WeakValueDictionary[str, BinaryIO] = WeakValueDictionary()


class Holder(NamedTuple):
    pid: int  # 0 if it is in another pid namespace
    version: int


def try_lock(path: str, timeout: float = 0.0, version: int = 0) -> BinaryIO | None:
    """Keep the file open to keep the lock. None if another process still holds it after `timeout` seconds.

    The `version` is kept as the lock's length, so it needs no write and cannot outlive the lock.
    """
    file = open(path, "ab", opener=open_private)  # noqa: SIM115 - closing it would let go of the lock
    give_up = time.monotonic() + timeout
    while True:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, version)
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= give_up:
                file.close()
                return None
            time.sleep(0.02)
        else:
            _own_locks[path] = file
            return file


@contextmanager
def folder_lock(folder: str, timeout: float, is_shared: bool = False) -> Iterator[bool]:
    """Wait for whoever else is within this for the folder. After `timeout`, go on anyway, and yield False."""
    with ExitStack() as stack:
        is_free = True  # Some file systems have no such locks.
        with suppress(OSError):
            descriptor, give_up = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), time.monotonic() + timeout
            stack.callback(os.close, descriptor)
            while not (is_free := _try_flock(descriptor, is_shared)) and time.monotonic() < give_up:
                time.sleep(0.005)
        yield is_free


def _try_flock(descriptor: int, is_shared: bool) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        return True
    return False


def lock_holder(path: str) -> int | None:
    return holder.pid if (holder := other_holder(path)) else None


def other_holder(path: str) -> Holder | None:
    if (own := _own_locks.get(path)) and not own.closed:  # Closing a second descriptor would let go of our lock.
        return None
    try:
        with open(path, "rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    except OSError:
        return None
    kind, *_, length, pid = struct.unpack(_FLOCK, answer)
    return None if kind == fcntl.F_UNLCK else Holder(pid, length)
