"""The wrapper and monitor, beside a plain inotifywait loop that takes any write for work."""

import json
import shutil
import statistics
import time
from functools import partial

import psutil

from benchmarks.measuring import CLI, median_ms, report, sandbox, spread, time_until, timed, wake_ups
from tests.support.records import Codebuff
from tests.support.sandbox import append, eventually
from tests.support.sidebar import pill, pill_history, wait_for_pill

_QUIET_SPELL = 20
_LOOP = """
inotifywait -qm -e modify "$1" | while :; do
  if read -rt 5; then [[ $state == Running ]] || echo "${state:=Running}"
  elif [[ $state ]]; then state=; echo Idle
  fi
done
"""


def run():
    _launch_delay()
    for panes in (1, 32):
        _panes(panes)
    if shutil.which("inotifywait"):
        _baseline()
    else:
        print("Install inotify-tools for the baseline.")


def _launch_delay():
    with sandbox() as box:
        box.start_seance()
        (box.bin / "pool").symlink_to(shutil.which("true"))
        timed(box, [CLI, "install", "--no-service"])
        direct, wrapped = [], []
        for _ in range(50):
            direct.append(timed(box, [box.bin / "pool"], **box.pane()))
            wrapped.append(timed(box, [box.home / ".local/share/seance-monitor/bin/pool"], **box.pane()))
            time.sleep(0.2)  # let that monitor finish
        report("Delay added to launch", f"{median_ms(wrapped) - median_ms(direct):.1f} ms")


def _panes(count):
    with sandbox() as box:
        seance = box.start_seance()
        panes = [
            (f"freebuff-{n}", box.launch("freebuff", surface=n), Codebuff(box.home, f"chat{n}"))
            for n in range(1, count + 1)
        ]
        for key, agent, log in panes:
            agent.log(log.path, log.noise())
            wait_for_pill(seance, key, "Idle")
        time.sleep(1)
        latencies, turns = {"Running": [], "Idle": []}, max(2, 40 // count)
        for key, agent, log in panes * turns:
            for record, state in ((log.prompt(), "Running"), (log.finished(), "Idle")):
                order = json.dumps(["log", str(log.path), [record], True])
                write = partial(print, order, file=agent.process.stdin, flush=True)
                latencies[state].append(
                    time_until(seance, write, lambda key=key, state=state: pill(seance, key) == state)
                )
        strays = sum(pill_history(seance, key) != ["Idle", *["Running", "Idle"] * turns] for key, *_ in panes)
        monitors = [box.monitor_of(agent) for _, agent, _ in panes]
        memory = statistics.median(_pss([monitor, *monitor.children()]) for monitor in monitors)
        print(f"{count} pane(s), {strays} with an update that was not their own")
        report("  Prompt to Running", spread(latencies["Running"]))
        report("  Turn's end to Idle", spread(latencies["Idle"]))
        report(
            f"  Wake-ups in {_QUIET_SPELL} idle seconds", wake_ups([*monitors, *monitors[0].children()], _QUIET_SPELL)
        )
        report("  Memory for each pane (PSS)", f"{memory:.1f} MB")


def _baseline():
    with sandbox() as box:
        log = append(box.root / "log", {})
        loop, running, idle = box.spawn(["bash", "-c", _LOOP, "loop", log]), [], []
        time.sleep(0.5)
        for turn in range(3):
            started = time.perf_counter()
            append(log, {})
            for samples, lines in ((running, 2 * turn + 1), (idle, 2 * turn + 2)):
                while len(loop.out) < lines:
                    time.sleep(0.0002)
                samples.append(time.perf_counter() - started)
        family = [psutil.Process(loop.pid), *eventually(psutil.Process(loop.pid).children)]
        print("inotifywait loop, delivering nothing")
        report("  Prompt to Running", spread(running))
        report("  Turn's end to Idle", spread(idle))
        report(f"  Wake-ups in {_QUIET_SPELL} idle seconds", wake_ups(family, _QUIET_SPELL))
        report("  Memory (PSS)", f"{_pss(family):.1f} MB")


def _pss(processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20
