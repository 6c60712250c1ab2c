"""Input built to make a pattern or a parser go quadratic. Ten times the input should take about ten times as long."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measuring import report
from seance.agents.codex.call_matcher import CallMatcher
from seance.events import RUN_COMMAND, STR_REPLACE, Step
from seance.rules.engine import action_of, evaluate
from seance.shell.actions import Place
from seance.shell.patches import read_patch, read_unified_diff
from seance.shell.screening import may_matter
from seance.text import clean

_UNITS = (
    *"a \n'\"({`\\#@.,",
    *("$(", "a/", "-a ", "a=", "<<E ", "a; ", "/*", "if ", "git ", "s/", "assert ", "expect("),
    *("token=", "key", "://a:", "eyJ", "-----BEGIN PRIVATE", "\x1b[", "--- a\n", "*** Add File: "),
)


def _command(template):
    def analyse(text):
        command = template.format(text)
        may_matter(command)
        evaluate(action_of([Step("", RUN_COMMAND, command=command)], Place.of("/srv")), command, ())

    return analyse


def _edit(path):
    return lambda text: evaluate(
        action_of([Step("", STR_REPLACE, path=path, old=text, new=f"x{text}")], Place.of("/srv")), "", ()
    )


_WORK = {
    "a command": _command("rm -rf {}"),
    "a quoted argument": _command("sed -i '{0}' a_test.go; psql -c '{0}'"),
    "a heredoc": _command("cat > a.py <<E\n{}\nE"),
    "a Python test edit": _edit("test_a.py"),
    "a JavaScript test edit": _edit("a.test.js"),
    "text to clean": clean,
    "a patch": lambda text: [read(text, Step("", "")) for read in (read_patch, read_unified_diff)],
    "a Codex script": lambda text: CallMatcher({}).script("call", text, "/srv", items_expected=True),
}


def _cost(name, unit, size):
    """(seconds, peak MB), in a process of its own."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(_measure, name, unit, size).result()


def _measure(name, unit, size):
    text, started = unit * (size // len(unit)), time.process_time()
    _WORK[name](text)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(size=10_000_000):
    for name in _WORK:
        # Every unit is tried at a tenth of the size, and the three that cost most at full size.
        small = {unit: _cost(name, unit, size // 10)[0] for unit in _UNITS}
        large = {unit: _cost(name, unit, size) for unit in sorted(small, key=small.get)[-3:]}
        unit, peak = max(large, key=large.get), max(peak for _, peak in large.values())
        seconds = large[unit][0]
        report(
            f"{size / 1e6:g} MB of {name}, worst on {unit!r}",
            f"{seconds:.1f} s, {seconds / small[unit]:.1f} times the time for a tenth; {peak:.0f} MB at most",
        )
