"""The service with 30 live agents, and during its first scan of a gigabyte."""

import json
import sys
import time
from datetime import UTC, datetime
from functools import partial

import psutil

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, median_ms, report, sandbox, spread, time_until, timed, wake_ups
from tests.support.records import Claude
from tests.support.sandbox import append, eventually

_AGENTS, _QUIET_SPELL = 30, 20


def run():
    with_agents()
    during_first_scan(1000)


def with_agents():
    with sandbox() as box:
        seance, generator = box.start_seance(), Generator()
        box.variables["SEANCE_CLAUDE_HOOKS_DISABLED"] = "1"  # Séance's own hooks would give the notices.
        box.configure("[notifications]\nfinished_after = 0")
        logs = [Claude(box.home, f"session{number}") for number in range(_AGENTS)]
        for log in logs:
            generator.claude(box.home, log.session, 100)
        agents = [box.launch_claude(log, status="idle") for log in logs]
        service = psutil.Process(box.serve().pid)
        eventually(lambda: not service.children(), 300)  # A child process reads the history.
        time.sleep(5)
        report(f"Wake-ups in {_QUIET_SPELL} s with {_AGENTS} idle agents", wake_ups([service], _QUIET_SPELL))
        report("Memory (RSS)", f"{service.memory_info().rss / 2**20:.1f} MB")
        commands = ([sys.executable, "-c", "pass"], [CLI, "status", "--short"])
        bare, ours = map(median_ms, zip(*([timed(box, line) for line in commands] for _ in range(30)), strict=True))
        report("status --short, over a bare Python start", f"{ours / bare:.2f}: {ours:.1f} ms over {bare:.1f} ms")
        turns = [_end_a_turn(box, seance, agent, log) for agent, log in zip(agents[:10], logs, strict=False)]
        report("End of a turn written to its notice", spread(turns))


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
            delays.append(_time_to_notice(seance, partial(append, log.path, _dated_now(log.bash("sudo ls")))))
            time.sleep(0.5)
        report("Record written to alert, while the history is read", spread(delays))


def _end_a_turn(box, seance, agent, log):
    status_file = box.home / f".claude/sessions/{agent.pid}.json"

    def write(status, record):
        append(log.path, _dated_now(record))
        fields = {"status": status, "statusUpdatedAt": int(time.time() * 1000)}
        status_file.write_text(json.dumps(json.loads(status_file.read_text()) | fields))

    write("busy", log.user("go"))
    time.sleep(1)
    return _time_to_notice(seance, partial(write, "idle", log.says("Done.")))


def _dated_now(record):
    """The service gives no notice for a record from before its start."""
    return record | {"timestamp": datetime.now(UTC).isoformat()}


def _time_to_notice(seance, action):
    before = len(seance.sent("notification.create"))
    return time_until(seance, action, lambda: len(seance.sent("notification.create")) > before)
