"""The bar that a terminal shows while a long history is read."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_LONG_SCAN = 0.5


class ProgressBar:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def __call__(self, done: int, total: int) -> None:
        if self._bar is None and sys.stderr.isatty() and time.monotonic() - self._started > _LONG_SCAN:
            from rich.console import Console
            from rich.progress import Progress

            # No refresh thread: the scan may yet fork.
            self._bar = Progress(
                console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
            )
            self._bar.add_task("Reading logs", total=total)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, refresh=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
