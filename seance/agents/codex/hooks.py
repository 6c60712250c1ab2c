"""Codex's hooks. They are Claude Code's in form, but cannot ask, and run only once the user has trusted them."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from seance.agents.codex.calls import call_steps
from seance.agents.codex.home import SEANCE_HOMES, real_home
from seance.agents.codex.trust import Trust, trust_in
from seance.agents.fields import Record, first_text, mapping, text
from seance.agents.hooks import CommonHooks, HookEvent, Origin
from seance.agents.tools import Patch, Shell, Steps, ToolTable, Typing
from seance.paths import Home, abbreviate

_SCRIPT_CALL = "exec-"  # The log knows a call that a script makes by its place in the script, not by this id.
_TOOLS: ToolTable = {"Bash": Shell(), "apply_patch": Patch("command"), "write_stdin": Typing("chars")}
_OUR_COMMAND = re.compile(rb"seance-monitor'? hook ")
_DISTRUST = {
    Trust.MISSING: 'Codex has not been told to trust our hook for {}. Start it and accept "Hooks need review".',
    Trust.STALE: 'Our hook for {} has changed since it was trusted. Start Codex and accept "Hooks need review".',
    Trust.DISABLED: "Our hook for {} has `enabled = false` under [hooks.state]. Turn it on with /hooks in Codex.",
}


class CodexHooks(CommonHooks):
    tools = _TOOLS
    can_ask = False
    installed_events = ("PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "UserPromptSubmit")
    next_step = (
        'Start Codex and accept "Hooks need review": it runs no hook until you do.'
        " In Séance it asks once more in each pane."
    )
    after_move = 'Codex trusts a hook by its place, so it skips them until you accept "Hooks need review" again.'
    is_default = True

    def settings_file(self, home: Home) -> str:
        """Séance's wrapper gives each pane a CODEX_HOME with no hooks.json of the user's, but links this file in."""
        return os.path.join(real_home(home), "config.toml")

    def why_disabled(self, home: Home, command: str) -> list[str]:
        path, config = Path(self.settings_file(home)), {}
        with suppress(OSError, ValueError):
            config = tomllib.loads(path.read_text("utf-8-sig"))
        trust = list(trust_in(config, command, _homes_in_use(home)))
        found = [
            sentence.format(", ".join(events))
            for kind, sentence in _DISTRUST.items()
            if (events := [event for event, given in trust if given is kind])
        ]
        features = mapping(config.get("features"))
        if features.get(flag := "hooks" if "hooks" in features else "codex_hooks") is False:
            found.append(f"{abbreviate(str(path))} turns all hooks off. Remove `{flag} = false` from its features.")
        with suppress(OSError):
            if not trust and _OUR_COMMAND.search((other := path.with_name("hooks.json")).read_bytes()):
                found.append(
                    f"Our hook is only in {abbreviate(str(other))}, which Codex does not load in a Séance pane."
                    " Remove it there, and run: seance-monitor install --hooks"
                )
        return found

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        """A patch that is given to the shell comes twice, the second time with its parent's id."""
        return super().read(payload, origin)._replace(is_repeat=bool(payload.get("parent_tool_use_id")))

    def steps_in(self, payload: Record, origin: Origin) -> Steps:
        call, name = first_text(payload, "parent_tool_use_id", "tool_use_id"), text(payload.get("tool_name"))
        call, given = "" if call.startswith(_SCRIPT_CALL) else call, mapping(payload.get("tool_input"))
        if name == "Bash":  # The payload lacks the call's folder, but the hook is started in it.
            return call_steps(call, "exec_command", {"cmd": given.get("command"), "workdir": origin.cwd}, given)
        return call_steps(call, name, {"input": given.get("command")} if name == "apply_patch" else given, given)


def _homes_in_use(home: Home) -> list[str]:
    """What CODEX_HOME may be for a Codex that is started from here."""
    folders = [home.folder(".codex", "CODEX_HOME")]
    if pane := home.variables.get("SEANCE_SURFACE_ID"):
        folders.append(home.folder(f"{SEANCE_HOMES}/{pane}"))
    return folders
