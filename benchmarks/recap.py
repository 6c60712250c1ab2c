"""`recap --since 24h` beside a full scan, and a receipt for one very long turn."""

import os
import shutil
import statistics
import time

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, cores, report, sandbox, timed, timed_with_peak
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append

_MEGABYTES, _SHARE_IN_RANGE = 1000, 0.05


def run():
    _long_turns()
    with sandbox() as box:
        Generator().write_home(box.home, _MEGABYTES)
        recent = _age_most_logs(box)
        rounds = []
        for _ in range(3):
            shutil.rmtree(box.state, ignore_errors=True)
            # The generated records share one time, which is long past. The default span goes by the files alone.
            rounds.append((timed(box, [CLI, "recap", "--json"]), timed(box, [CLI, "watch", "--once", "--json"])))
        recap, scan = map(statistics.median, zip(*rounds, strict=True))
        print(f"{recent / 1e6:.0f} of {_MEGABYTES} MB in range, {cores()} cores; the median of {len(rounds)} rounds")
        report("  cold scan", f"{scan:.2f} s")
        report("  recap", f"{recap:.2f} s, {recap / scan:.2f} of the cold scan")


def _age_most_logs(box):
    recent, long_ago = 0, time.time() - 30 * 86400
    for path in sorted(box.home.rglob("*.jsonl"), key=lambda path: path.stem[-8:]):
        if recent < _MEGABYTES * 1e6 * _SHARE_IN_RANGE:
            recent += path.stat().st_size
        else:
            os.utime(path, (long_ago, long_ago))
    return recent


def _long_turns():
    for calls in (2_000, 20_000, 40_000):
        with sandbox() as box:
            log = Claude(box.home)
            append(log.path, log.user("go"))
            for number in range(calls // 2):
                edit = log.call("Edit", file_path=f"{SHOP}/src/m{number}.py", old_string="a", new_string="b")
                records = [edit, log.result(), log.bash(f"pytest -q tests/test_{number}.py | tail -3")]
                append(log.path, *records, log.result("1 failed, 4 passed in 0.03s"))
            seconds, peak = timed_with_peak(box, [CLI, "recap", "--json", log.path])
            report(f"  one turn of {calls:,} calls", f"{seconds:.2f} s, {peak:.0f} MB")
