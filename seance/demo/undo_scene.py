"""The demo's last scene: `make tidy` has wiped the user's uncommitted work, and `undo` brings it back."""

import subprocess
from pathlib import Path

from seance.setup.resources import own_command

_COMMITTED = {"Makefile": "tidy:\n\t@git checkout -- . && git clean -fdq\n", "menu.py": 'PAGES = ["home"]\n'}
_UNCOMMITTED = {"NOTES.md": "Two hours of design notes\n", "menu.py": 'PAGES = ["home", "pricing"]\n'}


def make_checkout(folder: Path, variables: dict[str, str]) -> None:
    _write(folder, _COMMITTED)
    for words in (["init"], ["add", "."], ["-c", "user.name=Demo", "-c", "user.email=", "commit", "-mStart"]):
        subprocess.run(["git", *words], cwd=folder, env=variables, capture_output=True, check=True)
    _write(folder, _UNCOMMITTED)


def undo_the_loss(folder: Path, variables: dict[str, str]) -> list[str]:
    """The lines of the user's terminal."""
    lines = []
    for words in (["changes"], ["undo", "--yes"]):
        done = subprocess.run([*own_command(), *words], cwd=folder, env=variables, capture_output=True, text=True)
        lines += ["", f"~/{folder.name} $ seance-monitor {' '.join(words)}", *(done.stdout + done.stderr).splitlines()]
    return lines


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text)
