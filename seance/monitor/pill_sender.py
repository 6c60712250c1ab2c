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
from math import inf
from queue import SimpleQueue
from typing import NamedTuple

from seance.events import Ending, State, TurnEnded
from seance.linux.waiting import wait
from seance.live.headlines import Headline, final_headline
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
    turn: str = ""  # the name of the turn that it ends
    headline: str = ""  # of that turn, by the log alone


class _Hook(NamedTuple):
    event: str
    queued: float
    cwd: str = ""
    message: str = ""
    headline: str = ""
    awaits_headline: bool = False  # The service may have a better one.

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.message}".strip() if self.headline else self.message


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
        for status, turn, headline in updates:
            before, self._status = self._status, status
            if before.state is State.IDLE and status.state is not State.IDLE:
                self._queue_hook(_Hook("prompt-submit", time.monotonic()))
            match status.ended:
                case TurnEnded(Ending.COMPLETED, message):
                    self._queue_hook(stop := _Hook("stop", time.monotonic(), cwd, message, headline, bool(turn)))
                    if turn:
                        threading.Thread(target=self._await_headline, args=(stop, turn), daemon=True).start()
                case TurnEnded(Ending.ASKED, question):
                    self._notify(f"{name} asks in {project}", question)
                case TurnEnded(Ending.FAILED, reason):
                    self._notify(f"{name} failed in {project}", reason or "The turn ended with an error.")
                case None if status is updates[-1].status and status.starts_waiting(before):
                    kind = "Permission" if status.question is None else "Waiting"
                    self._notify(name, f"{kind}: {status.request}")
        label = pill_label(self._status.state, self._status.doing, self._status.may_be_waiting)
        if label != self._label:
            self._label, self._label_due = label, 0.0

    def _notify(self, title: str, body: str) -> None:
        """An earlier turn's end goes first, or it would come last and hide that the agent needs the user."""
        if not (self._program and self._announces_itself()):
            self._give_up_on_stops(queued_by=inf)
        self._notices.append((title, body))

    def _await_headline(self, stop: _Hook, turn: str) -> None:
        """This has a thread of its own, so that a slow service never holds up the pill."""
        headline = final_headline(turn, stop.headline)
        self._post(lambda: self._add_headline(stop, headline))

    def _add_headline(self, stop: _Hook, headline: Headline) -> None:
        if stop not in self._hooks:  # It has been sent with the log's.
            return
        if headline.is_announced:
            self._hooks.remove(stop)
        else:
            self._hooks[self._hooks.index(stop)] = stop._replace(headline=headline.text, awaits_headline=False)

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

    def _give_up_on_stops(self, queued_by: float) -> None:
        for stop in [hook for hook in self._hooks if hook.event == "stop" and hook.queued <= queued_by]:
            self._hooks.remove(stop)
            self._do_without(stop)

    def _start_next_hook(self) -> None:
        self._give_up_on_stops(queued_by=time.monotonic() - _HOOK_TIMEOUT)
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
            "stop": {"cwd": cwd, "last_assistant_message": plain_text(hook.text, MESSAGE_BYTES)},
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
            self._notices.append((f"Completed in {os.path.basename(hook.cwd)}", clean(hook.text, MESSAGE_BYTES)))
