"""`doctor`: each check, with its remedy."""

import os
from collections.abc import Iterator

from seance.configuration import checked_settings
from seance.paths import Home, abbreviate, config_file
from seance.sessions.discovery import Discovery
from seance.settings import Settings, SettingsError
from seance.setup.doctor.check import OK, PROBLEM, Check
from seance.setup.doctor.guard import check_guard
from seance.setup.doctor.logs import check_agents, check_clients, check_inotify, check_recent_logs
from seance.setup.doctor.notifications import check_command, check_desktop
from seance.setup.doctor.service import check_service, check_snapshots, check_store
from seance.setup.doctor.sidebar import check_seance, check_wrappers
from seance.setup.doctor.versions import check_sqlite, check_tmux


def run_checks() -> Iterator[Check]:
    try:
        settings = checked_settings()
        exists = os.path.exists(config_file())
        yield Check(
            "Settings", OK, f"{abbreviate(config_file())} is {'valid' if exists else 'absent, so the defaults apply'}"
        )
    except SettingsError as error:
        settings = Settings()
        yield Check("Settings", PROBLEM, str(error), "Correct it. Until then the monitors use the defaults.")
    unreadable: list[str] = []
    discovery = Discovery(Home.current(), settings.roots, unreadable.append)
    logs = list(discovery.logs())
    yield from check_wrappers(settings)
    yield check_seance()
    yield from check_tmux()
    yield from check_clients(discovery, logs)
    yield from check_recent_logs(logs, unreadable)
    yield check_inotify(discovery)
    yield check_service()
    yield check_sqlite()
    yield from check_store()
    yield check_snapshots(settings.snapshots)
    yield from check_guard(logs)
    yield check_desktop()
    if settings.notifications.command:
        yield check_command(settings.notifications.command[0])
    yield from check_agents(discovery)
