"""Qwen Code's hooks, which follow Claude Code's."""

import os

from seance.agents.base import Log
from seance.agents.fields import Record, text
from seance.agents.hook_switches import Layers
from seance.agents.hooks import HOOK_TIMEOUT, CommonHooks, HookEvent, Origin
from seance.agents.qwen import own_folder, subagents_folder
from seance.agents.qwen.parser import TOOLS
from seance.agents.unchecked_calls import stable_id
from seance.paths import Home


class QwenHooks(CommonHooks):
    tools = TOOLS
    shell_tool = "run_shell_command"
    timeout = HOOK_TIMEOUT * 1000  # Every version takes so large a number as milliseconds.
    installed_events = ("PreToolUse", "PermissionRequest", "Stop", "UserPromptSubmit")

    def settings_file(self, home: Home) -> str:
        return os.path.join(own_folder(home), "settings.json")

    def why_disabled(self, home: Home, command: str) -> list[str]:
        system = home.variables.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or "/etc/qwen-code/settings.json"
        layers = Layers([system], [os.path.abspath(".qwen/settings.json"), self.settings_file(home)])
        return layers.switch("disableAllHooks")

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        """`tool_use_id` is made up for the hook, and is in no log. A sub-agent's payload names its parent's log."""
        event = super().read(payload | {"tool_use_id": stable_id(text(payload.get("tool_call_id")))}, origin)
        if event.log_path and (helper := os.path.basename(text(payload.get("agent_id")))):
            folder = subagents_folder(Log("", event.log_path, event.session_id))
            return event._replace(log_path=f"{folder}/agent-{helper}.jsonl")
        return event
