"""Snapshots against `git status`, what they cost a running service, and `undo`. A turn changes 25 files."""

import itertools
import os
import resource
import time
from unittest.mock import patch

import psutil

from benchmarks.measuring import CLI, median_ms, report, sandbox, spread, timed, wake_ups
from benchmarks.service import dated_now
from seance.checkouts.changes import changes_between
from seance.checkouts.pruning import size_on_disk
from tests.support.desktop import Desktop
from tests.support.records import Codex
from tests.support.repository import Repository
from tests.support.sandbox import append, eventually

ROUNDS, _TURNS, _QUIET_SPELL, _MOST_UNDONE = 21, 7, 20, 2_000


def _cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _measure(*actions, prepare=list):
    """For each, the median milliseconds of wall time and of CPU, with that of child processes.

    They take turns, so that a busy moment slows them all alike.
    """
    samples = {action: [] for action in actions}
    for action in actions * ROUNDS:
        prepare()
        started = time.perf_counter(), _cpu()
        action()
        samples[action].append((time.perf_counter() - started[0], _cpu() - started[1]))
    return [[median_ms(column) for column in zip(*rows, strict=True)] for rows in samples.values()]


def _run_with(box, count):
    names = [f"src/p{number // 400}/m{number // 20}/f{number}.py" for number in range(count)]
    repo = Repository(box.project, {name: f"# {name}\n" + "x = 1\n" * 300 for name in names})
    time.sleep(1.1)  # Git rereads the files that are as new as its index.
    repo.git("status")
    first, versions = repo.snapshot(), itertools.count()

    def edit():
        version = next(versions)
        repo.write({name: f"{name} {version}\n" * 100 for name in (*names[:: count // 20], *"abcde")})

    for label, prepare in (("after 25 edits", edit), ("with nothing new", list)):
        plain, (wall, cpu) = _measure(lambda: repo.git("status"), repo.snapshot, prepare=prepare)
        ratios = f"{wall / plain[0]:.1f}x git status ({plain[0]:.1f} ms), CPU {cpu / plain[1]:.1f}x"
        report(f"  {count:,} files: a snapshot {label}", f"{wall:.1f} ms, {ratios}")
    last = repo.snapshot()
    report("    the changes between two", f"{_measure(lambda: changes_between(first, last))[0][0]:.1f} ms")
    report(f"    on disk, for {ROUNDS} snapshots of 25 edits", f"{size_on_disk() / 1e6:.1f} MB")
    with Desktop(box.root / "run") as desktop:
        _with_service(box, desktop, edit, lambda: repo.write(dict.fromkeys(names[:_MOST_UNDONE], "x = 2\n" * 300)))


def _with_service(box, desktop, edit, edit_many):
    log = Codex(box.home, cwd=box.project)
    box.launch("codex", wrapped=False, surface=None).log(log.path, dated_now(log.meta()))

    def turn(change):
        """Returns the seconds from its last record to its notice."""
        append(log.path, dated_now(log.event("task_started")))
        time.sleep(1)  # The model thinks.
        append(log.path, dated_now(log.call("exec_command", cmd="make tidy")))
        change()
        shown, started = len(desktop.shown), time.perf_counter()
        append(log.path, *map(dated_now, (log.output(), log.event("task_complete", last_agent_message="Done."))))
        eventually(lambda: len(desktop.shown) > shown)
        return time.perf_counter() - started

    for state, enabled in (("off", "false"), ("on", "true")):
        box.configure(f"[notifications]\nfinished_after = 0\n[snapshots]\nenabled = {enabled}")
        service = psutil.Process(box.serve().pid)
        report(f"    a turn's end to its notice, snapshots {state}", spread([turn(edit) for _ in range(_TURNS)]))
        if state == "off":
            service.terminate()
            service.wait()
    report(f"    the same after {_MOST_UNDONE:,} edits", f"{1000 * turn(edit_many):.1f} ms")
    time.sleep(10)
    report(f"    wake-ups in the next {_QUIET_SPELL} idle seconds", wake_ups([service], _QUIET_SPELL))
    for command in (["changes"], ["undo", "--yes"]):
        report(f"    {command[0]}, of those {_MOST_UNDONE:,} files", f"{timed(box, [CLI, *command]):.2f} s")


def run():
    for count in (2_000, 20_000):
        with sandbox() as box, patch.dict(os.environ, box.variables, clear=True):
            _run_with(box, count)
