"""The settings with which Claude Code runs none of the user's hooks."""

import os
from collections.abc import Iterator
from pathlib import Path

from seance.agents.hook_switches import Layers
from seance.paths import abbreviate

MANAGED_FOLDER = Path("/etc/claude-code")


def why_hooks_are_off(user_file: str, cwd: str) -> Iterator[str]:
    """A sentence for each cause that holds for a session in `cwd`."""
    drop_ins = sorted(MANAGED_FOLDER.glob("managed-settings.d/*.json"), reverse=True)
    managed = [str(path) for path in (*drop_ins, MANAGED_FOLDER / "managed-settings.json")]
    project = [os.path.join(cwd, ".claude", name) for name in ("settings.local.json", "settings.json")]
    layers = Layers(managed, [*project, user_file], allow_comments=False)
    if os.path.isfile(user_file) and layers.read(user_file) is None:
        yield f"Claude Code ignores all of {abbreviate(user_file)}, because it is not plain JSON. Remove any comments."
    yield from layers.switch("disableAllHooks")
    yield from layers._replace(own=()).switch("allowManagedHooksOnly")
