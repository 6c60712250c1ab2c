"""Deciding what must be read of each log."""

import os
from collections.abc import Iterable

from seance.agents.base import Log
from seance.sessions.discovery import Warn, cannot_read
from seance.settings import Settings
from seance.store.jobs import Job, plan


def plan_all(logs: Iterable[Log], settings: Settings, warn: Warn = lambda _: None) -> list[Job]:
    jobs = []
    for log in logs:
        try:
            jobs.append(plan(log, settings))
        except OSError as error:
            if os.path.lexists(log.path):  # One that was deleted is no news.
                warn(cannot_read(log.path, error))
    return jobs
