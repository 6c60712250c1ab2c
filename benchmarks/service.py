"""The service with 30 live agents, and during its first scan of a gigabyte."""

import sys
import time
from datetime import UTC, datetime
from functools import partial

import psutil

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, interrupting, median_ms, report, sandbox, spread, time_until, timed, wake_ups
from tests.support.desktop import Desktop
from tests.support.records import Claude, Codex
from tests.support.sandbox import append, eventually

_AGENTS, _QUIET_SPELL = 30, 20


def run():
    with_agents()
    turn_to_notice()
    during_first_scan(1000)


def with_agents():
    with sandbox() as box:
        generator = Generator()
        logs = [Claude(box.home, f"session{number}") for number in range(_AGENTS)]
        for log in logs:
            generator.claude(box.home, log.session, 100)
            box.launch_claude(log, status="idle")
        service = psutil.Process(box.serve().pid)
        eventually(lambda: not service.children(), 300)  # A child process reads the history.
        time.sleep(5)
        report(f"Wake-ups in {_QUIET_SPELL} s with {_AGENTS} idle agents", wake_ups([service], _QUIET_SPELL))
        report("Memory (RSS)", f"{service.memory_info().rss / 2**20:.1f} MB")
        commands = ([sys.executable, "-c", "pass"], [CLI, "status", "--short"])
        bare, ours = map(median_ms, zip(*([timed(box, line) for line in commands] for _ in range(30)), strict=True))
        report("status --short, over a bare Python start", f"{ours / bare:.2f}: {ours:.1f} ms over {bare:.1f} ms")


def during_first_scan(megabytes):
    with sandbox() as box:
        seance, log = box.start_seance(), Claude(box.home, "live")
        Generator().write_home(box.home, megabytes)
        append(log.path, log.user("go"))
        box.launch_claude(log, status="busy")
        started = time.perf_counter()
        service = psutil.Process(box.serve().pid)
        report(f"Ready, with {megabytes} MB of unread history", f"{time.perf_counter() - started:.2f} s")
        delays = []
        while not delays or service.children():
            delays.append(_time_to_notice(seance, partial(append, log.path, *interrupting(log))))
            time.sleep(0.5)
        report("Record written to alert, while the history is read", spread(delays))


def turn_to_notice():
    with sandbox() as box, Desktop(box.root / "run") as desktop:
        box.configure("[notifications]\nfinished_after = 0")
        box.serve()
        log, delays = Codex(box.home, cwd=box.project), []
        box.launch("codex", wrapped=False, surface=None).log(log.path, dated_now(log.meta()))
        for _ in range(10):
            append(log.path, dated_now(log.event("task_started")))
            time.sleep(1)
            shown, started = len(desktop.shown), time.perf_counter()
            append(log.path, dated_now(log.event("task_complete", last_agent_message="Done.")))
            eventually(lambda before=shown: len(desktop.shown) > before)
            delays.append(time.perf_counter() - started)
        report("End of a turn written to its desktop notice", spread(delays))


def dated_now(record):
    """The service gives no notice for a record from before its start."""
    return record | {"timestamp": datetime.now(UTC).isoformat()}


def _time_to_notice(seance, action):
    before = len(seance.sent("notification.create"))
    return time_until(seance, action, lambda: len(seance.sent("notification.create")) > before)
