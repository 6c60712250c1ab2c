"""The wrapper and monitor, beside a plain inotifywait loop that takes any write for work."""

import json
import shutil
import statistics
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.measuring import CLI, median_ms, report, sandbox, spread, time_until, timed, wake_ups
from tests.support.records import Codebuff
from tests.support.sandbox import append, eventually
from tests.support.sidebar import pill, pill_history, wait_for_pill

_QUIET_SPELL = 20
_CTL_SECONDS = 2
_FULL_SCREEN = "\n".join(["│ " + "word " * 21 + " │"] * 45)
_LOOP = """
inotifywait -qm -e modify "$1" | while :; do
  if read -rt 5; then [[ $state == Running ]] || echo "${state:=Running}"
  elif [[ $state ]]; then state=; echo Idle
  fi
done
"""


class _Pane:
    """A scripted Freebuff behind its wrapper. Starting or ending a turn returns the seconds until the pill shows it."""

    def __init__(self, box, seance, surface=1):
        self._seance, self._log = seance, Codebuff(box.home, f"chat{surface}")
        self.key, self.agent = f"freebuff-{surface}", box.launch("freebuff", surface=surface)
        self.agent.log(self._log.path, self._log.noise())
        wait_for_pill(seance, self.key, "Idle")

    def start_turn(self):
        return self._time(self._log.prompt(), "Running")

    def end_turn(self):
        return self._time(self._log.finished(), "Idle")

    def _time(self, record, state):
        order = json.dumps(["log", str(self._log.path), [record], True])
        write = partial(print, order, file=self.agent.process.stdin, flush=True)
        return time_until(self._seance, write, lambda: pill(self._seance, self.key) == state)


def run():
    _launch_delay()
    for panes in (1, 32):
        _panes(panes)
    _slow_ctl()
    _silent_turn()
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
            eventually(lambda: not _processes_in(box))  # A monitor that is still starting would slow the next launch.
        report("Delay added to launch, between medians", f"{median_ms(wrapped) - median_ms(direct):.1f} ms")
        report("  Between the fastest launches", f"{1000 * (min(wrapped) - min(direct)):.1f} ms")


def _panes(count):
    with sandbox() as box:
        seance = box.start_seance()
        panes = [_Pane(box, seance, surface) for surface in range(1, count + 1)]
        monitors = [box.monitor_of(pane.agent) for pane in panes]
        # A monitor checks whose a chat is when it first sees a write to it, so first turns are timed apart.
        eventually(lambda: _are_asleep(monitors), 60)
        first_turns = [seconds for pane in panes for seconds in (pane.start_turn(), pane.end_turn())]
        eventually(lambda: _are_asleep(monitors), 60)
        latencies, turns = {"Running": [], "Idle": []}, max(2, 40 // count)
        for pane in panes * turns:
            latencies["Running"].append(pane.start_turn())
            latencies["Idle"].append(pane.end_turn())
        expected = ["Idle", *["Running", "Idle"] * (1 + turns)]
        strays = sum(pill_history(seance, pane.key) != expected for pane in panes)
        memory = statistics.median(_pss([monitor, *monitor.children()]) for monitor in monitors)
        print(f"{count} pane(s), {strays} with an update that was not their own")
        report("  Start or end of a pane's first turn", spread(first_turns))
        report("  Prompt to Running", spread(latencies["Running"]))
        report("  Turn's end to Idle", spread(latencies["Idle"]))
        report(
            f"  Wake-ups in {_QUIET_SPELL} idle seconds", wake_ups([*monitors, *monitors[0].children()], _QUIET_SPELL)
        )
        report("  Memory for each pane (PSS)", f"{memory:.1f} MB")


def _slow_ctl():
    """Each turn ends while the hook for its prompt is still running, and that hook then sets a stale pill."""
    with sandbox() as box:
        seance, finished = box.start_seance(), box.root / "finished-hooks"
        box.install_ctl()
        (box.bin / "seance").rename(box.bin / "ctl")
        box.script("seance", f'sleep {_CTL_SECONDS}; ctl "$@" && echo "$3" >>{finished}')
        finished.touch()
        pane, running, idle, left_wrong = _Pane(box, seance), [], [], 0
        eventually(finished.read_text)
        for turn in range(1, 11):
            running.append(pane.start_turn())
            time.sleep(_CTL_SECONDS / 4)
            idle.append(pane.end_turn())
            eventually(lambda turn=turn: finished.read_text().split().count("stop") == turn)
            time.sleep(0.2)
            left_wrong += pill(seance, pane.key) != "Idle"
        print(f"1 pane with a `ctl` that takes {_CTL_SECONDS} s, {left_wrong} turn(s) left with a wrong pill")
        report("  Prompt to Running", spread(running))
        report("  Turn's end to Idle", spread(idle))


def _silent_turn():
    with sandbox() as box:
        seance = box.start_seance()
        seance.screens[1] = _FULL_SCREEN
        pane = _Pane(box, seance)
        pane.start_turn()
        monitor = box.monitor_of(pane.agent)
        eventually(lambda: seance.sent("surface.read_screen"))
        looks, used = len(seance.sent("surface.read_screen")), _cpu_seconds(monitor)
        time.sleep(_QUIET_SPELL)
        looks, used = len(seance.sent("surface.read_screen")) - looks, _cpu_seconds(monitor) - used
        print(f"1 pane in a turn that is silent for {_QUIET_SPELL} s, {looks} readings of its screen")
        report("  CPU", f"{used / _QUIET_SPELL:.2%} of a core")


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


def _processes_in(box):
    everyone = psutil.process_iter(["environ"])
    return [process for process in everyone if (process.info["environ"] or {}).get("HOME") == str(box.home)]


def _are_asleep(processes):
    used = sum(map(_cpu_seconds, processes))
    time.sleep(1)
    return sum(map(_cpu_seconds, processes)) == used


def _pss(processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def _cpu_seconds(process):
    """The scheduler counts nanoseconds, while `cpu_times` counts ticks that are longer than a reading takes."""
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
