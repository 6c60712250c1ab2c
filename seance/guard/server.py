"""The service's end of the relay. It has the rules loaded already, which is all that makes it quicker."""

import socket
import threading
from contextlib import ExitStack, suppress
from queue import SimpleQueue

from seance.guard.answering import answer_request, load_every_stage
from seance.guard.relay import SOCKET_NAME, TAKEN
from seance.linux.sockets import listen_in_state_folder

_CLERKS = 4
_TIMEOUT = 0.5


class GuardServer:
    """Its own threads answer, so that a hook never waits for the service's other work, nor a notice for a hook."""

    def __init__(self) -> None:
        load_every_stage()
        self._listener = listen_in_state_folder(SOCKET_NAME)
        self._is_closed = False
        self._waiting: SimpleQueue[socket.socket | None] = SimpleQueue()
        for job in (self._admit, *[self._attend] * _CLERKS):
            threading.Thread(target=job, daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake the thread that accepts.
        self._listener.close()
        for _ in range(_CLERKS):
            self._waiting.put(None)

    def _admit(self) -> None:
        """A hook hears at once that it is in the queue. Else it would take a busy service for a hung one."""
        while not self._is_closed:
            with suppress(OSError), ExitStack() as stack:
                hook = stack.enter_context(self._listener.accept()[0])
                hook.settimeout(_TIMEOUT)
                hook.sendall(TAKEN)  # This fails if the hook has stopped waiting, and then it has judged alone.
                stack.pop_all()
                self._waiting.put(hook)

    def _attend(self) -> None:
        while hook := self._waiting.get():
            with suppress(OSError), hook, hook.makefile("rb") as stream:
                if request := stream.read():  # A hook that gave up before it sent anything has counted that itself.
                    hook.sendall(answer_request(request))
