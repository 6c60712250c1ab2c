"""Noticing that the time of day has been set, as NTP does after a boot with a wrong clock."""

import time

_SMALLEST_STEP = 0.5


class ClockSteps:
    """Logs, files and processes are dated by the time of day, so times that are compared with theirs move with it."""

    def __init__(self) -> None:
        self._booted = boot_time()

    def take(self) -> float:
        """How far the clock has been set since the last step that was taken. It is negative if it was set back."""
        # The second reading tells a step from a pause between the two clocks of the first.
        if abs(boot_time() - self._booted) < _SMALLEST_STEP or abs(step := boot_time() - self._booted) < _SMALLEST_STEP:
            return 0.0
        self._booted += step
        return step


def boot_time() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
