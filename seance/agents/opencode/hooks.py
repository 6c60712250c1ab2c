"""The guard as a plug-in of OpenCode, which gives a plug-in no way to ask the user or to keep a turn from ending."""

import os
from pathlib import Path

from seance.agents.fields import Record
from seance.agents.opencode.parser import TOOLS
from seance.agents.plugins import PluginHooks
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

    def sending_back(self, reason: str) -> Record | None:
        return None
