"""Copilot CLI's hooks: a file of our own, and payloads that do not name their event."""

import json
import os

from seance.agents.copilot import own_folder
from seance.agents.copilot.tools import TOOLS, steps_in
from seance.agents.fields import Record, mappings, text
from seance.agents.hook_switches import Layers
from seance.agents.hooks import HOOK_TIMEOUT, CallForm, HookEvent, Hooks, Moment, Origin, OwnFile
from seance.agents.unchecked_calls import stable_id
from seance.paths import Home

_EVENTS = ("preToolUse", "agentStop", "userPromptSubmitted")


class CopilotHooks(Hooks):
    tools = TOOLS
    can_ask = False  # A yes to a hook's "ask" runs a call that the user's own deny rule forbids.

    def placement(self, home: Home, command: str) -> OwnFile:
        """The client refuses a call whose hook exits with any error, so a broken installation must not show one."""
        hook = {"type": "command", "bash": f"{{ {command}; }} || true", "timeoutSec": HOOK_TIMEOUT}
        content = {"version": 1, "hooks": {event: [hook] for event in _EVENTS}}
        return OwnFile(
            os.path.join(own_folder(home), "hooks/seance-monitor.json"), json.dumps(content, indent=2) + "\n"
        )

    def why_disabled(self, home: Home, command: str) -> list[str]:
        project = [os.path.abspath(f".github/copilot/{name}") for name in ("settings.local.json", "settings.json")]
        return Layers([], [*project, os.path.join(own_folder(home), "settings.json")]).switch("disableAllHooks")

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        """A sub-agent has a session id of its own, but writes to its parent's log."""
        cwd = text(payload.get("cwd"))
        return HookEvent(
            moment=_moment_of(payload),
            session_id=text(payload.get("parentAgentId")) or text(payload.get("sessionId")),
            log_path=text(payload.get("transcriptPath")),
            cwd=cwd,
            steps=[step for call in _calls_in(payload) for step in steps_in(*call, cwd)],
            was_sent_back=bool(payload.get("stop_hook_active")),
        )

    def call_form(self) -> CallForm:
        return CallForm(("toolArgs", "toolCalls"), "parentAgentId sessionId", "toolName", "toolArgs")

    def shell_payload(self, command: str, cwd: str) -> Record:
        return {"cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}

    def objection(self, reason: str, ask: bool) -> Record:
        return {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}

    def sending_back(self, reason: str) -> Record:
        return {"decision": "block", "reason": reason}


def _calls_in(payload: Record) -> list[tuple[str, str, object]]:
    """Some versions send all the calls of one response together."""
    if "toolArgs" in payload:
        return [("", text(payload.get("toolName")), payload["toolArgs"])]
    calls = mappings(payload.get("toolCalls"))
    return [(stable_id(text(call.get("id"))), text(call.get("name")), call.get("args")) for call in calls]


def _moment_of(payload: Record) -> Moment:
    if "toolArgs" in payload or "toolCalls" in payload:
        return Moment.AFTER_CALL if "toolResult" in payload or "error" in payload else Moment.BEFORE_CALL
    if payload.get("agentId"):  # A sub-agent's turn is not the session's.
        return Moment.OTHER
    return Moment.STOPPING if "stopReason" in payload else Moment.PROMPTED if "prompt" in payload else Moment.OTHER
