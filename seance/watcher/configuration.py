"""Settings with the rules' names checked too."""

from seance.agents import CLIENT_IDS
from seance.settings import Settings, load_settings


def checked_settings() -> Settings:
    settings = load_settings(CLIENT_IDS)
    if not any(setting.rule for setting in settings.rules):
        return settings
    from seance.rules import RULES  # slow to load, and needed only when a rule is named

    return load_settings(CLIENT_IDS, RULES)
