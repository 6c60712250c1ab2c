"""Gemini CLI's hooks. They are set as Claude Code's are, but have other names and take other answers."""

import os
from contextlib import suppress

from seance.agents.fields import Record, flatten, mapping, text
from seance.agents.gemini import own_folder
from seance.agents.gemini.tools import TOOLS
from seance.agents.hook_switches import Layers
from seance.agents.hooks import HOOK_TIMEOUT, SENT_BACK, CommonHooks, HookEvent, Moment, Origin
from seance.agents.sources.json_lines import JsonLines
from seance.events import Step
from seance.paths import Home, abbreviate, is_under

_MOMENTS = {
    "BeforeAgent": Moment.PROMPTED,
    "BeforeTool": Moment.BEFORE_CALL,
    "AfterTool": Moment.AFTER_CALL,
    "AfterAgent": Moment.STOPPING,
}


class GeminiHooks(CommonHooks):
    tools = TOOLS
    can_ask = False  # A hook's "ask" replaces the user's own deny rule, and a headless run waits on it for ever.
    shell_tool = "run_shell_command"
    timeout = HOOK_TIMEOUT * 1000
    moments = _MOMENTS
    installed_events = ("BeforeTool", "Notification", "AfterAgent", "BeforeAgent")

    def settings_file(self, home: Home) -> str:
        return os.path.join(own_folder(home), "settings.json")

    def why_disabled(self, home: Home, command: str) -> list[str]:
        system = home.variables.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
        layers = Layers([system], [os.path.abspath(".gemini/settings.json"), self.settings_file(home)])
        switches = layers.switch("hooksConfig.enabled", off=False) + layers.listing("hooksConfig.disabled", command)
        return switches + _distrust_of(os.getcwd(), home, Layers([system], [self.settings_file(home)]))

    def read(self, payload: Record, origin: Origin) -> HookEvent:
        event = super().read(payload, origin)
        if payload.get("notification_type") == "ToolPermission":
            details = mapping(payload.get("details"))
            call = Step("", "", command=text(details.get("command")), path=text(details.get("filePath")))
            return event._replace(moment=Moment.APPROVAL_ASKED, steps=[call] if call.subject else [])
        return event

    def has_sent_back(self, event: HookEvent) -> bool:
        """`stop_hook_active` is false again once the model has called a tool, which would make an endless loop."""
        return event.was_sent_back or _was_sent_back(event.log_path)

    def objection(self, reason: str, ask: bool) -> Record:
        return {"decision": "deny", "reason": reason}


def _was_sent_back(chat: str) -> bool:
    """Whether the last prompt in a chat is the guard's own."""
    with suppress(OSError, ValueError):
        records = JsonLines(chat).records(skip=lambda line: b'"type":"user"' not in line[:200])
        prompts = [said for _, record in records if (said := flatten(mapping(record).get("content")))]
        return bool(prompts) and prompts[-1].startswith(SENT_BACK)
    return False


def _distrust_of(folder: str, home: Home, settings: Layers) -> list[str]:
    """A sentence with the remedy, if the folder is marked as untrusted, so that not even the user's hooks run."""
    forced = home.variables.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false" or home.variables.get("GEMINI_RESTRICTED_MODE") == "true":
        return ["It trusts no folder here. Unset GEMINI_CLI_TRUST_WORKSPACE and GEMINI_RESTRICTED_MODE."]
    if forced == "true" or settings.switch("security.folderTrust.enabled", off=False):
        return []
    path = home.variables.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{own_folder(home)}/trustedFolders.json"
    marks = mapping(settings.read(path))
    covering = [
        marked
        for marked, level in marks.items()
        if is_under(folder, os.path.realpath(os.path.dirname(marked) if level == "TRUST_PARENT" else marked))
    ]
    if covering and marks[max(covering, key=len)] == "DO_NOT_TRUST":
        return [f"It does not trust {abbreviate(folder)}, so it runs no hook there. Change that with /permissions."]
    return []
