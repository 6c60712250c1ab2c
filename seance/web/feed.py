"""The present state, as it passes from the thread that follows the agents to every open tab."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, NamedTuple

from seance.live.rows import AgentRow

_HEARTBEAT = 5.0  # A tab that hears nothing for much longer than this knows that the server hangs.


class Present(NamedTuple):
    agents: list[AgentRow] | None = None  # None while they are not known
    is_reading_history: bool = True
    problems: tuple[str, ...] = ()
    # A tab asks again for what it shows when one of these numbers changes.
    alerts_version: int = 0
    logs_version: int = 0


class Feed:
    """Any thread may publish. A slow listener misses the states in between, and gets the latest."""

    def __init__(self) -> None:
        self.present = Present()
        self._lock = threading.Lock()
        self._listeners: set[Callable[[], object]] = set()
        self._is_closed = False

    def publish(self, *, alerts_changed: bool = False, logs_changed: bool = False, **fields: Any) -> None:
        with self._lock:
            before = self.present
            self.present = before._replace(
                alerts_version=before.alerts_version + alerts_changed,
                logs_version=before.logs_version + logs_changed,
                **fields,
            )
            if self.present != before:
                self._wake_listeners()

    def close(self) -> None:
        """End every `listen`, so that the server can stop."""
        with self._lock:
            self._is_closed = True
            self._wake_listeners()

    async def listen(self) -> AsyncIterator[Present | None]:
        """Yield the state at once and after each change, and None as a heartbeat."""
        changed = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
        with self._lock:
            self._listeners.add(wake)
        try:
            yield self.present
            while not self._is_closed:
                try:
                    await asyncio.wait_for(changed.wait(), _HEARTBEAT)
                except TimeoutError:
                    yield None
                else:
                    changed.clear()
                    yield self.present
        finally:
            with self._lock:
                self._listeners.discard(wake)

    def _wake_listeners(self) -> None:
        for wake in self._listeners:
            wake()
