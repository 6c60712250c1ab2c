"""Clearing the pill even if the monitor is killed outright."""

import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from seance.live.wrapped import monitor_command


@contextmanager
def cleared_if_killed(key: str, claim: int) -> Iterator[None]:
    """A shell reads its script from us. If the script ends early, its exit trap clears the pill.

    The shell costs a tenth of a megabyte and never wakes. It shares the pill's claim, so the
    next monitor in this pane starts only once the pill is gone.
    """
    clear = shlex.join(monitor_command("--clear", key))
    command = ["/bin/sh", "-s", "pill-guard"]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, pass_fds=[claim], start_new_session=True) as shell:
        assert shell.stdin
        shell.stdin.write(f"trap '' TERM HUP; trap {shlex.quote(clear)} EXIT\n".encode(errors="surrogateescape"))
        yield
        with suppress(BrokenPipeError):
            shell.stdin.write(b"trap - EXIT\n")
