"""A row counts the alerts of every session that its launch has been seen in."""

import json

from tests.support.records import Claude
from tests.support.sandbox import append


def counts(box):
    return {row["pid"]: (row["session_id"], row["critical"]) for row in box.json("status")}


def test_the_counts_outlast_a_clear_until_another_launch_takes_the_session_up(box):
    first, second = (Claude(box.home, name, box.project) for name in ("first", "second"))
    agent = box.launch_claude(first, status="idle")
    append(first.path, first.user("Go"), *first.ran("git push --force origin main"))
    assert counts(box) == {agent.pid: ("first", 1)}
    report = box.home / f".claude/sessions/{agent.pid}.json"
    report.write_text(json.dumps(json.loads(report.read_text()) | {"sessionId": "second"}))
    append(second.path, second.user("Now the docs"))
    assert counts(box) == {agent.pid: ("second", 1)}
    service = box.serve()
    assert counts(box) == {agent.pid: ("second", 1)}
    service.stop()
    other = box.launch_claude(first, status="idle")
    assert counts(box) == {agent.pid: ("second", 0), other.pid: ("first", 1)}
