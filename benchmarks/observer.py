"""`observe catch-up` on a 100 MB log."""

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, median_ms, report, sandbox, timed, timed_with_peak
from tests.support.records import SESSION


def run():
    with sandbox() as box:
        generator, command = Generator(), [CLI, "observe", "catch-up"]
        while generator.claude(box.home, SESSION, 500, box.project).stat().st_size < 100e6:
            pass
        seconds, peak = timed_with_peak(box, command)
        report("The first catch-up", f"{seconds:.2f} s, {peak:.0f} MB")
        again = median_ms([timed(box, command) for _ in range(15)])
        report("Again, nothing new", f"{again / 1000:.2f} s, {timed_with_peak(box, command)[1]:.0f} MB")
