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


def installed_units() -> list[str]:
    """The unit's files and links, also when `install` ran with another XDG_CONFIG_HOME than this shell has."""
    usual = _usual_unit_path()
    paths = [unit_path(), usual]
    if os.path.islink(usual) and os.path.basename(target := os.path.realpath(usual)) == UNIT:
        paths.insert(0, target)
    return [path for path in dict.fromkeys(paths) if os.path.lexists(path)]


def _usual_unit_path() -> str:
    return os.path.join(Home.current().folder(".config"), "systemd/user", UNIT)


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
    if os.path.realpath(_usual_unit_path()) != os.path.realpath(unit_path()):
        remove_file(_usual_unit_path())  # The manager would prefer that earlier copy.


def start_unit() -> str | None:
    """Waits until the service reports ready. Returns why it did not, or None."""
    # The manager may not share this shell's XDG_CONFIG_HOME. Given a path, it links the unit into its own folder.
    if problem := systemctl("daemon-reload") or systemctl("enable", "--force", unit_path()):
        return problem
    systemctl("reset-failed", UNIT)  # A unit that has reached its start limit would refuse to start.
    if problem := systemctl("restart", UNIT):
        return problem
    return "it did not stay running" if systemctl("is-active", UNIT) else None


def remove_unit() -> bool:
    """Returns whether `systemctl stop` succeeded."""
    paths = installed_units()  # `disable` removes the link that leads to a unit in another folder.
    stopped = systemctl("stop", UNIT) is None
    systemctl("disable", UNIT)
    for path in paths:
        remove_file(os.path.join(os.path.dirname(path), "default.target.wants", UNIT))
        remove_file(path)
    systemctl("daemon-reload")
    systemctl("reset-failed", UNIT)  # The manager stays "degraded" for as long as it remembers a failed unit.
    return stopped


def systemctl(*arguments: str) -> str | None:
    """Returns what went wrong, or None."""
    try:
        done = subprocess.run(
            ["systemctl", "--user", *arguments], capture_output=True, text=True, errors="replace", timeout=30
        )
    except FileNotFoundError:
        return "systemctl is not installed"
    except subprocess.TimeoutExpired as error:
        return f"`systemctl {arguments[0]}` did not finish in {error.timeout:.0f} s"
    except OSError as error:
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
        client.roots(Recorder(Home.current().path, os.environ))
    return list(filter(None, asked))


def _quoted(word: str) -> str:
    escaped = word.replace("%", "%%").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return escaped if re.fullmatch(r"[\w/.=-]+", escaped) else f'"{escaped}"'
