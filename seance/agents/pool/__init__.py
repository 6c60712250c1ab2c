"""Pool: one trajectory for each session, all in one folder, with no pid in them."""

import os
import re

from seance.agents.base import Client, Integrations, Invocation, Log, LogLayout, Parser, ProcessRecognition
from seance.paths import Home, is_under

_NATIVE_HOOK = re.compile(r"^[^#\n]*\bctl\s+pool-hook", re.MULTILINE)


class _Logs(LogLayout):
    patterns = ("trajectories/trajectory-*.ndjson",)
    delegating_tools = ("subagent",)
    prompts_steer = True

    def roots(self, home: Home) -> list[str]:
        return [os.path.join(home.folder(".local/state", "XDG_STATE_HOME"), "poolside")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.pool.parser import PoolParser

        return PoolParser(log)

    def logs_in(self, path: str) -> list[Log]:
        return [Log(self.id, path, os.path.basename(path).removesuffix(".ndjson").rpartition("_")[2])]


class _Processes(ProcessRecognition):
    programs = ("pool",)
    helper_arguments = ("completion", "config", "history", "login", "logout", "mcp", "secrets", "update")
    folder_flags = ("-C", "--directory")
    resume_flags = ("--resume", "-r", "--continue")


class _Integrations(Integrations):
    def skills_folder(self, home: Home) -> str:
        return os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "poolside/skills")

    def announces_itself(self, home: Home) -> bool:
        for folder in {home.folder(".config"), home.folder(".config", "XDG_CONFIG_HOME")}:
            try:
                with open(os.path.join(folder, "poolside/settings.yaml"), errors="replace") as settings:
                    if _NATIVE_HOOK.search(settings.read()):
                        return True
            except OSError:
                continue
        return False


class Pool(_Logs, _Processes, _Integrations, Client):
    name = "Pool"

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """Only XDG_STATE_HOME could lead it to another folder, and that would move other programs' files too."""
        is_found = is_under(os.path.realpath(log.path), os.path.realpath(self.roots(home)[0]))
        return Invocation(("pool", "--resume", log.session_id)) if is_found else None
