"""Following config.toml while a screen or the service stays open."""

import os

from seance.configuration import settings_in_force
from seance.paths import config_file
from seance.sessions.discovery import Warn
from seance.settings import Settings
from seance.tail.layout import Layout


def with_current_rules(settings: Settings, warn: Warn) -> Settings:
    """A screen that stays open must judge by today's rules, or it would undo a mute in the shared store."""
    current, mistake = settings_in_force()
    if mistake:
        warn(mistake)
    return settings._replace(rules=current.rules)


def settings_layout() -> Layout:
    folder, name = os.path.split(config_file())
    return Layout(folder, [name])
