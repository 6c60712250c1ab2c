"""The settings in force. A mistake in config.toml leaves the last good ones as they are, in every process."""

import json
import os
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple
from zlib import crc32

from seance.agents import CLIENT_IDS
from seance.paths import config_file, make_state_folder, remove_file, replace_file, state_folder
from seance.settings import HistorySettings, Settings, SettingsError, parse_settings, read_config

SETTLING_TIME = 0.3  # An editor saves in several steps, so the file is read this long after the last.
MISTAKE_TITLE = "seance-monitor's settings have a mistake"


class InForce(NamedTuple):
    settings: Settings
    mistake: str = ""  # what is wrong with config.toml, and what applies instead


def checked_settings(known_rules: Collection[str] = ()) -> Settings:
    """For a command that stops at a mistake. May raise SettingsError."""
    last_good = _last_good()
    values = _read_settled(last_good)
    if values == last_good:  # Its rules' names were checked when it was kept.
        return parse_settings(values, CLIENT_IDS)
    before = Settings()
    with suppress(SettingsError):
        before = parse_settings(last_good, CLIENT_IDS)
    is_protective = before.guard or before.notifications.command or before.history != HistorySettings()
    with suppress(OSError):  # A save on a full disk leaves the file empty, and so does `sed … file > file`.
        if is_protective and not os.path.getsize(config_file()):
            raise SettingsError(f"{config_file()}: the file is empty. To go back to the defaults, delete it.")
    settings = _parse(values, [*known_rules, *(setting.rule for setting in before.rules)])
    _keep(values)
    return settings


def settings_in_force() -> InForce:
    """For whatever must carry on: the service, the guard, a monitor or an open screen."""
    try:
        settings = checked_settings()
    except SettingsError as error:
        is_in_doubt = _is_history_in_doubt()
        settings, instead = _in_place_of_mistaken()
        if is_in_doubt:
            settings = settings._replace(history=HistorySettings(is_paused=True))  # Snapshots pause with it.
            instead += ", but no history is stored until it is fixed"
        return InForce(settings, f"{str(error).rstrip('.')}. {instead}.")
    with suppress(OSError):
        remove_file(_state_file("reported"))
    return InForce(settings)


def claim_report(mistake: str, reporter: str, unless_reported: bool = False) -> bool:
    """True once for each mistake and reporter. With `unless_reported`, another reporter's word is enough."""
    path, cause, reporters = _state_file("reported"), mistake.rpartition(". ")[0], []
    with suppress(OSError, ValueError), open(path, "rb") as file:
        reporters = json.load(file).get(cause, [])
    if reporter in reporters or (reporters and unless_reported):
        return False
    _write(path, {cause: [*reporters, reporter]})
    return True


def _in_place_of_mistaken() -> tuple[Settings, str]:
    with suppress(SettingsError):
        if last_good := _last_good():
            return parse_settings(last_good, CLIENT_IDS), "Keeping the old settings"
    if values := _without_mistakes():
        _keep(values)
        return _parse(values), "The rest of the file applies"
    return Settings(), "The defaults apply"


def _is_history_in_doubt() -> bool:
    """Whether `[history]` or `[snapshots]` is mistaken or misspelt, or may be in a file that was never understood."""
    from difflib import get_close_matches  # It is needed only after a mistake.

    names = ("history", "snapshots", *HistorySettings._fields)
    try:
        parse_settings({k: v for k, v in read_config().items() if get_close_matches(k.lower(), names, cutoff=0.7)}, ())
    except SettingsError as error:
        return bool(error.keys) or not _last_good()
    return False


def _parse(values: dict[str, Any], known_rules: Collection[str] = ()) -> Settings:
    settings = parse_settings(values, CLIENT_IDS)
    if {setting.rule for setting in settings.rules} <= {"", *known_rules}:
        return settings
    from seance.rules import RULES  # They are slow to load, and needed only when a rule is newly named.

    return parse_settings(values, CLIENT_IDS, RULES)


def _read_settled(last_good: dict[str, Any]) -> dict[str, Any]:
    """A file that is being saved may be missing, empty or cut short, and yet valid. So a loss is read twice."""
    values = read_config()
    if len(repr(values)) < len(repr(last_good)):
        with suppress(OSError):
            path = config_file()
            age = time.time() - os.stat(path if os.path.exists(path) else os.path.dirname(path)).st_ctime
            if 0 <= age < SETTLING_TIME:
                time.sleep(SETTLING_TIME - age)
                return read_config()
    return values


def _without_mistakes() -> dict[str, Any]:
    """With no good version to go back to, whatever is right in the file still counts."""
    try:
        values = read_config()
    except SettingsError:
        return {}
    while True:
        try:
            _parse(values)
        except SettingsError as error:
            table, (key, *deeper) = values, error.keys
            while deeper and deeper[0] in table[key]:
                table, key = table[key], deeper.pop(0)
            del table[key]
        else:
            return values


def _last_good() -> dict[str, Any]:
    with suppress(OSError, ValueError), open(_state_file("last-good"), "rb") as file:
        if isinstance(values := json.load(file), dict):
            return values
    return {}


def _keep(values: dict[str, Any]) -> None:
    _write(_state_file("last-good"), values)


def _write(path: str, values: dict[str, Any]) -> None:
    with suppress(OSError):  # Settings apply even when the disk is full.
        make_state_folder("settings")
        replace_file(path, json.dumps(values))


def _state_file(name: str) -> str:
    """Processes with different XDG_CONFIG_HOMEs may share the state folder."""
    return os.path.join(state_folder(), "settings", f"{crc32(os.fsencode(config_file())):08x}-{name}.json")
