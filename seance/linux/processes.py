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


def seance_variables(pid: int) -> dict[str, str]:
    """A process's SEANCE_* variables. The rest of its environment is not kept."""
    try:
        return {name: value for name, value in psutil.Process(pid).environ().items() if name.startswith("SEANCE_")}
    except (psutil.Error, OSError):
        return {}


def holds_open(pid: int, path: str) -> bool:
    """Whether a process has this file open for writing. Cheap enough to ask of every process."""
    real = os.path.realpath(path)
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if os.readlink(descriptor) == real:
                    return real in files_written(pid)
    return False
