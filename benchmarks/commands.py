"""Start-up, beside `python -c pass`."""

import sys

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, median_ms, report, sandbox, timed
from tests.support.records import Claude, Codex


def run():
    with sandbox() as box:
        _compare(box, "--help", "--help")
        _compare(box, "status --short, no agent", "status", "--short")
        for session in ("one", "two", "three"):
            Generator().claude(box.home, session, 300)
            box.launch_claude(Claude(box.home, session), status="busy")
        box.serve()
        _compare(box, "status --short, three busy Claude Codes and the service", "status", "--short")
        codex = Codex(box.home, cwd=box.project)
        box.launch("codex", wrapped=False).log(codex.path, codex.meta(), codex.event("task_started"))
        _compare(box, "status --short, a Codex as well", "status", "--short")


def _compare(box, label, *arguments):
    pairs = [(timed(box, [sys.executable, "-c", "pass"]), timed(box, [CLI, *arguments])) for _ in range(30)]
    bare, ours = map(median_ms, zip(*pairs, strict=True))
    report(label, f"{ours - bare:.0f} ms more than {bare:.0f} ms")
