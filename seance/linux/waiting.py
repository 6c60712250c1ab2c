"""Sleeping until a descriptor, a signal or a deadline needs us, and not a moment sooner."""

import math
import os
import select
import signal
from collections.abc import Iterable

_LONGEST_WAIT = 86400.0  # poll takes milliseconds in a C int


def earliest(*times: float | None) -> float | None:
    """None stands for never."""
    return min((time for time in times if time is not None), default=None)


def wait(descriptors: Iterable[int], *timeouts: float | None) -> set[int]:
    """The descriptors that are ready. The shortest timeout counts; with none, wait for ever."""
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    timeout = earliest(*timeouts)
    milliseconds = None if timeout is None else math.ceil(min(max(timeout, 0.0), _LONGEST_WAIT) * 1000)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}


class Signals:
    """Turns signals into something to wait on, so that they are handled between two pieces of work."""

    def __init__(self, *numbers: signal.Signals) -> None:
        self.descriptor, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in numbers:
            signal.signal(number, lambda *_: None)

    def take(self) -> set[int]:
        """The signals received since the last call."""
        try:
            return set(os.read(self.descriptor, 4096))
        except BlockingIOError:
            return set()
