"""The service's end of `ask_service`."""

import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress

from seance.paths import make_state_folder, remove_file
from seance.watcher.ask import socket_address

_PATIENCE = 0.1  # A caller that stalls may hold the service up for this long.


class Answers:
    """Only the holder of the service's lock makes one. The state folder keeps other users out."""

    def __init__(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        folder = os.open(make_state_folder(), os.O_PATH)
        try:
            remove_file(socket_address(folder))
            self._listener.bind(socket_address(folder))
        finally:
            os.close(folder)
        self._listener.listen()
        self._listener.setblocking(False)
        self.descriptor = self._listener.fileno()

    def close(self) -> None:
        self._listener.close()

    def answer_next(self, replies: Mapping[str, Callable[[], str]]) -> None:
        """Answer one caller, if any waits. An unknown question gets no answer, so its caller works it out alone."""
        with suppress(OSError), self._listener.accept()[0] as caller:
            caller.settimeout(_PATIENCE)
            if reply := replies.get(caller.recv(64).decode(errors="replace").strip()):
                caller.sendall(f"{reply()}\n".encode())
