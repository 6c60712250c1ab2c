"""The few facts about processes that a status bar needs, read from /proc: psutil alone takes 20 ms to load."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

CLOCK_SLACK = 2.0  # between a process's start time and a file's, which come from different clocks
_STATE, _PARENT, _START = 0, 1, 19


def start_time(pid: int) -> float | None:
    """When a process started. None if it has ended, even if nobody has reaped it yet."""
    if not (fields := _stat(pid)) or fields[_STATE] == "Z":
        return None
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return booted + int(fields[_START]) / os.sysconf("SC_CLK_TCK")


def start_ticks(pid: int) -> str:
    """The start time as the kernel counts it. With the pid, it names a process for good."""
    return fields[_START] if (fields := _stat(pid)) else ""


def parent(pid: int) -> int | None:
    return int(fields[_PARENT]) if (fields := _stat(pid)) else None


def working_folder(pid: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return ""


def own_pids() -> list[int]:
    """This user's processes."""
    pids, user = [], os.getuid()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.stat(f"/proc/{pid}").st_uid == user:
                pids.append(pid)
    return pids


def find_programs(programs: Iterable[str]) -> dict[int, str]:
    """This user's processes that run one of `programs`, themselves or as a script, and which."""
    wanted, found = set(programs), {}
    for pid in own_pids():
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
            names = [os.path.basename(word) for word in file.read(4096).decode(errors="replace").split("\0")]
            is_script = names[0].startswith(("node", "bun", "python")) or names[0] in ("bash", "sh")
            name = next((name for name in names[is_script:] if not name.startswith("-")), "")
            name = name.removesuffix(".js").removesuffix(".py").partition("-x86_64")[0].partition("-aarch64")[0]
            if name in wanted:
                found[pid] = name
    return found


def _stat(pid: int) -> list[str]:
    """The fields after the name, which may itself hold spaces and brackets."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []
