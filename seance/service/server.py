"""The service's end of `ask_service`."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from seance.linux.sockets import listen_in_state_folder
from seance.live.ask_service import SOCKET_NAME

_TIMEOUT = 0.1  # A caller that stalls may hold the service up for this long.


class ServiceServer:
    def __init__(self) -> None:
        self._listener = listen_in_state_folder(SOCKET_NAME)
        self._listener.setblocking(False)
        self.descriptor = self._listener.fileno()

    def close(self) -> None:
        self._listener.close()

    def answer_next(self, replies: Mapping[str, Callable[[], str]]) -> None:
        """Answer one caller, if any waits. An unknown question gets no answer, so its caller works it out alone."""
        with suppress(OSError), self._listener.accept()[0] as caller:
            caller.settimeout(_TIMEOUT)
            if reply := replies.get(caller.recv(64).decode(errors="replace").strip()):
                caller.sendall(f"{reply()}\n".encode())
