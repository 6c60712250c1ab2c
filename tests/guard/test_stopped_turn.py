"""The guard's own words, as a client logs them, are what shows that it ended a turn."""

from tests.support.hooks import payload
from tests.support.records import Codex
from tests.support.sandbox import append


def test_a_turn_that_ends_on_a_refusal_has_asked(box, ask):
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.event("task_started"), log.call("exec_command", cmd="rm -rf src"))
    answer = ask("codex", payload(log, tool_name="Bash", tool_input={"command": "rm -rf src"}, tool_use_id=log.last))
    refusal = f"Command blocked by PreToolUse hook: {answer['hookSpecificOutput']['permissionDecisionReason']}"
    append(log.path, log.output(refusal), log.event("task_complete", last_agent_message="I left it."))
    (turn,) = box.lines("recap", log.path)[0]["turns"]
    assert (turn["ending"], turn["message"]) == ("asked", "The guard stopped rm -rf src")
