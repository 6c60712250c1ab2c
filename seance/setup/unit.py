"""The systemd user unit."""

import os
import re
import subprocess

from seance.agents import all_clients
from seance.paths import Home, config_home, remove_file, replace_file
from seance.setup.resources import own_command, shipped

UNIT = "seance-monitor.service"
_OWN_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME")


def unit_path() -> str:
    return os.path.join(config_home(), "systemd/user", UNIT)


def write_unit() -> None:
    """The manager does not have the shell's variables, so those that move a log folder are written in."""
    command = " ".join(_quoted(word.replace("$", "$$") if index else word) for index, word in enumerate(own_command()))
    lines = [f"ExecStart={command} serve"]
    lines += [
        f"Environment={_quoted(f'{name}={value}')}" for name in _folder_variables() if (value := os.environ.get(name))
    ]
    unit = re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), shipped(f"systemd/{UNIT}").read_text("utf-8"))
    os.makedirs(os.path.dirname(unit_path()), exist_ok=True)
    replace_file(unit_path(), unit, 0o644)


def start_unit() -> str | None:
    """Returns why it could not be started."""
    # The first scan may be long, and the service reports ready only after it.
    steps: list[tuple[str, ...]] = [("daemon-reload",), ("enable", "--now", "--no-block", UNIT)]
    if systemctl("is-active", UNIT) is None:
        steps.append(("restart", "--no-block", UNIT))
    return next(filter(None, (systemctl(*step) for step in steps)), None)


def remove_unit() -> bool:
    """Returns whether the manager took the order to stop it."""
    stopped = systemctl("disable", "--now", UNIT) is None
    remove_file(os.path.join(os.path.dirname(unit_path()), "default.target.wants", UNIT))
    remove_file(unit_path())
    systemctl("daemon-reload")
    return stopped


def systemctl(*arguments: str) -> str | None:
    """Returns what went wrong, or None."""
    try:
        done = subprocess.run(
            ["systemctl", "--user", *arguments], capture_output=True, text=True, errors="replace", timeout=30
        )
    except FileNotFoundError:
        return "systemctl is not installed"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode:
        return done.stderr.strip().partition("\n")[0] or f"systemctl exited with {done.returncode}"
    return None


def _folder_variables() -> list[str]:
    """Those that the clients look up to find their roots."""
    asked = dict.fromkeys(_OWN_VARIABLES)

    class Recorder(Home):
        def folder(self, default: str, variable: str = "") -> str:
            asked.setdefault(variable)
            return super().folder(default, variable)

    for client in all_clients():
        client.roots(Recorder(*Home.current()))
    return list(filter(None, asked))


def _quoted(word: str) -> str:
    escaped = word.replace("%", "%%").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return escaped if re.fullmatch(r"[\w/.=-]+", escaped) else f'"{escaped}"'
