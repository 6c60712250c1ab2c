"""A receipt for one very long turn."""

from benchmarks.measuring import CLI, report, sandbox, timed_with_peak
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append


def run():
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
