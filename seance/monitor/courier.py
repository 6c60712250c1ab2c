"""Carrying statuses to the sidebar on a thread of its own, so that a slow Séance holds nothing up."""

import threading
from collections import deque
from collections.abc import Callable

from seance.events import Ending, State
from seance.monitor.sidebar import Sidebar
from seance.sessions.tracker import Status, describe

_BACKLOG = 16
_CLOSING_TIME = 2.0


class Courier:
    def __init__(self, sidebar: Sidebar, cwd: str, announces_itself: Callable[[], bool]) -> None:
        self.cwd = cwd
        self._sidebar, self._announces_itself = sidebar, announces_itself
        self._queue: deque[Status] = deque(maxlen=_BACKLOG)
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, statuses: list[Status]) -> None:
        """A status replaces the one before it, unless that ended a turn, or is the only sign that one ran."""
        with self._changed:
            for status in statuses:
                last = self._queue[-1] if self._queue else None
                if last and not last.ended and not (status.ended and last.state is State.RUNNING):
                    self._queue.pop()
                self._queue.append(status)
            self._changed.notify()

    def close(self) -> bool:
        """Deliver what is still owed and clear the pill. False if Séance was too slow for that."""
        with self._changed:
            self._queue = deque(status for status in self._queue if status.ended)
            self._closing = True
            self._changed.notify()
        self._thread.join(_CLOSING_TIME)
        if not self._thread.is_alive():
            return True
        with self._changed:
            self._queue.clear()
        self._sidebar.abandon()
        return False

    def _run(self) -> None:
        self._sidebar.start(self.cwd)
        shown = Status()
        while status := self._next():
            self._show(status, shown)
            shown = status
        self._sidebar.end()

    def _next(self) -> Status | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return self._queue.popleft() if self._queue else None

    def _show(self, status: Status, shown: Status) -> None:
        sidebar, ended = self._sidebar, status.ended
        if ended and ended.ending is Ending.FAILED:
            sidebar.failed(self.cwd, ended.message)
        elif ended and ended.ending is Ending.COMPLETED and not (sidebar.has_hook and self._announces_itself()):
            sidebar.completed(self.cwd, ended.message)
        elif status.state is State.IDLE:
            sidebar.idle()
        elif status == shown:
            return
        elif status.state is State.NEEDS_INPUT and status.question is None:
            sidebar.needs_input(describe(status) if status.step else "A tool call waits for approval", True)
        elif status.state is State.NEEDS_INPUT:
            sidebar.needs_input(status.question or "A question waits for your answer", False)
        elif status.step:
            sidebar.using(status.step, describe(status))
        else:
            sidebar.running(after_tool=shown.state is not State.IDLE)
