"""Each query on 3,000 sessions and on a tenth of that, and a live alert on a long log and on a new one."""

import os
import resource
import statistics
import subprocess
import time
import uuid

import psutil

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, report, sandbox
from seance.text.times import format_time
from tests.support.records import TIME, Claude
from tests.support.sandbox import append
from tests.web.serving import Server

_SESSIONS, _CALLS, _RECENT, _ROUNDS = (300, 3000), 93, 20, 5
_FIRST_VIEW = {"totals": {}, "timeline": {}, "alerts": {"show": "interrupting"}}


def run():
    for sessions in _SESSIONS:
        with sandbox() as box:
            size = _write_history(box, sessions)
            print(f"{sessions} sessions, {size / 1e6:.0f} MB; CPU time, the median of {_ROUNDS}")
            report("  the first scan", f"{_cpu(box, 'watch', '--once', '--json'):.1f} s")
            report("  the store", f"{sum(path.stat().st_size for path in box.state.iterdir()) / size:.1%} of the logs")
            _queries(box)
            _first_view(box)
    for megabytes in (0, 100):
        with sandbox() as box:
            _live_alert(box, megabytes)


def _write_history(box, sessions):
    """The same few sessions are of the last day, however many there are, so that each answer is the same."""
    generator, size = Generator(), 0
    for number in range(sessions):
        write = generator.codex if number % 2 else generator.claude
        path = write(box.home, str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))), _CALLS)
        age = 3600 * (number + 1) if number < _RECENT else 86400 * (2 + 27 * number / sessions)
        size += path.write_text(path.read_text().replace(TIME, format_time(time.time() - age)))
        os.utime(path, (time.time() - age,) * 2)
    log = Claude(box.home)
    calls = (record for number in range(_ROUNDS) for record in log.ran(f"sudo systemctl restart unit{number}"))
    append(log.path, log.user("Restart the ledger"), *calls)
    return size


def _queries(box):
    alerts = [alert["id"] for alert in box.lines("alerts", "--rule", "privilege_escalation_command")]
    for label, arguments in {
        "search, a word in one session": ("search", "ledger"),
        "search, a word in every session": ("search", "order"),
        "search --file, in a third of them": ("search", "--file", "src/cart.ts"),
        "recap": ("recap",),
        "recap --since 30d, which is every session": ("recap", "--since", "30d"),
        "alerts show": ("alerts", "show", alerts[0]),
        "status": ("status",),
    }.items():
        report(f"  {label}", f"{statistics.median(_cpu(box, *arguments) for _ in range(_ROUNDS)):.2f} s")
    mutes = [(_cpu(box, "alerts", "mute", alert), _cpu(box, "search", "ledger")) for alert in alerts]
    report(
        "  a mute; the search that follows it",
        "{:.2f} s; {:.2f} s".format(*map(statistics.median, zip(*mutes, strict=True))),
    )


def _first_view(box):
    server = Server(box)
    server.state()
    before = _cpu_of(server.process.pid)
    for route, parameters in _FIRST_VIEW.items():
        server.get(route, **parameters)
    report("  web: starting; its first view", f"{before:.2f} s; {_cpu_of(server.process.pid) - before:.2f} s")


def _live_alert(box, megabytes):
    log, generator = Claude(box.home), Generator()
    append(log.path, log.user("Go"))
    while log.path.stat().st_size < megabytes * 1e6:
        generator.claude(box.home, log.session, 500)
    box.run("watch", "--once")
    service, costs = box.serve(), []
    for number in range(21):
        before = _cpu_of(service.pid)
        append(log.path, *log.ran(f"rm -rf src/old{number}"))
        service.wait_for(f"old{number}`")
        costs.append(_cpu_of(service.pid) - before)
    figure = f"{1000 * statistics.mean(costs[1:]):.0f} ms of CPU; {costs[0]:.2f} s for the first after a restart"
    report(f"a live alert on a log of {megabytes} MB", figure)


def _cpu(box, *arguments):
    before, silent = resource.getrusage(resource.RUSAGE_CHILDREN), subprocess.DEVNULL
    subprocess.run([CLI, *arguments], env=box.variables, cwd=box.project, stdout=silent, stderr=silent, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _cpu_of(pid):
    return sum(psutil.Process(pid).cpu_times()[:4])
