"""The guard as a plug-in of OpenCode, which gives a plug-in no way to ask the user or to keep a turn from ending."""

import os
from pathlib import Path

from seance.agents.fields import Record, mapping, mappings, text
from seance.agents.hooks import Origin
from seance.agents.opencode.parser import TOOLS
from seance.agents.plugins import PluginHooks
from seance.agents.tools import Steps, steps_of
from seance.paths import Home


class OpenCodeHooks(PluginHooks):
    tools = TOOLS
    shell_tool = "bash"
    installed_events = ("PreToolUse",)
    script = Path(__file__).with_name("plugin.js")
    can_ask = False
    next_step = "Restart OpenCode."

    def settings_file(self, home: Home) -> str:
        return os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "opencode/plugins/seance-monitor.js")

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        """Version 1 shows a plug-in only the batch, and logs each call in it under an id that is not known yet."""
        if payload.get("tool_name") != "batch":
            return super().steps_in(payload, origin)
        calls, cwd = mappings(mapping(payload.get("tool_input")).get("tool_calls")), text(payload.get("cwd"))
        return [
            step for one in calls for step in steps_of(TOOLS, "", text(one.get("tool")), one.get("parameters"), cwd)
        ]

    def sending_back(self, reason: str) -> Record | None:
        return None
