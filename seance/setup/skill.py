"""The Agent Skill. It is written into the agents' folders only on request."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from seance.agents import all_clients
from seance.agents.base import Integrations
from seance.errors import UserError
from seance.paths import Home, replace_file
from seance.setup.resources import own_command, shipped
from seance.setup.wrapping import present_clients

_SIGNATURE = "Written by seance-monitor install --skill"
_COMMAND = re.compile(r"seance-monitor(?= (?:observe|recap|status|wait)\b)")


def _skill_files(clients: Iterable[Integrations]) -> list[Path]:
    """Clients that share a folder, by name or through a link, get one file."""
    files: dict[str, Path] = {}
    for folder in (client.skills_folder(Home.current()) for client in clients):
        files.setdefault(os.path.realpath(folder), Path(folder, "seance-observe/SKILL.md"))
    return list(files.values())


def _skill_text() -> str:
    """An agent's shell may not find the command by its name, so the skill then spells out where it is."""
    skill = shipped("SKILL.md").read_text("utf-8")
    skill = skill.replace("{client names}", ", ".join(client.name for client in all_clients()))
    skill = skill.replace("{client ids}", ", ".join(f"`{client.id}`" for client in all_clients()))
    return skill if shutil.which("seance-monitor") else _COMMAND.sub(lambda _: shlex.join(own_command()), skill)


def _is_ours(path: Path) -> bool:
    return path.is_file() and _SIGNATURE in path.read_text("utf-8", "replace")


def install_skill() -> list[str]:
    """A folder that is made for an absent client would make it seem installed, so that is only a last resort."""
    usual = (client for client in all_clients() if client.gets_skill_by_default)
    skill, paths = _skill_text(), _skill_files(present_clients()) or _skill_files(usual)
    if foreign := [path for path in paths if path.exists() and not _is_ours(path)]:
        raise UserError(f"{foreign[0]} is a skill of your own, so it was left as it is. Move it away to install ours.")
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(path), skill, 0o644)
    return list(map(str, paths))


def remove_skill() -> list[str]:
    ours = list(filter(_is_ours, _skill_files(all_clients())))
    for path in ours:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return list(map(str, ours))
