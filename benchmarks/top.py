"""What `top` costs while nothing happens."""

import os
import pty
import termios
import threading
import time
from contextlib import suppress

import psutil

from benchmarks.measuring import CLI, report, sandbox
from seance.text.times import now
from tests.support.records import Claude
from tests.support.sandbox import append, eventually

_SECONDS = 30


def run():
    for agents, is_served in ((0, True), (6, True), (6, False)):
        with sandbox() as box:
            log = Claude(box.home)
            for number in range(500):
                append(log.path, *log.ran(f"sudo ls {number}"), *log.ran(f"curl https://example.org/{number}"))
            append(log.path, *(record | {"timestamp": now()} for record in log.ran("sudo ls")))
            for number in range(agents):
                idle = Claude(box.home, f"idle-{number}")
                append(idle.path, idle.user("Hello"), idle.says("Done."))
                box.launch_claude(idle, status="idle")
            if is_served:
                box.serve()
            label = f"idle top, 1,000 alerts, {agents} agents, {'the' if is_served else 'no'} service"
            report(label, f"{_idle_share(box):.1%} of a core")


def _idle_share(box):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    variables, drawn = box.variables | {"TERM": "xterm-256color"}, bytearray()
    top = psutil.Popen([CLI, "top"], stdin=terminal, stdout=terminal, stderr=terminal, env=variables)
    os.close(terminal)
    threading.Thread(target=_drain, args=(screen, drawn), daemon=True).start()
    try:
        eventually(lambda: b"Raised privileges" in drawn)
        time.sleep(3)
        before = sum(top.cpu_times()[:4])
        time.sleep(_SECONDS)
        return (sum(top.cpu_times()[:4]) - before) / _SECONDS
    finally:
        top.kill()
        top.wait()


def _drain(screen, drawn):
    with suppress(OSError), open(screen, "rb", buffering=0) as output:
        while chunk := output.read(65536):
            drawn += chunk
