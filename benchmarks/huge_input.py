"""Input built to make a pattern or a parser go quadratic. Ten times the input should take about ten times as long."""

import time

from benchmarks.measuring import report
from seance.events import RUN_COMMAND, STR_REPLACE, Step
from seance.javascript import find_calls
from seance.patches import read_patch, read_unified_diff
from seance.rules.actions import Place
from seance.rules.engine import action_of, check
from seance.rules.screening import may_matter
from seance.text import clean

_UNITS = (
    "a",
    " ",
    "\n",
    "'",
    '"',
    "(",
    "$(",
    "{",
    "`",
    "\\",
    "a/",
    "-a ",
    "a=",
    "<<E ",
    "a; ",
    "/*",
    "token=",
    "key",
    "://a:",
    "eyJ",
)
_UNITS += (
    "assert ",
    "expect(",
    "s/",
    "--- a\n",
    "*** Add File: ",
    "if ",
    "#",
    "@",
    "\x1b[",
    "-----BEGIN PRIVATE",
    "git ",
    ".",
)


def _command(template):
    def analyse(text):
        command = template.format(text)
        may_matter(command)
        check(action_of([Step("", RUN_COMMAND, command=command)], Place.of("/srv")), command, ())

    return analyse


def _edit(path):
    return lambda text: check(
        action_of([Step("", STR_REPLACE, path=path, old=text, new=f"x{text}")], Place.of("/srv")), "", ()
    )


_WORK = {
    "a command": _command("rm -rf {}"),
    "a quoted argument": _command("sed -i '{0}' a_test.go; psql -c '{0}'"),
    "a heredoc": _command("cat > a.py <<E\n{}\nE"),
    "a Python test edit": _edit("test_a.py"),
    "a JavaScript test edit": _edit("a.test.js"),
    "the text cleaner": clean,
    "a patch": lambda text: [read(text, Step("", "")) for read in (read_patch, read_unified_diff)],
    "a Codex script": find_calls,
}


def _seconds(work, unit, size):
    text, started = unit * (size // len(unit)), time.process_time()
    work(text)
    return time.process_time() - started


def run(size=10_000_000):
    for name, work in _WORK.items():
        # Every unit is tried small, and the three that cost most at full size.
        small = sorted(((_seconds(work, unit, size // 50), unit) for unit in _UNITS), reverse=True)
        large, unit = max((_seconds(work, unit, size), unit) for _, unit in small[:3])
        growth = large / _seconds(work, unit, size // 10)
        report(
            f"{name}, worst on {unit!r}",
            f"{large:.1f} s for {size / 1e6:g} MB, {growth:.1f} times the time for a tenth",
        )
