"""`wait --verified`, with no service and so no snapshots."""

import time
from datetime import UTC, datetime

from seance.linux.birth import FILE_CLOCK_LAG
from tests.support.records import Claude
from tests.support.repository import Repository
from tests.support.sandbox import append, eventually
from tests.support.turns import FAILED, PASSED, ends, ran


def test_it_succeeds_only_while_the_checks_stand_for_the_checkout(box):
    repository, log = Repository(box.project, {"calc.py": "x = 1\n"}), Claude(box.home, cwd=box.project)
    box.launch_claude(log)

    def turn(*records, then=None):
        now = datetime.now(UTC)
        append(log.path, *(one | {"timestamp": now.isoformat()} for one in (log.user("Go"), *records, *ends(log))))
        eventually(lambda: time.time() > now.timestamp() + 2 * FILE_CLOCK_LAG)
        repository.write(then or {})

    def unverified(code=9):
        return box.json("wait", "shop", "--verified", "--json", code=code)["unverified"]

    turn(*ran(log, "./generate"), then={"made.py": "y = 1\n"})
    assert unverified() == ["unchecked"]
    turn(*ran(log, "pytest", FAILED, 1))
    turn()
    assert box.run("wait", "shop", "--verified", code=9).stdout == "unverified: tests FAILED: Done.\n"
    box.run("wait", "shop")
    turn(*ran(log, "pytest", PASSED), then={"NOTES.md": "words\n"})
    assert unverified(code=0) == []
    repository.write({"calc.py": "x = 2\n"}).commit()
    assert unverified() == ["tests stale"]
