"""Start-up, beside `python -c pass`."""

import sys

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, median_ms, report, sandbox, timed
from seance.sessions.procfs import start_ticks
from tests.support.records import SHOP, Codex
from tests.support.sandbox import append


def run():
    with sandbox() as box:
        _compare(box, "--help", "--help")
        _compare(box, "status --short, no agent", "status", "--short")
        for session in ("one", "two", "three"):
            Generator().claude(box.home, session, 300)
            pid = box.launch("claude", wrapped=False).pid
            report_file = box.home / f".claude/sessions/{pid}.json"
            append(
                report_file,
                {"pid": pid, "sessionId": session, "cwd": SHOP, "procStart": start_ticks(pid), "status": "busy"},
            )
        box.serve()
        _compare(box, "status --short, three busy Claude Codes and the service", "status", "--short")
        codex = Codex(box.home, cwd=box.project)
        box.launch("codex", wrapped=False).log(codex.path, codex.meta(), codex.event("task_started"))
        _compare(box, "status --short, a Codex as well", "status", "--short")


def _compare(box, label, *arguments):
    pairs = [(timed(box, [sys.executable, "-c", "pass"]), timed(box, [CLI, *arguments])) for _ in range(30)]
    bare, ours = map(median_ms, zip(*pairs, strict=True))
    report(label, f"{ours - bare:.0f} ms more than {bare:.0f} ms")
