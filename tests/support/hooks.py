"""Running the guard as a client does."""

import json
import marshal
import math
import subprocess

from seance.guard import FAILED
from seance.guard.answering import answer_request
from seance.guard.failures import note_failure
from seance.guard.screen import Screen
from seance.guard.unjudged import answer_unjudged
from tests.support.records import Claude
from tests.support.sandbox import COMMAND, append


def run_hook(box, client, payload, cwd=None, **variables):
    """The hook's answer, or None for silence. It must never fail or complain."""
    done = subprocess.run(
        [*COMMAND, "hook", client, "--timeout", "30"],
        input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
        env=box.variables | variables,
        cwd=cwd or box.project,
        capture_output=True,
        timeout=30,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout) if done.stdout else None


def answer_here(box, client, payload, cwd=None, deadline=math.inf):
    """The guard's answer, had in this process so that a busy machine cannot run it out of time."""
    sent = json.dumps(payload).encode()
    answer = answer_request(marshal.dumps((client, sent, str(cwd or box.project), box.variables, deadline)))
    if answer.startswith(FAILED):
        note_failure(cause := answer.removeprefix(FAILED).decode().strip())
        answer = answer_unjudged(Screen(client, sent), cause)
    return json.loads(answer.strip() or "null")


def payload(log, event="PreToolUse", **fields):
    session = log.session if isinstance(log, Claude) else log.thread
    return {"session_id": session, "transcript_path": str(log.path), "cwd": log.cwd, "hook_event_name": event, **fields}


def about_to(log, tool="Bash", logged=True, **arguments):
    """The payload of a new call, which the client has usually logged by then."""
    if isinstance(log, Claude):
        record = log.call(tool, **arguments)
    elif tool == "Bash":
        record = log.call("exec_command", cmd=arguments["command"])
    else:
        record = log.custom(tool, arguments["command"])
    if logged:
        append(log.path, record)
    return payload(log, tool_name=tool, tool_input=arguments, tool_use_id=log.last)


def decision(answer):
    return answer and answer["hookSpecificOutput"]["permissionDecision"]


def reason(answer):
    return answer["hookSpecificOutput"]["permissionDecisionReason"]
