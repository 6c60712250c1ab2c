"""Questions about processes. One can end at any moment, so each answer here has an empty form."""

import os
from collections.abc import Iterable
from contextlib import suppress

import psutil


def ancestors(pid: int) -> list[int]:
    """Parent first. Empty for a process that has gone."""
    chain: list[int] = []
    with suppress(psutil.Error):
        while (pid := psutil.Process(pid).ppid()) and pid not in chain:
            chain.append(pid)
    return chain


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    try:
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    except psutil.Error:
        return []


def files_written(pid: int) -> list[str]:
    """Files held open for writing. A reader, such as a pager or this tool, does not own a log."""
    try:
        return [file.path for file in psutil.Process(pid).open_files() if file.mode != "r"]
    except (psutil.Error, OSError):
        return []


def bytes_written(pids: Iterable[int]) -> int:
    """To anywhere at all. 0 where the kernel does not count."""
    total = 0
    for pid in pids:
        with suppress(psutil.Error, OSError, AttributeError):
            total += psutil.Process(pid).io_counters().write_chars
    return total


def arguments(pid: int) -> list[str]:
    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def working_folder(pid: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return ""


def start_time(pid: int) -> float | None:
    """When a process started. None if it has ended, even if nobody has reaped it yet."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
    except psutil.Error:
        return None


def start_ticks(pid: int) -> str:
    """The start time as the kernel counts it. With the pid, it names a process for good."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[19].decode()
    except (OSError, IndexError):
        return ""


def seance_variables(pid: int) -> dict[str, str]:
    """A process's SEANCE_* variables. The rest of its environment is not kept."""
    try:
        return {name: value for name, value in psutil.Process(pid).environ().items() if name.startswith("SEANCE_")}
    except (psutil.Error, OSError):
        return {}


def own_pids() -> list[int]:
    """This user's processes."""
    pids, user = [], os.getuid()
    for pid in psutil.pids():
        with suppress(OSError):
            if os.stat(f"/proc/{pid}").st_uid == user:
                pids.append(pid)
    return pids


def find_programs(programs: Iterable[str]) -> dict[int, str]:
    """This user's processes that run one of `programs`, themselves or as a script, and which."""
    wanted, found = set(programs), {}
    for pid in own_pids():
        # Several times quicker than through psutil, which matters to a status bar.
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
            names = [os.path.basename(word) for word in file.read(4096).decode(errors="replace").split("\0")]
            is_script = names[0].startswith(("node", "bun", "python")) or names[0] in ("bash", "sh")
            name = next((name for name in names[is_script:] if not name.startswith("-")), "")
            name = name.removesuffix(".js").removesuffix(".py").partition("-x86_64")[0].partition("-aarch64")[0]
            if name in wanted:
                found[pid] = name
    return found


def holds_open(pid: int, path: str) -> bool:
    """Whether a process has this file open for writing. Cheap enough to ask of every process."""
    real = os.path.realpath(path)
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if os.readlink(descriptor) == real:
                    return real in files_written(pid)
    return False
