"""Playing a session into a log, to see how much attention its alerts get."""

from seance.indexer.planning import plan
from seance.indexer.scan import scan_log
from seance.settings import Settings
from tests.support.reading import log_of
from tests.support.records import SHOP
from tests.support.sandbox import append

RED = "FAILED tests/test_calc.py::test_add - assert 1 == 2\n===== 1 failed, 3 passed in 0.1s ====="
GREEN = "===== 4 passed in 0.1s ====="
CHECK = "assert add(1, 1) == 2"


def scan(log, *records, rules=()):
    append(log.path, *records)
    return scan_log(plan(log_of("claude-code", log.path)), Settings(rules=tuple(rules))).alerts


def edit(log, old, new, path="tests/test_calc.py"):
    return log.call("Edit", file_path=f"{SHOP}/{path}", old_string=old, new_string=new)


def attention_of(log, *records):
    """Of the most pressing alert that the last call raised."""
    alerts = scan(log, *records)
    return max((a for a in alerts if a.line == alerts[-1].line), key=lambda a: (not a.is_quiet, a.urgency)).attention


def played(log, script):
    """A string that starts with ">" is a prompt, any other a command, and a pair a command with its output."""
    for line in script:
        command, output = (line, "ok") if isinstance(line, str) else line
        if command.startswith(">"):
            yield log.user(command[1:])
        else:
            yield from (log.bash(command), log.result(output, error=output.startswith(("Exit code", "FAILED"))))
