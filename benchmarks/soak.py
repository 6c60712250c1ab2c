"""The service under ten minutes of trouble. Usage: python -m benchmarks.soak [SECONDS]"""

import os
import random
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.measuring import report, sandbox
from seance.demo.stand_in import StandIn
from tests.support.desktop import Desktop
from tests.support.records import Claude, Codex
from tests.support.sandbox import append, eventually

_TROUBLE_EVERY = 4
_MEMORY_SLACK = 5  # MB: SQLite's cache and the latest burst fill up during the run


class Soak:
    def __init__(self, box, outside):
        self.box, self.outside, self.planted, self.chance = box, outside, 0, random.Random(1)
        self.logs = [
            kind(box.home, f"session{number}-{kind.__name__}") for number in range(25) for kind in (Claude, Codex)
        ]
        self.is_away = True
        self.toggle_seance_and_bus()
        box.launch_claude(self.logs[0])
        self.service = box.serve()

    def write(self):
        for log in self.logs:
            risky = self.chance.random() < 0.02
            self.planted += risky
            header = [log.meta()] if isinstance(log, Codex) and not log.path.exists() else []
            harmless = f"ls {self.chance.random()}"  # The same call again and again would raise an alert as a loop.
            append(log.path, *header, *log.ran(f"sudo job{self.planted}" if risky else harmless))

    def told(self):
        return sum(line.startswith("<2>") for line in list(self.service.err))

    def settle(self):
        eventually(lambda: self.told() >= self.planted)

    def rotate(self):
        for log in self.chance.sample(self.logs, 10):
            log.path.replace(f"{log.path}.1")

    def recreate_root(self):
        self.settle()  # what is deleted unread cannot be found
        shutil.rmtree(self.box.home / ".codex")

    def overflow(self):
        self.service.process.send_signal(signal.SIGSTOP)
        files = [os.open(log.path, os.O_WRONLY | os.O_APPEND) for log in self.logs[:2]]
        for index in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
            os.write(files[index % 2], b"\n")
        list(map(os.close, files))
        self.write()
        self.service.process.send_signal(signal.SIGCONT)

    def toggle_seance_and_bus(self):
        self.is_away = not self.is_away
        if self.is_away:
            self.outside.close()
        else:
            self.outside.enter_context(StandIn(self.box.socket))
            self.outside.enter_context(Desktop(self.box.root / "run"))


def _lasting_descriptors(process):
    """The service may still be reading a log, and a leak is what stays open after that."""
    counts = []
    for _ in range(20):
        time.sleep(0.05)
        counts.append(process.num_fds())
    return min(counts)


def main(seconds=600):
    with sandbox() as box, ExitStack() as outside:
        soak, samples = Soak(box, outside), []
        process, ends = psutil.Process(soak.service.pid), time.monotonic() + seconds
        while time.monotonic() < ends:
            for trouble in (soak.rotate, soak.recreate_root, soak.overflow, soak.toggle_seance_and_bus):
                until = time.monotonic() + _TROUBLE_EVERY
                while time.monotonic() < until:
                    soak.write()
                    time.sleep(0.1)
                trouble()
            soak.settle()
            samples.append((process.memory_info().rss / 2**20, _lasting_descriptors(process)))
        # The service holds more descriptors while the bus is there, so each figure is the highest of several rounds.
        stored, fifth = len(box.lines("alerts")), max(2, len(samples) // 5)
        early, late = (list(map(max, zip(*part, strict=True))) for part in (samples[:fifth], samples[-fifth:]))
        report("Alerts planted, stored, in the journal", f"{soak.planted}, {stored}, {soak.told()}")
        report("Memory in the first fifth of the run, and in the last", f"{early[0]:.1f} MB, {late[0]:.1f} MB")
        report("Descriptors", f"{early[1]}, {late[1]}")
        overflowed = any("dropped file events" in line for line in soak.service.err)
        return (
            overflowed
            and soak.planted == stored == soak.told()
            and late[0] < early[0] + _MEMORY_SLACK
            and late[1] <= early[1]
        )


if __name__ == "__main__":
    sys.exit(0 if main(*map(float, sys.argv[1:])) else "The soak failed.")
