"""Gemini CLI's folder trust. In a folder that it does not trust, it runs no hook, not even the user's own."""

import os

from seance.agents.fields import mapping
from seance.agents.gemini import own_folder
from seance.agents.hook_switches import Layers
from seance.paths import Home, abbreviate, is_under


def distrust_of(folder: str, home: Home, settings: Layers) -> list[str]:
    """A sentence with the remedy, if the folder is marked as untrusted. The client asks about any other."""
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
