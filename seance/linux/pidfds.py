"""Descriptors that stand for a process. Some builds of Python, such as conda's, leave these calls out."""

import ctypes
import os
import signal

from seance.linux.waiting import wait

_PR_SET_PDEATHSIG = 1
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # the same on every architecture in common use


def pidfd_open(pid: int) -> int:
    """It becomes readable when the process ends. May raise OSError."""
    return _system_call(_PIDFD_OPEN, pid, 0)


def ends_within(pid: int, seconds: float) -> bool:
    try:
        descriptor = pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(wait([descriptor], seconds))
    finally:
        os.close(descriptor)


def pidfd_send_signal(descriptor: int, number: int) -> None:
    _system_call(_PIDFD_SEND_SIGNAL, descriptor, number, 0, 0)


def _system_call(*arguments: int) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends, even if that is killed itself."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
