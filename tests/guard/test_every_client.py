"""A denied call is one alert that did not run, whichever client made it and whenever that client logs it."""

import json
import re
from functools import partial
from typing import NamedTuple

import pytest

from seance.agents import all_clients, get_client
from seance.guard.failures import recent_failures
from tests.support import opencode
from tests.support.gemini_qwen_copilot import Copilot, Gemini, Qwen
from tests.support.hooks import payload
from tests.support.pi import Pi
from tests.support.records import SESSION, Claude, Codex
from tests.support.sandbox import append

WIPE = "rm -rf src"
REASON = "seance-monitor stopped this call"


class Scene(NamedTuple):
    opening: list
    call: list
    refusal: list
    names: dict  # what the payload says of the session and the call


def claude_code(log):
    opening, call = [log.user("Tidy")], [log.bash(WIPE)]
    refusal = log.result(f"PreToolUse:Bash hook error: {REASON}", error=True) | {"toolDenialKind": "permission-rule"}
    return Scene(opening, call, [refusal], {"session_id": log.session, "tool_use_id": log.last})


def codex(log):
    opening, call = [log.meta(), log.message("user", "Tidy")], [log.call("exec_command", cmd=WIPE)]
    refusal = log.output(f"Command blocked by PreToolUse hook: {REASON}")
    return Scene(opening, call, [refusal], {"session_id": log.thread, "tool_use_id": log.last})


def gemini(log):
    opening = [log.header(), log.user("Tidy")]
    log.folder.mkdir(parents=True)
    (log.folder / ".project_root").write_text(log.cwd)
    *call, refusal = log.ran(WIPE, f"Tool execution blocked: {REASON}", "error")
    return Scene(opening, call, [refusal], {"session_id": SESSION})


def qwen(log):
    opening, call = [log.user("Tidy")], [log.call("run_shell_command", command=WIPE)]
    return Scene(opening, call, [log.result(REASON, "error")], {"session_id": SESSION, "tool_call_id": log.last["id"]})


def copilot(log):
    opening, call = [log.start(), log.user("Tidy")], log.call("bash", {"command": WIPE})
    return Scene(opening, call, [log.error(f"Denied by preToolUse hook: {REASON}", "denied")], {"sessionId": SESSION})


def pi(log):
    opening, call = [log.header(), log.user("Tidy")], [log.call("bash", command=WIPE)]
    return Scene(opening, call, [log.result(REASON, True)], {"session_id": log.session, "tool_use_id": log.last["id"]})


def open_code(log):
    opening, call = [log.start(), *log.prompt("Tidy"), log.request()], log.call("bash", command=WIPE)
    names = {"session_id": log.session, "tool_use_id": call["data"]["callID"], "transcript_path": None}
    return Scene(opening, [call], [log.error(REASON)], names)


SCENES = {
    "claude-code": (Claude, claude_code),
    "codex": (Codex, codex),
    "gemini": (partial(Gemini, name="shop"), gemini),
    "qwen": (Qwen, qwen),
    "copilot": (Copilot, copilot),
    "pi": (Pi, pi),
    "opencode": (opencode.OpenCode, open_code),
}


def outcomes(box):
    return [(alert["id"], alert["outcome"]) for alert in box.lines("alerts", "--all")]


def id_in(answer):
    return re.search(r"allow (\w+)", str(answer))[1]


@pytest.mark.parametrize("is_logged_first", [True, False])
@pytest.mark.parametrize("client", [client.id for client in all_clients() if client.hooks()])
def test_a_denied_call_stays_one_alert_under_the_id_that_the_agent_was_told(box, ask, client, is_logged_first):
    kind, stage = SCENES[client]
    scene = stage(log := kind(box.home, cwd=box.project))
    write = partial(opencode.save_rows if client == "opencode" else append, log.path)
    sent = get_client(client).hooks().shell_payload(WIPE, log.cwd) | {"transcript_path": str(log.path)} | scene.names
    box.configure('[guard]\naction = "deny"')
    write(*scene.opening, *scene.call * is_logged_first)
    stopped = [(id_in(ask(client, sent)), "not_run")]
    write(*scene.call * (not is_logged_first), *scene.refusal)
    assert [(alert["id"], alert["outcome"]) for alert in box.scan()] == stopped
    box.configure("[rules.network_command]\nenabled = false")  # The log is now read afresh.
    box.scan()
    assert (outcomes(box), recent_failures()) == (stopped, [])


@pytest.mark.parametrize("is_logged_first", [True, False])
def test_a_denied_call_whose_id_the_model_reuses_stays_one_alert(box, ask, is_logged_first):
    scene = pi(log := Pi(box.home, cwd=box.project))
    call, refusal = json.loads(json.dumps([scene.call, scene.refusal]).replace(log.last["id"], "bash:0"))
    names = scene.names | {"transcript_path": str(log.path), "tool_use_id": "bash:0"}
    box.configure('[guard]\naction = "deny"')
    append(log.path, *scene.opening, *call * is_logged_first)
    denied = id_in(ask("pi", get_client("pi").hooks().shell_payload(WIPE, log.cwd) | names))
    append(log.path, *call * (not is_logged_first), *refusal)
    box.scan()
    assert outcomes(box) == [(denied, "not_run")]


def test_a_scripts_call_that_is_logged_only_when_it_runs_is_the_one_that_was_allowed(box, ask):
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.message("user", "Tidy"))
    sent = payload(log, tool_name="Bash", tool_input={"command": WIPE}, tool_use_id="exec-0f")
    denied = id_in(ask("codex", sent))
    box.run("allow", denied)
    assert ask("codex", sent) is None
    append(log.path, *log.ran(WIPE))
    box.scan()
    found = dict(outcomes(box))
    assert (found.pop(denied), list(found.values())) == ("not_run", ["done"])


def test_an_earlier_call_of_the_same_words_is_not_taken_for_the_denied_one(box, ask):
    log = Codex(box.home, cwd=box.project)
    append(log.path, log.meta(), log.message("user", "Tidy"), *log.ran(WIPE))
    denied = id_in(ask("codex", payload(log, tool_name="Bash", tool_input={"command": WIPE}, tool_use_id="exec-0f")))
    box.scan()
    found = dict(outcomes(box))
    assert (found.pop(denied), list(found.values())) == ("not_run", ["done"])
