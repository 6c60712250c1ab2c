"""Questions about processes. One can end at any moment, so each answer here has an empty form."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob
from typing import NamedTuple

import psutil

from seance.linux.clock import boot_time

# These are fields of /proc/PID/stat, counted from after the name.
_STATE, _PARENT, _GROUP, _FOREGROUND_GROUP, _START, _CODE_ADDRESS = 0, 1, 2, 5, 19, 23


class Process(NamedTuple):
    pid: int
    parent: int
    start_ticks: int  # with the pid, this names a process for good
    arguments: tuple[str, ...]
    is_suspended: bool

    @property
    def started(self) -> float:
        return boot_time() + self.start_ticks / os.sysconf("SC_CLK_TCK")


def _stat_fields(pid: int) -> list[bytes]:
    """May raise OSError."""
    with open(f"/proc/{pid}/stat", "rb", 0) as status:
        return status.read(4096).rpartition(b")")[2].split()


def read_process(pid: int) -> Process | None:
    """None once it has ended, even if nobody has reaped it. psutil knows a start time only to the second."""
    try:
        with open(f"/proc/{pid}/cmdline", "rb", 0) as command:
            fields = _stat_fields(pid)
            arguments = tuple(os.fsdecode(command.read(8192)).rstrip("\0").split("\0"))
    except OSError:
        return None
    if not fields or fields[_STATE] == b"Z":
        return None
    return Process(pid, int(fields[_PARENT]), int(fields[_START]), arguments, fields[_STATE] == b"T")


def has_program(pid: int) -> bool:
    """False while it ends, or is between two programs. It then shows no environment."""
    with suppress(OSError, IndexError):
        return _stat_fields(pid)[_CODE_ADDRESS] != b"0"
    return False


def own_pids() -> set[int]:
    """This user's processes."""
    pids, user = set(), os.getuid()
    for pid in psutil.pids():
        with suppress(OSError):
            if os.stat(f"/proc/{pid}").st_uid == user:
                pids.add(pid)
    return pids


def children(pid: int) -> list[Process]:
    """The kernel lists these directly, where psutil would look at every process on the machine."""
    pids: list[int] = []
    for path in iglob(f"/proc/{pid}/task/*/children"):
        with suppress(OSError), open(path, "rb", 0) as listing:
            pids += map(int, listing.read().split())
    return list(filter(None, map(read_process, pids)))


def descendants(pid: int) -> list[Process]:
    return [process for child in children(pid) for process in (child, *descendants(child.pid))]


def own_ancestors() -> Iterator[Process]:
    pid = os.getppid()
    while process := read_process(pid):
        yield process
        pid = process.parent


def working_folder(pid: int) -> str:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).cwd()
    return ""


def environment(pid: int) -> dict[str, str]:
    """It can hold secrets, so take what is needed and keep no more."""
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ()
    return {}


def open_files(pid: int, folders: tuple[str, ...], mode: int = stat.S_IWUSR) -> list[str]:
    """The files under some folders that a process holds open, by default for writing: a pager owns no log."""
    found = []
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if (path := os.readlink(descriptor)).startswith(folders) and os.lstat(descriptor).st_mode & mode:
                    found.append(path)
    return found


def bytes_written(pid: int) -> int | None:
    """How much it has written to anywhere at all. None where the kernel does not count."""
    with suppress(psutil.Error, OSError, AttributeError):
        return psutil.Process(pid).io_counters().write_chars
    return None


def keyboard_of(pid: int) -> str:
    """The terminal device whose keys go to a process. It is empty for one that is stopped or in the background."""
    with suppress(OSError, IndexError):
        fields, stdin = _stat_fields(pid), os.readlink(f"/proc/{pid}/fd/0")
        if fields[_STATE] not in b"TtZ" and fields[_GROUP] == fields[_FOREGROUND_GROUP] and stdin.startswith("/dev/"):
            return "" if stdin == os.devnull else stdin
    return ""


def untouched_since(pid: int) -> float | None:
    """A time since which nobody has typed in a process's terminal. None if it has no terminal."""
    with suppress(OSError):
        if os.readlink(stdin := f"/proc/{pid}/fd/0").startswith("/dev/pts/"):
            return (os.stat(stdin).st_atime // 8 + 1) * 8  # The kernel notes input once in each 8 s of the clock.
    return None
