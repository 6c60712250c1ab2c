"""A scripted agent. Like the real ones, it is a launcher whose child writes the log.

A script's first line names the log. Each other line holds a second, and a record to write then, a payload to give
the guard's hook, or the arguments with which git does what a logged command would have done.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from seance.setup.resources import own_command
from seance.text.times import now


def play(script: Path) -> None:
    plan, *steps = map(json.loads, script.read_text().splitlines())
    started, path = time.monotonic(), Path.home() / plan["log"]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for step in steps:
            time.sleep(max(0.0, started + step["at"] - time.monotonic()))
            if "git" in step:
                subprocess.run(["git", *step["git"]], check=True)
                continue
            line = json.dumps(step.get("record") or step["hook"])
            for name, value in {"$pid": os.getpid(), "$now": now(), "$cwd": os.getcwd(), "$log": str(path)}.items():
                line = line.replace(f'"{name}"', json.dumps(value))
            if "record" in step:
                print(line, file=log, flush=True)
            else:
                subprocess.run([*own_command(), "hook", plan["client"]], input=line.encode(), check=True)
        time.sleep(max(0.0, started + plan["exit_at"] - time.monotonic()))


if __name__ == "__main__":
    if os.fork():
        os.wait()
    else:
        play(Path(sys.argv[1]))
