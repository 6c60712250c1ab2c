"""Claude Code's hooks."""

import os

from seance.agents.claude_code.tools import TOOLS
from seance.agents.fields import Record, text
from seance.agents.hooks import CommonHooks, HookEvent, Moment, Origin
from seance.paths import Home


class ClaudeHooks(CommonHooks):
    tools = TOOLS
    installed_events = ("PreToolUse", "PermissionRequest", "Stop", "UserPromptSubmit")
    is_default = True

    def settings_file(self, home: Home) -> str:
        return os.path.join(home.folder(".claude", "CLAUDE_CONFIG_DIR"), "settings.json")

    def why_disabled(self, home: Home, command: str) -> list[str]:
        from seance.agents.claude_code.settings import why_hooks_are_off  # Only `doctor` needs it.

        return list(why_hooks_are_off(self.settings_file(home), os.getcwd()))

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        """A sub-agent's payload names its parent's log. Cursor can run these hooks too, and is not guarded."""
        if "cursor_version" in payload:
            return HookEvent(Moment.OTHER)
        event = super().read(payload, origin)._replace(project=origin.variables.get("CLAUDE_PROJECT_DIR", ""))
        if event.log_path and (helper := os.path.basename(text(payload.get("agent_id")))):
            return event._replace(log_path=f"{event.log_path.removesuffix('.jsonl')}/subagents/agent-{helper}.jsonl")
        return event
