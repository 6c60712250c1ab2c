"""The installed wrappers, and the shell functions that make them win over Séance's own."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from seance.paths import replace_file, wrappers_folder
from seance.settings import Settings
from seance.setup.resources import own_command, shipped

SHELLS = ("bash", "zsh", "fish")
SHELL_MARKER = "SEANCE_MONITOR_SHELL"  # holds the pid of the shell that has the functions
_SHARED = "seance-wrapper.bash"
_RC_FILES = {"bash": "~/.bashrc", "zsh": "~/.zshrc", "fish": "~/.config/fish/config.fish"}


def wrapped_agents(settings: Settings) -> list[str]:
    built_in = sorted(path.name for path in shipped("wrappers").iterdir() if path.name != _SHARED)
    return built_in + [name for name, agent in settings.agents.items() if agent.log_dir and name not in built_in]


def write_wrappers(folder: str, settings: Settings) -> list[str]:
    """Returns the agents. A wrapper whose table has left config.toml is removed."""
    source, agents = shipped("wrappers"), wrapped_agents(settings)
    os.makedirs(folder, exist_ok=True)
    remove_wrappers(folder, keep=[*agents, _SHARED])
    python = f"_seance_python={shlex.quote(sys.executable)}"
    shared = re.sub(r"(?m)^_seance_python=.*", lambda _: python, (source / _SHARED).read_text("utf-8"))
    replace_file(os.path.join(folder, _SHARED), shared, 0o644)
    for agent in agents:
        if (source / agent).exists():
            script = (source / agent).read_text("utf-8")
        else:
            template = (source / "pool").read_text("utf-8")
            script = re.sub(r"seance_wrap .*", f"seance_wrap {agent} '--help|--version' \"$@\"", template)
        if (bash := shutil.which("bash", path=os.defpath)) and " " not in bash:
            script = script.replace("/usr/bin/env bash", bash, 1)  # a millisecond less at each launch
        replace_file(os.path.join(folder, agent), script, 0o755)
    return agents


def remove_wrappers(folder: str, keep: list[str]) -> bool:
    """Only what we wrote. Returns whether there was any."""
    files = [path for path in Path(folder).glob("*") if path.name not in keep and path.is_file()]
    ours = [path for path in files if b"seance_wrap" in path.read_bytes()]
    for path in ours:
        path.unlink()
    return bool(ours)


def current_shell() -> str:
    shell = os.path.basename(os.environ.get("SHELL", ""))
    return shell if shell in SHELLS else "bash"


def rc_instruction(shell: str) -> tuple[str, str]:
    """(the rc file, the line for it)"""
    command = f"{' '.join(_quote(word, shell) for word in own_command())} shell-init {shell}"
    return _RC_FILES[shell], f"{command} | source" if shell == "fish" else f'eval "$({command})"'


def shell_functions(shell: str, settings: Settings) -> str:
    """Each falls back to the agent itself, so that it keeps working after an uninstall."""
    lines = [f"set -gx {SHELL_MARKER} $fish_pid" if shell == "fish" else f"export {SHELL_MARKER}=$$"]
    for agent in wrapped_agents(settings):
        wrapper = _quote(os.path.join(wrappers_folder(), agent), shell)
        if shell == "fish":
            lines.append(
                f"function {agent}; if test -x {wrapper}; {wrapper} $argv; else; command {agent} $argv; end; end"
            )
        else:
            lines.append(
                f'function {agent} {{ if [ -x {wrapper} ]; then {wrapper} "$@"; else command {agent} "$@"; fi; }}'
            )
    return "\n".join(lines)


def _quote(word: str, shell: str) -> str:
    return shlex.quote(word.replace("\\", "\\\\") if shell == "fish" else word)
