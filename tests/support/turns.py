"""Short turns in Claude Code's shape, and their receipts."""

from seance.sessions.past import turns_of
from tests.support.reading import log_of
from tests.support.records import SHOP

PASSED, FAILED = "5 passed in 0.02s", "FAILED tests/test_a.py::test_mul - assert 7 == 12\n1 failed, 4 passed in 0.03s"


def ran(log, command, output="", code=0, **extra):
    return [log.bash(command), log.result(f"Exit code {code}\n{output}" if code else output, bool(code), **extra)]


def edited(log, path="src/calc.py", old="return a + b", new="return a * b"):
    return [log.call("Edit", file_path=f"{SHOP}/{path}", old_string=old, new_string=new), log.result()]


def ends(log, text="Done."):
    return [log.says(text), {"type": "system", "subtype": "turn_duration"}]


def receipts(client, path):
    return [turn.receipt() for turn in turns_of(log_of(client, path))]
