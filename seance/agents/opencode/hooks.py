"""The guard as a plug-in of OpenCode, which gives a plug-in no way to ask the user or to keep a turn from ending."""

import os
from pathlib import Path

from seance.agents.fields import Record, mappings, text
from seance.agents.opencode.parser import TOOLS
from seance.agents.plugins import PluginHooks
from seance.agents.tools import Steps, ToolTable, steps_of
from seance.events import Step
from seance.paths import Home


class Batch:
    """Version 1 shows a plug-in only the batch. It logs each call in it, under an id that is not known yet."""

    def steps(self, call: Step, arguments: Record) -> Steps:
        inner = [(text(one.get("tool")), one.get("parameters")) for one in mappings(arguments.get("tool_calls"))]
        return [step for name, given in inner for step in steps_of(TOOLS, "", name, given, call.cwd)]


_TOOLS: ToolTable = {**TOOLS, "batch": Batch()}


class OpenCodeHooks(PluginHooks):
    tools = _TOOLS
    shell_tool = "bash"
    installed_events = ("PreToolUse",)
    script = Path(__file__).with_name("plugin.js")
    can_ask = False
    next_step = "Restart OpenCode."

    def settings_file(self, home: Home) -> str:
        return os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "opencode/plugins/seance-monitor.js")

    def sending_back(self, reason: str) -> Record | None:
        return None
