"""Keeping the pill true from a thread of its own, so that a slow Séance holds nothing else up.

The pill is set through the socket at once. `seance ctl <agent>-hook` is told of the session and its turns as well,
one call at a time. Each call also sets the pill, too late, so the true value is sent again after it.
"""

import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from seance.events import Ending, State, TurnEnded
from seance.linux.waiting import wait
from seance.live.headlines import Headline
from seance.sessions.tracker import Status
from seance.terminals.pill import Pill, pill_label
from seance.terminals.seance import plain_text
from seance.terminals.seance_ctl import MESSAGE_BYTES, HookCall
from seance.text import clean

_RETRY_AFTER = 0.5
_HOOK_BACKLOG = 8  # Past this many waiting calls, the oldest turn is told through the socket alone.
_HOOK_TIMEOUT = 6.0  # A turn's end waits this long for `ctl`, and is then announced through the socket.
_LAST_STOP_TIME = 0.5  # A `stop` that came after the pill was cleared would bring it back, so it gets this long.
_CLOSING_TIME = 2.5


class Update(NamedTuple):
    status: Status
    headline: Callable[[], Headline] | None  # of the turn that it ends. The call may be slow.


class _Hook(NamedTuple):
    event: str
    queued: float
    cwd: str = ""
    message: str = ""
    awaits_headline: bool = False


