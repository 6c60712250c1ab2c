"""The script that the clients' hooks run, and the shell line by which they run it."""

import os
import re
import shlex
import sys
from pathlib import Path

import seance
from seance.agents.hooks import HOOK_TIMEOUT
from seance.paths import LAUNCHER, launcher_file, replace_file
from seance.setup.resources import shipped

_ENDING = re.compile(r"--timeout|\d+|2>/dev/null|\|\||true")


def launcher_path() -> Path:
    return Path(launcher_file())


def entry_for(client_id: str) -> str:
    """Codex forgets its trust if this line changes. It ends in `true` because some exit codes would block the call."""
    return f"{shlex.quote(str(launcher_path()))} hook {client_id} --timeout {HOOK_TIMEOUT} 2>/dev/null || true"


def is_entry(command: object) -> bool:
    """Whether a hook's command is one that we wrote, with whichever XDG_DATA_HOME."""
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return False
    return words[1:2] == ["hook"] and words[0].endswith(f"/{LAUNCHER}") and all(map(_ENDING.fullmatch, words[3:]))


def write_launcher() -> None:
    values = {"python": sys.executable, "packages": str(Path(seance.__file__).parents[1])}
    script = re.sub(
        r"(?m)^(python|packages)=.*",
        lambda line: f"{line[1]}={shlex.quote(values[line[1]])}",
        shipped("hooks/launcher.sh").read_text("utf-8"),
    )
    os.makedirs(launcher_path().parent, exist_ok=True)
    replace_file(str(launcher_path()), script, 0o755)
