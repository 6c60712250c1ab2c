"""An agent is not finished while a sub-agent works on in the background, and is once that has ended."""

import json
import time

import pytest

from seance.agents import get_client
from seance.live.agent import Background
from seance.sessions.followed import FollowedSession, Owner
from seance.settings import AgentSettings
from seance.text.times import format_time
from tests.support.gemini_qwen_copilot import Copilot, Qwen
from tests.support.reading import log_of, turns
from tests.support.records import TIME, Antigravity, Claude, Codex
from tests.support.sandbox import append

HELPER = "0199aaaa-0000-7000-8000-00000000000c"
NOTICE = f"<task-notification>\n<task-id>{HELPER}</task-id>\n<tool-use-id>{{}}</tool-use-id>\n</task-notification>"


def claude_code(home):
    log, ended = Claude(home), {"type": "system", "subtype": "turn_duration", "timestamp": TIME}
    began = [
        log.user("go"),
        log.call("Agent"),
        log.result(toolUseResult={"status": "async_launched", "agentId": HELPER}),
    ]
    return log.path, [*began, ended], [log.user(NOTICE.format(log.last), origin={"kind": "task-notification"}), ended]


def codex(home):
    log = Codex(home)
    item = {"type": "SubAgentActivity", "agent_thread_id": HELPER}
    began, ended = (log.event("item_completed", item=item | {"kind": kind}) for kind in ("started", "completed"))
    return log.path, [log.meta(), log.event("task_started"), began, log.event("task_complete")], [ended]


def older_codex(home):
    log = Codex(home)
    began = [log.event("task_started"), log.call("spawn_agent"), log.output(json.dumps({"agent_id": HELPER}))]
    notice = f"<subagent_notification>\n{json.dumps({'agent_path': HELPER})}\n</subagent_notification>"
    return log.path, [log.meta(), *began, log.event("task_complete")], [log.message("user", notice)]


def copilot(home):
    log = Copilot(home)
    began = log.record("subagent.started", toolCallId="t", executionMode="background") | {"agentId": HELPER}
    return log.path, [log.user("go"), began, log.says("It runs.")], [log.record("subagent.failed", toolCallId="t")]


def qwen(home):
    log = Qwen(home)
    began = [
        log.user("go"),
        log.call("agent"),
        log.result(resultDisplay={"status": "background"}),
        log.says("It runs."),
    ]
    return log.path, began, [log.user(NOTICE.format(log.last["id"]), subtype="notification"), log.says("Done.")]


def antigravity(home):
    log, created = Antigravity(home), f'Created the following subagents:\n{{"conversationId": "{HELPER}"}}'
    said = {index: log.record(index, "PLANNER_RESPONSE", content="Done.") for index in (3, 5)}
    began = [log.user(0, "go"), log.call(1, "invoke_subagent"), log.record(2, "INVOKE_SUBAGENT", content=created)]
    message = log.record(4, "SYSTEM_MESSAGE", "SYSTEM", content=f"[Message] timestamp={TIME} sender={HELPER}")
    return log.path, [*began, said[3]], [message, said[5]]


SCENES = pytest.mark.parametrize(
    ("client", "scene"),
    [
        *(("claude-code", claude_code), ("codex", codex), ("codex", older_codex)),
        *(("copilot", copilot), ("qwen", qwen), ("antigravity", antigravity)),
    ],
)


def write(path, records):
    return append(path, *json.loads(json.dumps(records).replace(TIME, format_time(time.time()))))


def session_of(client, path, started=0.0):
    return FollowedSession(get_client(client), log_of(client, path), AgentSettings(), Owner(started, resumes=True))


def after(session, seconds):
    """The state, and the endings that are told, once the log is read and some time has passed."""
    session.read(now := time.time() + seconds)
    session.tick(now + 10)
    return session.status.state, [
        change.status.ended.ending for change in session.take_changes() if change.status.ended
    ]


@SCENES
def test_the_turn_is_told_as_finished_once_and_only_after_its_sub_agent(box, client, scene):
    path, began, ended = scene(box.home)
    session = session_of(client, write(path, began))
    assert after(session, 0) == ("Running", [])
    assert [turn.ending for turn in turns(client, path)] == ["completed"]
    write(path, ended)
    assert after(session, 20) == ("Idle", ["completed"])


def test_the_receipt_that_is_told_holds_the_work_from_before_the_wake_up(box):
    path, (prompt, *began), ended = claude_code(box.home)
    log = Claude(box.home)
    failed = [log.bash("pytest", "tests"), log.result("Exit code 1\n1 failed in 0.1s", error=True)]
    session = session_of("claude-code", write(path, [prompt, *failed, *began, *ended]))
    assert (after(session, 0), session.receipt().tests.verdict) == (("Idle", ["completed"]), "failed")
    write(path, [log.user("Thanks")])
    assert (after(session, 20)[0], session.receipt().tests) == ("Running", None)


@SCENES
def test_a_sub_agent_of_an_earlier_process_holds_nothing_up(box, client, scene):
    path, began, _ = scene(box.home)
    assert after(session_of(client, write(path, began), started=time.time() + 5), 10)[0] == "Idle"


def test_a_failure_that_only_the_sub_agents_own_log_tells_of_is_found(box):
    path, began, _ = codex(box.home)
    child, background, session = Codex(box.home, HELPER), Background(), session_of("codex", write(path, began))
    own_log, states = path.with_name(f"rollout-9999-{HELPER}.jsonl"), []
    for seconds, record in ((0, child.event("task_started")), (20, child.event("task_complete", error="400"))):
        write(own_log, [record])
        after(session, seconds)
        background.check(session, time.time() + seconds)
        states.append(after(session, seconds))
    assert states == [("Running", []), ("Idle", ["completed"])]
    assert background.check_due(session) is None


def test_a_background_sub_agents_request_for_permission_is_shown(box):
    (path, began, _), log = copilot(box.home), Copilot(box.home)
    asks = [record | {"agentId": HELPER} for record in (*log.call("bash", {"command": "make"}), log.asks())]
    session = session_of("copilot", write(path, [*began[:-1], *asks, began[-1]]))
    assert (after(session, 0), session.status.request) == (("Needs input", []), "Wants to run make")
