"""The service's sockets. The state folder keeps other users out of them."""

import os
import socket

from seance.paths import make_state_folder, remove_file, socket_address


def listen_in_state_folder(name: str) -> socket.socket:
    """Only the holder of the service's lock may call this, since it replaces any socket of that name."""
    listener, folder = socket.socket(socket.AF_UNIX), os.open(make_state_folder(), os.O_PATH)
    try:
        remove_file(socket_address(folder, name))
        listener.bind(socket_address(folder, name))
    finally:
        os.close(folder)
    listener.listen()
    return listener