class PillSender:
    def __init__(
        self, pill: Pill, session_id: str, cwd: str, use_hooks: bool, announces_itself: Callable[[], bool]
    ) -> None:
        self._pill, self._session_id, self._announces_itself = pill, session_id, announces_itself
        self._program = shutil.which("seance") if use_hooks else None
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._wake = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._status = Status()
        self._label: str | None = State.IDLE
        self._label_due: float | None = 0.0
        self._notices: deque[tuple[str, str]] = deque()
        self._hooks = deque([_Hook("session-start", time.monotonic(), cwd)])
        self._in_flight: tuple[_Hook, HookCall] | None = None
        self._clear_due: float | None = None
        self._cleared = threading.Event()
        self._nudge_successor: Callable[[], bool] = lambda: False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, updates: list[Update], cwd: str) -> None:
        self._post(lambda: self._take(updates, cwd))

    def send_again(self) -> None:
        self._post(self._mark_stale)

    def clear(self, nudge_successor: Callable[[], bool]) -> None:
        """Deliver what is owed and clear the pill. From then on, a late `ctl` is the next monitor's to correct."""

        def close() -> None:
            self._clear_due, self._nudge_successor = time.monotonic() + _LAST_STOP_TIME, nudge_successor

        self._post(close)
        self._cleared.wait(_CLOSING_TIME)

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)

    def _post(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        os.eventfd_write(self._wake, 1)

    def _mark_stale(self) -> None:
        self._label_due = 0.0

    def _run(self) -> None:
        while True:
            while not self._tasks.empty():
                self._tasks.get()()
            self._clear_if_due()
            self._deliver()
            self._start_next_hook()
            if self._notices or self._label_due == 0:
                continue
            if self._cleared.is_set() and not (self._in_flight or self._hooks):
                return
            self._sleep()

    def _clear_if_due(self) -> None:
        owed = [*self._hooks, *(self._in_flight or ())[:1]]
        is_stopping = any(hook.event == "stop" for hook in owed)
        if self._clear_due and (not is_stopping or time.monotonic() >= self._clear_due):
            self._label, self._label_due, self._clear_due = None, 0.0, None
            self._hooks.append(_Hook("session-end", time.monotonic()))

    def _sleep(self) -> None:
        call = self._in_flight and self._in_flight[1]
        stops = [hook.queued + _HOOK_TIMEOUT for hook in self._hooks if hook.event == "stop"]
        deadlines = [
            due - time.monotonic() for due in (self._label_due, self._clear_due, call and call.deadline, *stops) if due
        ]
        ready = wait([self._wake, *([call.descriptor] if call else [])], *deadlines)
        if self._wake in ready:
            os.eventfd_read(self._wake)
        if call and (call.descriptor in ready or time.monotonic() >= call.deadline):
            self._finish_hook()

    def _take(self, updates: list[Update], cwd: str) -> None:
        project, name = os.path.basename(cwd), self._pill.name
        for status, headline in updates:
            before, self._status = self._status, status
            if before.state is State.IDLE and status.state is not State.IDLE:
                self._queue_hook(_Hook("prompt-submit", time.monotonic()))
            match status.ended:
                case TurnEnded(Ending.COMPLETED, message):
                    self._queue_hook(stop := _Hook("stop", time.monotonic(), cwd, message, bool(headline)))
                    if headline:
                        threading.Thread(target=self._await_headline, args=(stop, headline), daemon=True).start()
                case TurnEnded(Ending.ASKED, question):
                    self._notices.append((f"{name} asks in {project}", question))
                case TurnEnded(Ending.FAILED, reason):
                    self._notices.append((f"{name} failed in {project}", reason or "The turn ended with an error."))
                case None if status is updates[-1].status and status.starts_waiting(before):
                    kind = "Permission" if status.question is None else "Waiting"
                    self._notices.append((name, f"{kind}: {status.request}"))
        label = pill_label(self._status.state, self._status.doing, self._status.may_be_waiting)
        if label != self._label:
            self._label, self._label_due = label, 0.0

    def _await_headline(self, stop: _Hook, ask: Callable[[], Headline]) -> None:
        """This has a thread of its own, so that a slow service never holds up the pill."""
        headline = ask()
        self._post(lambda: self._add_headline(stop, headline))

    def _add_headline(self, stop: _Hook, headline: Headline) -> None:
        if stop not in self._hooks:  # It has been sent without one.
            return
        if headline.is_announced:
            self._hooks.remove(stop)
        else:
            message = f"{headline.text}. {stop.message}".strip() if headline.text else stop.message
            self._hooks[self._hooks.index(stop)] = stop._replace(message=message, awaits_headline=False)

    def _deliver(self) -> None:
        while self._notices:
            self._pill.pane.notify(*self._notices.popleft())
        if self._label_due is not None and self._label_due <= time.monotonic():
            is_successors = self._cleared.is_set() and self._nudge_successor()
            is_overdue = not is_successors and self._pill.set(self._label).is_overdue
            self._label_due = time.monotonic() + _RETRY_AFTER if is_overdue else None
        if self._label is None:
            self._cleared.set()

    def _queue_hook(self, hook: _Hook) -> None:
        self._hooks.append(hook)
        if len(self._hooks) > _HOOK_BACKLOG:
            self._hooks.remove(oldest := next(one for one in self._hooks if one.event != "session-start"))
            self._do_without(oldest)

    def _start_next_hook(self) -> None:
        for hook in [hook for hook in self._hooks if hook.event == "stop"]:
            if time.monotonic() >= hook.queued + _HOOK_TIMEOUT:
                self._hooks.remove(hook)
                self._do_without(hook)
        while self._hooks and not (self._in_flight or self._hooks[0].awaits_headline):
            hook = self._hooks.popleft()
            if not self._program:
                self._do_without(hook)
            elif hook.event != "stop" or not self._announces_itself():
                try:
                    self._in_flight = hook, HookCall(self._program, self._pill.agent, hook.event, self._payload(hook))
                except OSError:
                    self._do_without(hook)

    def _payload(self, hook: _Hook) -> dict[str, object]:
        cwd = clean(hook.cwd, 1024)
        payloads: dict[str, dict[str, object]] = {
            "session-start": {"session_id": self._session_id, "cwd": cwd},
            "prompt-submit": {"status": self._label or State.IDLE},
            "stop": {"cwd": cwd, "last_assistant_message": plain_text(hook.message, MESSAGE_BYTES)},
            "session-end": {"session_id": self._session_id},
        }
        return payloads[hook.event]

    def _finish_hook(self) -> None:
        assert self._in_flight
        (hook, call), self._in_flight = self._in_flight, None
        is_hung = time.monotonic() >= call.deadline
        if not call.finish():
            self._do_without(hook)
            if is_hung or hook.event == "session-start":  # Upstream Séance has no such hooks.
                self._program = None
        if hook.event != "session-start":
            self._mark_stale()

    def _do_without(self, hook: _Hook) -> None:
        if hook.event == "stop":
            self._notices.append((f"Completed in {os.path.basename(hook.cwd)}", clean(hook.message, MESSAGE_BYTES)))
