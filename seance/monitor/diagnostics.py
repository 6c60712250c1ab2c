"""The monitors' own log, since they have no terminal."""

import os
from contextlib import suppress

from seance.paths import make_state_folder, open_private
from seance.text import clean
from seance.text.times import now

_LIMIT = 256 * 1024


def log(message: str) -> None:
    """Many monitors share the file, and `logging` cannot rotate one that other processes hold open."""
    with suppress(OSError):
        path = os.path.join(make_state_folder(), "monitor.log")
        with open(path, "a", encoding="utf-8", opener=open_private) as file:
            file.write(f"{now()} [{os.getpid()}] {clean(message, 4000, lines=True)}\n")
            if file.tell() > _LIMIT:
                os.replace(path, f"{path}.1")
