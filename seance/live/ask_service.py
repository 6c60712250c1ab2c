"""Asking the running service. A status bar does this every few seconds, so only what Python has loaded is used."""

import _socket
import os

from seance.paths import socket_address, state_folder

TIMEOUT = 1.0
SOCKET_NAME = "serve.sock"


def ask_service(question: str, timeout: float = TIMEOUT) -> str | None:
    """The answer to "ping", "short", "waybar", "rows" or "headlines". It is None if no service answers in time."""
    connection, folder, answer = _socket.socket(_socket.AF_UNIX), None, b""
    try:
        folder = os.open(state_folder(), os.O_PATH)
        connection.settimeout(timeout)
        connection.connect(socket_address(folder, SOCKET_NAME))
        connection.sendall(f"{question}\n".encode())
        while part := connection.recv(65536):
            answer += part
    except OSError:
        return None
    finally:
        connection.close()
        if folder is not None:
            os.close(folder)
    return answer[:-1].decode() if answer.endswith(b"\n") else None
