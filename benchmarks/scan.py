"""`watch --once`, beside json.loads on every line and beside grep."""

import os
import re
import shutil
import statistics
import sys
import time
from pathlib import Path

from benchmarks.generated import Generator
from benchmarks.measuring import CLI, cores, report, sandbox, timed, timed_with_peak
from seance.paths import Home
from seance.sessions.discovery import Discovery

_BASELINE = """
import json, sys
for path in open(sys.argv[1]).read().split("\\0"):
    for line in open(path, "rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""
_RECENT_SHARE = 0.05
_IDS = re.compile(
    rb"\b[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)|(?<=\"call_)(?!id\")\w{4}|(?<=\"toolu_)\w{4}"
)


def run():
    with sandbox() as box:
        Generator().write_home(box.home, 100)
        _measure(box, box.home)
        measure_since(box)


def run_on(home, copies):
    with sandbox() as box:
        for path in _logs(home) if copies else ():
            content, name = Path(path).read_bytes(), str(Path(path).relative_to(Path(home).absolute()))
            for copy in range(copies):
                tag = b"%04x" % copy
                target = box.home / _IDS.sub(tag, name.encode()).decode()
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(_IDS.sub(tag, content))
        _measure(box, box.home if copies else home)


def measure_since(box):
    """Backdates all but a twentieth of the bytes."""
    sizes = {path: os.path.getsize(path) for path in _logs(box.home)}
    total = recent = sum(sizes.values())
    last_week = time.time() - 7 * 86400
    for path, size in sizes.items():
        if recent - size >= total * _RECENT_SHARE:
            os.utime(path, (last_week, last_week))
            recent -= size

    def cold(*flags):
        shutil.rmtree(box.state, ignore_errors=True)
        return timed(box, [CLI, "watch", "--once", "--json", *flags])

    full, since = map(statistics.median, zip(*((cold(), cold("--since", "24h")) for _ in range(3)), strict=True))
    report(
        f"  --since 24h, with {recent / total:.0%} of the bytes that new",
        f"{since:.2f} s, {since / full:.2f} of a full scan's {full:.2f} s",
    )


def _logs(home):
    logs = Discovery(Home(str(Path(home).absolute()), {}), {}).logs()
    return [log.path for log in logs if not log.chat_stamp and not log.path.endswith(".zst")]


def _measure(box, home):
    paths, listing = _logs(home), box.root / "logs"
    listing.write_text("\0".join(paths))
    scan, rounds = [CLI, "watch", "--once", "--json", "--home", home], []
    for _ in range(3):
        shutil.rmtree(box.state, ignore_errors=True)
        grep = timed(box, ["sh", "-c", f"xargs -0 grep -c tool_use <{listing} | cat"])
        rounds.append(
            (
                grep,
                timed(box, [sys.executable, "-c", _BASELINE, listing]),
                *timed_with_peak(box, scan),
                timed(box, scan),
            )
        )
    grep, baseline, cold, peak, warm = map(statistics.median, zip(*rounds, strict=True))
    size, alerts = sum(Path(path).stat().st_size for path in paths) / 1e6, len(box.scan("--home", home))
    print(f"{size:.0f} MB, {len(paths)} files, {alerts} alerts, {cores()} cores; the median of {len(rounds)} rounds")
    report("  json.loads on every line", f"{baseline:.2f} s")
    report("  grep -c", f"{grep:.2f} s, {grep / baseline:.2f} of the baseline")
    report("  cold scan", f"{cold:.2f} s, {cold / baseline:.2f} of the baseline; largest process {peak:.0f} MB")
    report("  again, nothing new", f"{warm:.2f} s, {warm / cold:.2f} of the cold scan")
