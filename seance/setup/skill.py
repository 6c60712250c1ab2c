"""The Agent Skill. Installing it, on request, is the only write into an agent's folder."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seance.agents import all_clients
from seance.errors import UserError
from seance.paths import Home, replace_file
from seance.setup.resources import own_command, shipped

_SIGNATURE = "Written by seance-monitor install --skill"


def _skill_files() -> Iterator[Path]:
    folders = filter(None, (client.skills_folder(Home.current()) for client in all_clients()))
    return (Path(folder, "seance-observe/SKILL.md") for folder in folders)


def _is_ours(path: Path) -> bool:
    return path.is_file() and _SIGNATURE in path.read_text("utf-8", "replace")


def install_skill() -> list[str]:
    skill = shipped("SKILL.md").read_text("utf-8")
    if not shutil.which("seance-monitor"):
        skill = skill.replace("seance-monitor observe", f"{shlex.join(own_command())} observe")
    paths = list(_skill_files())
    if foreign := [path for path in paths if path.exists() and not _is_ours(path)]:
        raise UserError(f"{foreign[0]} is a skill of your own, so it was left as it is. Move it away to install ours.")
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(path), skill, 0o644)
    return list(map(str, paths))


def remove_skill() -> list[str]:
    ours = list(filter(_is_ours, _skill_files()))
    for path in ours:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return list(map(str, ours))
