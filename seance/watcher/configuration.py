"""Settings with the rules' names checked too."""

import os

from seance.agents import CLIENT_IDS
from seance.paths import config_file
from seance.settings import Settings, SettingsError, load_settings
from seance.tail.layout import Layout

SETTLING_TIME = 0.3  # An editor saves in several steps, so the file is read this long after the last.


def checked_settings() -> Settings:
    settings = load_settings(CLIENT_IDS)
    if not any(setting.rule for setting in settings.rules):
        return settings
    from seance.rules import RULES  # slow to load, and needed only when a rule is named

    return load_settings(CLIENT_IDS, RULES)


def with_current_rules(settings: Settings) -> Settings:
    """A screen that stays open must judge by today's rules, or it would undo a mute in the shared store."""
    try:
        return settings._replace(rules=checked_settings().rules)
    except SettingsError:
        return settings


def settings_layout() -> Layout:
    folder, name = os.path.split(config_file())
    return Layout(folder, [name])
