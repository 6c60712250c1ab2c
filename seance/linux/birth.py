"""When a file was made, which `os.stat` does not tell on Linux."""

import ctypes
import os
import struct

FILE_CLOCK_LAG = 0.02  # File times come from a clock that ticks this coarsely, at worst.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80


def birth_time(path: str) -> float | None:
    """None where the C library or the file system keeps no such time."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    if not struct.unpack_from("I", result)[0] & _STATX_BTIME:
        return None
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9)
