"""One call of `seance ctl <agent>-hook`. It starts the whole GTK program, so nobody waits for it."""

import json
import os
import subprocess
import time
from collections.abc import Mapping

from seance.linux.pidfds import pidfd_open

# `ctl` makes up to three requests and waits 5 s for each, so one that takes longer than this is hung.
_HUNG_AFTER = 16.0
MESSAGE_BYTES = 200  # `ctl` cuts a message here, and loses the request if the cut falls inside a character.


class HookCall:
    """Wait for `descriptor` or `deadline`, then call `finish`. Starting may raise OSError."""

    def __init__(self, program: str, agent: str, event: str, payload: Mapping[str, object]) -> None:
        # The payload fits in the pipe, so it is written and closed before `ctl` starts.
        reader, writer = os.pipe()
        with open(reader, "rb") as stdin:
            with open(writer, "wb") as pipe:
                pipe.write(json.dumps(payload, ensure_ascii=False).encode())
            command, silent = [program, "ctl", f"{agent}-hook", event], subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=stdin, stdout=silent, stderr=silent)
        self.descriptor = pidfd_open(self._process.pid)
        self.deadline = time.monotonic() + _HUNG_AFTER

    def finish(self) -> bool:
        """Whether the hook did its work. One that is still running is killed."""
        self._process.kill()
        os.close(self.descriptor)
        return self._process.wait() == 0
