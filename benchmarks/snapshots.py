"""A snapshot against `git status`, in a checkout with 20 changed files and 5 new ones."""

import itertools
import os
import resource
import time
from unittest.mock import patch

from benchmarks.measuring import median_ms, report, sandbox
from seance.checkouts.changes import changes_between
from seance.checkouts.pruning import size_on_disk
from tests.support.repository import Repository

ROUNDS = 21


def _cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _measure(action, prepare):
    """The median milliseconds of wall time and of CPU, with that of child processes."""
    samples = []
    for _ in range(ROUNDS):
        prepare()
        started = time.perf_counter(), _cpu()
        action()
        samples.append((time.perf_counter() - started[0], _cpu() - started[1]))
    return [median_ms(column) for column in zip(*samples, strict=True)]


def _run_with(box, count):
    names = [f"src/p{number // 400}/m{number // 20}/f{number}.py" for number in range(count)]
    repo = Repository(box.project, {name: f"# {name}\n" + "x = 1\n" * 300 for name in names})
    time.sleep(1.1)  # Git rereads the files that are as new as its index.
    repo.git("status")
    first, versions = repo.snapshot(), itertools.count()

    def edit():
        version = next(versions)
        repo.write({name: f"{name} {version}\n" * 100 for name in (*names[:: count // 20], *"abcde")})

    plain = _measure(lambda: repo.git("status"), edit)
    report(f"  {count:,} files: git status", f"{plain[0]:.1f} ms, {plain[1]:.1f} ms of CPU")
    for label, prepare in (("after 25 edits", edit), ("with nothing new", list)):
        wall, cpu = _measure(repo.snapshot, prepare)
        report(f"    a snapshot {label}", f"{wall:.1f} ms ({wall / plain[0]:.1f}x), CPU {cpu / plain[1]:.1f}x")
    last = repo.snapshot()
    report("    the changes between two", f"{_measure(lambda: changes_between(first, last), list)[0]:.1f} ms")
    report(f"    on disk, for {ROUNDS} snapshots of 25 edits", f"{size_on_disk() / 1e6:.1f} MB")


def run():
    for count in (2_000, 20_000):
        with sandbox() as box, patch.dict(os.environ, box.variables, clear=True):
            _run_with(box, count)
