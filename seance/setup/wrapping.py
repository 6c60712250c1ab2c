"""The installed wrappers, and the agents behind them."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from seance.agents import all_clients
from seance.agents.base import Client
from seance.paths import Home, replace_file
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.setup.resources import shipped

_SHARED = "seance-wrapper.bash"
_PYTHON_LINE = re.compile(r"(?m)^_seance_python=.*")


def wrapped_agents(settings: Settings) -> list[str]:
    built_in = sorted(path.name for path in shipped("wrappers").iterdir() if path.name != _SHARED)
    return built_in + [name for name, agent in settings.agents.items() if agent.log_dir and name not in built_in]


def write_wrappers(folder: str, settings: Settings) -> list[str]:
    """Returns the agents. A wrapper whose table has left config.toml is removed."""
    source, agents = shipped("wrappers"), wrapped_agents(settings)
    os.makedirs(folder, exist_ok=True)
    remove_wrappers(folder, keep=[*agents, _SHARED])
    python = f"_seance_python={shlex.quote(sys.executable)}"
    shared = _PYTHON_LINE.sub(lambda _: python, (source / _SHARED).read_text("utf-8"))
    replace_file(os.path.join(folder, _SHARED), shared, 0o644)
    for agent in agents:
        if (source / agent).exists():
            script = (source / agent).read_text("utf-8")
        else:
            template = (source / "pool").read_text("utf-8")
            script = re.sub(r"seance_wrap .*", f"seance_wrap {agent} '--help|--version' \"$@\"", template)
        if (bash := shutil.which("bash", path=os.defpath)) and " " not in bash:
            script = script.replace("/usr/bin/env -S bash", bash, 1)  # This saves a millisecond at each launch.
        replace_file(os.path.join(folder, agent), script, 0o755)
    return agents


def remove_wrappers(folder: str, keep: list[str]) -> bool:
    """Removes only what we wrote. Returns whether there was any."""
    files = [path for path in Path(folder).glob("*") if path.name not in keep and path.is_file()]
    ours = [path for path in files if b"seance_wrap" in path.read_bytes()]
    for path in ours:
        path.unlink()
    return bool(ours)


def are_outdated(folder: str) -> bool:
    """Whether the wrappers in `folder` were written by another version."""
    installed, current = (Path(place, _SHARED) for place in (folder, shipped("wrappers")))
    return not installed.exists() or _script_without_python(installed) != _script_without_python(current)


def present_clients() -> list[Client]:
    """Those that have a folder here, or a program on PATH."""
    in_use = Discovery(Home.current(), {}).installed()
    return [client for client in all_clients() if client in in_use or agents_on_path([client.id, *client.programs])]


def agents_on_path(agents: list[str]) -> list[str]:
    """Those that are really installed. A wrapper, ours or Séance's, does not count."""
    seances = os.path.realpath(folder) if (folder := os.environ.get("SEANCE_BIN_DIR")) else None

    def is_real(program: Path) -> bool:
        return os.path.realpath(program.parent) != seances and not program.resolve().with_name(_SHARED).exists()

    folders = [os.path.expanduser(folder) for folder in os.get_exec_path()]
    return [
        agent
        for agent in agents
        if any((found := shutil.which(agent, path=folder)) and is_real(Path(found)) for folder in folders)
    ]


def _script_without_python(path: Path) -> str:
    return _PYTHON_LINE.sub("", path.read_text("utf-8", "replace"))
