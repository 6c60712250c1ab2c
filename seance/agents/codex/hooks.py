"""Codex's hooks. They are Claude Code's in form, but cannot ask, and run only once the user has trusted them."""

import os

from seance.agents.codex.calls import call_steps
from seance.agents.fields import Record, first_text, mapping, text
from seance.agents.hooks import CommonHooks, Origin
from seance.agents.tools import Steps
from seance.paths import Home

_SCRIPT_CALL = "exec-"  # The log knows a call that a script makes by its place in the script, not by this id.


class CodexHooks(CommonHooks):
    can_ask = False
    installed_events = ("PreToolUse", "PermissionRequest", "PostToolUse", "Stop")
    next_step = (
        'Start Codex and accept "Hooks need review": it runs no hook until you do.'
        " In Séance it asks once more in each pane."
    )

    def settings_file(self, home: Home) -> str:
        """Séance's wrapper gives each pane a CODEX_HOME with no hooks.json of the user's, but links this file in."""
        return os.path.join(home.folder(".codex", "CODEX_HOME"), "config.toml")

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        """A patch that is given to the shell comes twice, the second time with its parent's id."""
        call, name = first_text(payload, "parent_tool_use_id", "tool_use_id"), text(payload.get("tool_name"))
        call, given = "" if call.startswith(_SCRIPT_CALL) else call, mapping(payload.get("tool_input"))
        if name == "Bash":  # The payload lacks the call's folder, but the hook is started in it.
            return call_steps(call, "exec_command", {"cmd": given.get("command"), "workdir": origin.cwd}, given)
        return call_steps(call, name, {"input": given.get("command")} if name == "apply_patch" else given, given)
