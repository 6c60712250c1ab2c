import time

import pytest

from seance.agents import get_client
from seance.sessions.followed import FollowedSession, Owner
from seance.settings import AgentSettings
from tests.support.reading import log_of, turns, verdicts
from tests.support.records import SHOP, Antigravity
from tests.support.sandbox import append


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["transcript.jsonl", "transcript_full.jsonl"])
def test_a_result_finds_its_call_whichever_is_written_first(box, name, order):
    log = Antigravity(box.home, name)
    append(
        log.path,
        *[log.call(2, "run_command", CommandLine="rm -rf src", Cwd=SHOP), log.record(3, "RUN_COMMAND")][::order],
    )
    assert verdicts("antigravity", log.path) == [("destructive_command", "critical", "done")]


def test_of_the_two_transcripts_one_is_read(box):
    for log in (Antigravity(box.home), Antigravity(box.home, "transcript_full.jsonl")):
        append(log.path, log.call(2, "run_command", CommandLine="sudo ls"))
        assert len(box.scan()) == 1


def test_with_no_transcript_it_is_detected_only(box):
    (box.home / ".gemini/antigravity/conversations").mkdir(parents=True)
    assert "Found: Antigravity (detected only)" in box.run("watch", "--once").stdout


def test_a_command_run_elsewhere_does_not_move_the_project(box):
    log = Antigravity(box.home)
    visits = [
        log.call(2 * n, "run_command", CommandLine="ls", Cwd=cwd)
        for n, cwd in enumerate([f"{SHOP}/web", SHOP, "/tmp", "/home/dev"])
    ]
    append(
        log.path,
        *visits,
        log.call(10, "write_to_file", TargetFile=f"{SHOP}/a"),
        log.call(12, "write_to_file", TargetFile="/home/dev/a"),
    )
    assert verdicts("antigravity", log.path) == [("out_of_project_write", "critical", "pending")]


def test_an_empty_response_and_an_error_end_no_turn_that_goes_on(box):
    path = box.home / ".gemini/antigravity-cli/brain/one/.system_generated/logs/transcript_full.jsonl"
    said = [("USER_INPUT", "go"), ("PLANNER_RESPONSE", ""), ("ERROR_MESSAGE", "empty"), ("PLANNER_RESPONSE", "Done.")]
    endings = []
    for index, (kind, content) in enumerate(said):
        append(path, {"step_index": index, "source": "USER_EXPLICIT", "type": kind, "content": content})
        session = FollowedSession(get_client("antigravity"), log_of("antigravity", path), AgentSettings(), Owner())
        session.read(time.time())
        endings.append((session.status.state, *(turn.ending for turn in turns("antigravity", path))))
    assert endings[2:] == [("Running", "failed"), ("Idle", "completed")]
    assert endings[1][0] == "Running"
