"""Timing whole processes, in a throw-away home."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from seance.text.times import format_time
from tests.support.sandbox import Sandbox

CLI = str(Path(sys.executable).with_name("seance-monitor"))


@contextmanager
def sandbox():
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/tmp") as root, closing(Sandbox(Path(root))) as box:
        yield box


def timed(box, command, **variables):
    """Seconds from start to exit."""
    silent, started = subprocess.DEVNULL, time.perf_counter()
    subprocess.run(command, env=box.variables | variables, cwd=box.project, stdout=silent, stderr=silent, check=True)
    return time.perf_counter() - started


def timed_with_peak(box, command, **variables):
    """(seconds, the largest process's peak RSS in MB). A small parent asks: a child inherits its parent's peak."""
    parent = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss, file=sys.stderr)"
    )
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-IS", "-c", parent, *map(str, command)],
        env=box.variables | variables,
        cwd=box.project,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024


def median_ms(samples):
    return 1000 * statistics.median(samples)


def spread(samples):
    return f"median {median_ms(samples):.1f} ms, worst {1000 * max(samples):.1f} ms of {len(samples)}"


def wake_ups(processes, seconds):
    """How often their threads were scheduled during a quiet spell."""

    def switches():
        tasks = (task for process in processes for task in Path(f"/proc/{process.pid}/task").iterdir())
        lines = (line for task in tasks for line in (task / "status").read_text().splitlines())
        return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)

    time.sleep(2)
    before = switches()
    time.sleep(seconds)
    return switches() - before


def time_until(seance, action, condition):
    with seance.changed:
        started = time.perf_counter()
        action()
        assert seance.changed.wait_for(condition, 30)
        return time.perf_counter() - started


def interrupting(log):
    """Claude Code's records of a call that interrupts. Each has a turn of its own, since a rule does so once a turn."""
    now = format_time(time.time())
    return [record | {"timestamp": now} for record in (log.user("Go on"), log.bash(f"rm -rf src/{time.time_ns()}"))]


def report(label, figure):
    print(f"{label:<58}{figure}", flush=True)


def cores():
    return len(os.sched_getaffinity(0))
