"""The service's end of the relay. It has the rules loaded already, which is all that makes it quicker."""

import socket
import threading
from contextlib import suppress

from seance.guard.answering import answer_request, load_every_stage
from seance.guard.relay import SOCKET_NAME, TAKEN
from seance.linux.sockets import listen_in_state_folder

_CLERKS = 4
_PATIENCE = 0.5


class Desk:
    """Its own threads answer, so that a hook never waits for the service's other work, nor a notice for a hook."""

    def __init__(self) -> None:
        load_every_stage()
        self._listener = listen_in_state_folder(SOCKET_NAME)
        self._is_closed = False
        for _ in range(_CLERKS):
            threading.Thread(target=self._attend, daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake the threads.
        self._listener.close()

    def _attend(self) -> None:
        while not self._is_closed:
            with suppress(OSError), self._listener.accept()[0] as hook, hook.makefile("rb") as request:
                hook.settimeout(_PATIENCE)
                hook.sendall(TAKEN)  # This fails if the hook has stopped waiting, and then it has judged alone.
                hook.sendall(answer_request(request.read()))
