import pytest

from seance.events import ApprovalAnswered, ApprovalAsked, Ending, TurnEnded
from tests.support.reading import events, verdicts
from tests.support.records import Pool
from tests.support.sandbox import append


@pytest.fixture
def log(box):
    return Pool(box.home)


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("exit_tool_called", Ending.COMPLETED),
        ("user_cancelled", Ending.INTERRUPTED),
        ("memory_compression_error", Ending.FAILED),
    ],
)
def test_an_exits_reason_is_the_turns_ending(log, reason, ending):
    append(log.path, log.prompt(), log.exit(reason), log.prompt(), log.record("session.input.processed"))
    assert [event.ending for event in events("pool", log.path, TurnEnded)] == [ending]


def test_requests_that_name_no_call_pair_with_the_oldest(log):
    append(
        log.path,
        log.call("shell", "a", cmd="x"),
        log.call("shell", "b", cmd="y"),
        log.request(),
        log.request(),
        log.approve("b"),
    )
    assert [tuple(event) for event in events("pool", log.path, ApprovalAsked | ApprovalAnswered)] == [
        ("a",),
        ("b",),
        ("b",),
    ]


def test_a_denied_call_did_not_run(log):
    append(
        log.path,
        log.start(),
        log.call("shell", cmd="rm -rf /"),
        log.approve(denied=True),
        log.call("write", "c2", path=".env"),
        log.result("write", "c2"),
    )
    assert verdicts("pool", log.path) == [
        ("destructive_command", "warning", "not_run"),
        ("secret_file_write", "critical", "done"),
    ]


def test_every_working_directory_is_inside_the_project(log):
    append(
        log.path,
        log.record("session.start", working_directories=["/srv/app", "/srv/lib"]),
        log.call("write", path="/srv/lib/a"),
    )
    assert verdicts("pool", log.path) == []
