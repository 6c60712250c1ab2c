"""A scripted agent, shaped like the real ones: a launcher whose child writes the log.

It takes one JSON order a line on standard input, and answers each with the writer's pid.
"""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

RESTART = 75


def write(path, records, hold, held):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    log = held.get(path) or os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for record in records:
        line = record if isinstance(record, str) else json.dumps(record)
        line = line.replace('"$pid"', str(os.getpid())).replace("$now", datetime.now(UTC).isoformat())
        os.write(log, line.encode() + b"\n")
    if hold:
        held[path] = log
    else:
        os.close(log)


def take_orders():
    held = {}
    for line in sys.stdin:
        match json.loads(line):
            case ["log", path, records, hold]:
                write(path, records, hold, held)
            case ["save", path, content]:
                with open(f"{path}.tmp", "w") as draft:
                    json.dump(content, draft)
                os.rename(f"{path}.tmp", path)
            case ["run", command, orders]:
                subprocess.run(
                    command, input="".join(json.dumps(order) + "\n" for order in orders), text=True, capture_output=True
                )
            case ["start", command]:
                subprocess.Popen(command, stdin=subprocess.DEVNULL)
            case ["update"]:
                print(os.getpid(), flush=True)
                os._exit(RESTART)
        print(os.getpid(), flush=True)
    os._exit(0)


while True:
    if not os.fork():
        take_orders()
    if os.waitstatus_to_exitcode(os.wait()[1]) != RESTART:
        break
