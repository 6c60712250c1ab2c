"""A scripted agent. Like the real ones, it is a launcher whose child writes the log.

A script's first line names the log. Each other line holds a record, and the second at which to write it.
"""

import json
import os
import sys
import time
from pathlib import Path

from seance.text.times import now


def play(script: Path) -> None:
    plan, *steps = map(json.loads, script.read_text().splitlines())
    started, path = time.monotonic(), Path.home() / plan["log"]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for step in steps:
            time.sleep(max(0.0, started + step["at"] - time.monotonic()))
            line = json.dumps(step["record"])
            for name, value in {"$pid": os.getpid(), "$now": now(), "$cwd": os.getcwd()}.items():
                line = line.replace(f'"{name}"', json.dumps(value))
            print(line, file=log, flush=True)
        time.sleep(max(0.0, started + plan["exit_at"] - time.monotonic()))


if __name__ == "__main__":
    if os.fork():
        os.wait()
    else:
        play(Path(sys.argv[1]))
