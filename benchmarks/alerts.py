"""The service, with 10,000 old sessions on disk."""

import time
from functools import partial

import psutil

from benchmarks.measuring import interrupting, report, sandbox, spread, time_until, wake_ups
from tests.support.desktop import Desktop
from tests.support.records import Claude
from tests.support.sandbox import append, eventually

_QUIET_SPELL = 20


def run():
    with sandbox() as box, Desktop(box.root / "run") as desktop:
        seance = box.start_seance()
        for number in range(10_000):
            old = Claude(box.home, f"old{number}", f"/srv/project{number % 200}")
            append(old.path, old.user("go"), *old.ran("ls"))
            (old.path.with_suffix("") / "subagents").mkdir(parents=True)
        log, paneless = Claude(box.home), Claude(box.home, "paneless")
        agent = box.launch_claude(log)
        service, to_pane, to_desktop = psutil.Process(box.serve().pid), [], []
        eventually(lambda: not service.children(), 300)  # A child process reads the history.
        for number in range(20):
            time.sleep(0.5)
            write = partial(append, log.path, *interrupting(log))
            to_pane.append(time_until(seance, write, lambda n=number: len(seance.sent("notification.create")) > n))
            time.sleep(0.5)
            shown, started = len(desktop.shown), time.perf_counter()
            append(paneless.path, *interrupting(paneless))
            while len(desktop.shown) == shown:
                time.sleep(0.0005)
            to_desktop.append(time.perf_counter() - started)
        report("Record written to alert on its pane", spread(to_pane))
        report("Record written to desktop notification", spread(to_desktop))
        agent.quit()  # While its call is open, its pane is looked at each second.
        time.sleep(5)
        report(f"Wake-ups in {_QUIET_SPELL} idle seconds", wake_ups([service], _QUIET_SPELL))
        report("Memory (RSS)", f"{service.memory_info().rss / 2**20:.1f} MB")
