"""The installed hook from start to exit, and how many of the calls in a home folder's logs it would stop."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

from benchmarks.generated import Generator
from benchmarks.measuring import interrupting, median_ms, report, sandbox, spread, time_until
from seance.agents import get_client
from seance.agents.hooks import HookEvent, Moment
from seance.events import Outcome, Step
from seance.guard.calls import verdict_on
from seance.guard.precheck import as_things_stand, may_interrupt
from seance.paths import Home
from seance.rules.bans import Bans
from seance.sessions.discovery import Discovery
from seance.sessions.reader import SessionReader
from seance.settings import Settings
from tests.support.hooks import about_to
from tests.support.records import Claude
from tests.support.sandbox import append

_ROUNDS, _AT_ONCE = 30, 20
_WIPE = "rm -rf src"
_PEER = "cc-safety-net"


def run():
    with sandbox() as box:
        seance, log = box.start_seance(), Claude(box.home, "live", box.project)
        Generator().claude(box.home, "earlier", 100)
        append(log.path, log.user("Tidy the code"), *(record for _ in range(200) for record in log.ran("make test")))
        box.run("install", "--no-service", "--hooks")
        settings = json.loads((box.home / ".claude/settings.json").read_text())
        commands = {"ours": settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]}
        if peer := shutil.which(_PEER):
            commands[_PEER] = f"PATH={os.environ['PATH']} {peer} hook --claude-code"
        _compare(box, log, commands, "no service")
        other = Claude(box.home, "other")  # An alert in a guarded session would wait for the guard's ruling.
        append(other.path, other.user("go"))
        box.launch_claude(other, status="busy")
        box.serve()
        _compare(box, log, commands, "service")
        for label, hooks in (("alone", 0), (f"beside {_AT_ONCE} hooks", _AT_ONCE)):
            delays = [_time_to_notice(box, seance, log, other, commands["ours"], hooks) for _ in range(10)]
            report(f"Record written to alert, {label}", spread(delays))


def _compare(box, log, commands, setting):
    for call in ("git status && make test", "grep -rn checkout_total src/shop | head", _WIPE):
        rounds = []
        for _ in range(_ROUNDS):
            sent = about_to(log, logged=False, command=call)
            lines = (f"{sys.executable} -c pass", *commands.values())
            rounds.append([_timed(box, line, sent) for line in lines])
        for clock, unit in enumerate(("",) if call == _WIPE else ("", " of CPU")):
            bare, *times = (median_ms([both[clock] for both in runs]) for runs in zip(*rounds, strict=True))
            for name, took in zip(commands, times, strict=True):
                figure = f"{took:.1f} ms{unit}, {took / bare:.2f} bare starts of {bare:.1f} ms"
                report(f"{name}, {setting}: {call}", figure)


def _timed(box, line, payload):
    """Through a shell, as a client runs it. The CPU time is steady on a busy machine, but omits a child that judges."""
    started, used, sent = time.perf_counter(), _childrens_cpu(), json.dumps(payload).encode()
    subprocess.run(line, shell=True, input=sent, env=box.variables, cwd=box.project, capture_output=True, check=True)
    return time.perf_counter() - started, _childrens_cpu() - used


def _childrens_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time_to_notice(box, seance, log, other, line, hooks):
    time.sleep(0.5)
    before = len(seance.sent("notification.create"))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for _ in range(hooks):
            pool.submit(_timed, box, line, about_to(log, logged=False, command="make test"))
        write = partial(append, other.path, *interrupting(other))
        return time_until(seance, write, lambda: len(seance.sent("notification.create")) > before)


def replay(home):
    """Each call is judged with its log cut off just after it, as the hook would have found it."""
    calls, stopped = 0, []
    with sandbox() as box, patch.dict(os.environ, box.variables, clear=True):
        for log in Discovery(Home(os.path.abspath(home), {}), {}).logs():
            client = get_client(log.client)
            if not client.hooks() or not log.path.endswith(".jsonl"):
                continue
            lines, reader = Path(log.path).read_bytes().split(b"\n"), SessionReader(log)
            cut = log._replace(path=str(box.home / os.path.relpath(log.path, home)))
            bans = Bans()
            for entry in reader.entries():
                bans.take(entry.events)
                steps = [step._replace(outcome=Outcome.PENDING) for step in entry.events if type(step) is Step]
                for _, call in groupby(steps, key=lambda step: step.id):
                    event = HookEvent(Moment.BEFORE_CALL, log.session_id, cut.path, reader.parser.project, [*call])
                    calls += 1
                    seen = as_things_stand(event.steps, event, Home.current(), Settings())
                    if may_interrupt(client, event, seen, Settings(), lambda bans=bans: bans):
                        _write(cut, lines, entry.line)
                        stopped += verdict_on(client, event, seen, Settings(), cut).alerts[:1]
    for alert in stopped:
        print(f"{alert.id} {alert.rule}: {alert.detail[:140]}")
    report(
        "Calls that the guard would stop", f"{len(stopped)} of {calls}, or {1000 * len(stopped) / calls:.1f} in 1,000"
    )


def _write(log, lines, count):
    os.makedirs(os.path.dirname(log.path), exist_ok=True)
    Path(log.path).write_bytes(b"\n".join([*lines[:count], b""]))
