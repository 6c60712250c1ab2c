"""Work that can hang, with one thread for each thing that it waits on, so that none holds up another."""

import threading
import traceback
from collections import deque
from collections.abc import Callable

_LONGEST_QUEUE = 1000
_CLOSING_TIME = 2.0


class SerialQueues:
    def __init__(self) -> None:
        self._queues: dict[str, deque[Callable[[], object]]] = {}
        self._changed = threading.Condition()

    def submit(self, queue: str, work: Callable[[], object]) -> None:
        """One queue's work is done in order. A queue that is hopelessly behind loses its oldest."""
        with self._changed:
            if queue not in self._queues:
                self._queues[queue] = deque(maxlen=_LONGEST_QUEUE)
                threading.Thread(target=self._work_through, args=[queue], daemon=True).start()
            self._queues[queue].append(work)

    def close(self) -> None:
        """Give running work a moment to finish."""
        with self._changed:
            self._changed.wait_for(lambda: not self._queues, _CLOSING_TIME)

    def _work_through(self, queue: str) -> None:
        while work := self._next(queue):
            try:
                work()
            except Exception:  # noqa: BLE001 - One failure must not silence the queue.
                traceback.print_exc()

    def _next(self, queue: str) -> Callable[[], object] | None:
        """A queue's thread ends when it has nothing to do."""
        with self._changed:
            if self._queues[queue]:
                return self._queues[queue].popleft()
            del self._queues[queue]
            self._changed.notify_all()
            return None
