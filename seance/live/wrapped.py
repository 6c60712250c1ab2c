"""A launch that has a monitor. Its monitor's command line says so, to the monitor and to everyone else."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from seance.agents import CLIENT_IDS, get_client
from seance.agents.any_agent import AnyAgent
from seance.agents.base import Client
from seance.linux.processes import Process
from seance.settings import AgentSettings, Settings

# -E and -P keep PYTHONPATH and the working directory off the import path. Installed wrappers rely on this form.
_MONITOR = ("-E", "-P", "-m", "seance.monitor")


class WrappedLaunch(NamedTuple):
    agent: str
    pid: int
    time: float | None = None
    overrides: Mapping[str, Any] = {}  # fields of AgentSettings
    monitor: int | None = None  # its pid

    @classmethod
    def from_arguments(cls, agent: str, pid: str, started: str = "", overrides: str = "{}") -> Self:
        # Bash writes the time with the locale's decimal mark, and before version 5 not at all.
        return cls(agent, int(pid), float(started.replace(",", ".")) if started else None, json.loads(overrides))

    @classmethod
    def watched_by(cls, process: Process) -> Self | None:
        """The launch that a process is the monitor of."""
        with suppress(TypeError, ValueError):
            if process.arguments[1:5] == _MONITOR:
                return cls.from_arguments(*process.arguments[5:])._replace(monitor=process.pid)
        return None

    def settings(self, settings: Settings) -> AgentSettings:
        agent = settings.for_agent(self.agent)._replace(**self.overrides)
        return agent._replace(mode="activity") if agent.log_dir else agent

    def client(self, settings: Settings) -> Client | None:
        agent = self.settings(settings)
        if agent.log_dir:
            return AnyAgent(self.agent, agent.log_dir, agent.pattern)
        return get_client(self.agent) if self.agent in CLIENT_IDS else None


def monitor_command(*arguments: str) -> list[str]:
    return [sys.executable, *_MONITOR, *arguments]
