"""The guard for a client that loads JavaScript where others run a command.

Its script sends the common payload through `consult.js`, and acts on the common answer.
"""

import json
from pathlib import Path

from seance.agents.fields import Record, text
from seance.agents.hooks import CommonHooks, Origin, OwnFile
from seance.agents.tools import Steps
from seance.agents.unchecked_calls import stable_id
from seance.paths import Home

_IMPORT = 'import { consult } from "../plugins/consult.js";\n'
_UNSET_GUARD = '{ command: "", timeoutSeconds: 0 }'


class PluginHooks(CommonHooks):
    script: Path

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        return super().steps_in(payload | {"tool_use_id": stable_id(text(payload.get("tool_use_id")))}, origin)

    def placement(self, home: Home, command: str) -> OwnFile:
        """The two scripts become one, which exports only the plug-in, since a client may call every export."""
        shared = Path(__file__).with_name("consult.js").read_text().replace("\nexport ", "\n")
        guard = json.dumps({"command": command, "timeoutSeconds": self.timeout})
        own = self.script.read_text().removeprefix(_IMPORT)
        return OwnFile(self.settings_file(home), shared.replace(_UNSET_GUARD, guard) + own)
