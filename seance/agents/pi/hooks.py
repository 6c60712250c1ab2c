"""The guard as an extension of Pi."""

import os
from pathlib import Path

from seance.agents.fields import Record
from seance.agents.hooks import Origin
from seance.agents.pi import own_folder
from seance.agents.pi.parser import TOOLS, without_mentions
from seance.agents.plugins import PluginHooks
from seance.agents.tools import Steps
from seance.paths import Home


class PiHooks(PluginHooks):
    tools = TOOLS
    shell_tool = "bash"
    installed_events = ("PreToolUse", "Stop")
    script = Path(__file__).with_name("extension.js")
    next_step = "Restart Pi, or type /reload in it."

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        return without_mentions(super().steps_in(payload, origin))

    def settings_file(self, home: Home) -> str:
        return os.path.join(own_folder(home), "extensions/seance-monitor.js")
