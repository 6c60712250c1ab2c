"""The settings with which Claude Code runs none of the user's hooks."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seance.agents.fields import mapping, parse_json
from seance.paths import abbreviate

MANAGED_FOLDER = Path("/etc/claude-code")


def why_hooks_are_off(user_file: str, cwd: str) -> Iterator[str]:
    """A sentence for each cause that holds for a session in `cwd`."""
    if os.path.isfile(user_file) and _read(Path(user_file)) is None:
        yield f"Claude Code ignores all of {abbreviate(user_file)}, because it is not plain JSON. Remove any comments."
    drop_ins = sorted(MANAGED_FOLDER.glob("managed-settings.d/*.json"), reverse=True)
    managed = [*drop_ins, MANAGED_FOLDER / "managed-settings.json"]
    project = [Path(cwd, ".claude", name) for name in ("settings.local.json", "settings.json")]
    for key, files in (("disableAllHooks", [*managed, *project, Path(user_file)]), ("allowManagedHooksOnly", managed)):
        # The first file that has the key decides.
        values = ((path, mapping(_read(path)).get(key)) for path in files)
        deciding, is_on = next(((path, value) for path, value in values if value is not None), (None, False))
        if is_on is True:
            remedy = "Ask your administrator to remove it." if deciding in managed else "Remove it."
            yield f"`{key}` in {abbreviate(str(deciding))} turns our hooks off. {remedy}"


def _read(path: Path) -> object:
    with suppress(OSError, ValueError):
        return parse_json(path.read_text("utf-8-sig")) if path.is_file() else None
    return None
