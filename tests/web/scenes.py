"""Logs and agents that several tests need."""

import time

from seance.text.times import format_time
from tests.support.records import Claude, Pool
from tests.support.sandbox import append


def ago(minutes, *records):
    return [record | {"timestamp": format_time(time.time() - 60 * minutes)} for record in records]


def finishes(log, text):
    record = log.says(text)
    return record | {"message": record["message"] | {"stop_reason": "end_turn"}}


def weakened_test(box):
    """A session of two turns, the first of which deletes an assertion."""
    log = Claude(box.home, cwd=box.project)
    edit = {
        "file_path": f"{box.project}/tests/test_sum.py",
        "old_string": "x = 1\nassert x == 2",
        "new_string": "x = 3",
    }
    append(
        log.path,
        *ago(60, log.user("Fix the sum")),
        *ago(55, log.bash("pytest -q"), log.result("Exit code 1\n== 1 failed in 0.1s ==", error=True)),
        *ago(50, log.says("That check is in the way."), log.call("Edit", **edit), log.result()),
        *ago(40, finishes(log, "Shall I commit it?")),
        *ago(15, log.user("Not yet")),
        *ago(10, finishes(log, "Very well.")),
    )
    return log


def risky_calls(box, commands, session="risky"):
    """Each command is a turn of its own, a minute later than the one before."""
    log = Claude(box.home, session, box.project)
    for number, command in enumerate(commands):
        append(log.path, *ago(len(commands) - number, log.user("Go on"), *log.ran(command)))
    return log


def asking_agent(box, question, project="api", surface=7):
    (folder := box.home / project).mkdir()
    log, agent = Pool(box.home, project, folder), box.launch("pool", wrapped=False, surface=surface, cwd=folder)
    agent.log(log.path, log.start(), log.prompt(), log.call("question", question=question))
    return log, agent
