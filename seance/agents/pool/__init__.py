"""Pool: one trajectory for each session, all in one folder, with no pid in them."""

import os
import re

from seance.agents.base import Client, Invocation, Log, Parser
from seance.agents.sources.document import Document
from seance.paths import Home, is_under

_NATIVE_HOOK = re.compile(rb"^[^#\n]*\bctl\s+pool-hook", re.MULTILINE)


class Pool(Client):
    name = "Pool"
    patterns = ("trajectories/trajectory-*.ndjson",)
    delegating_tools = ("subagent",)
    prompts_steer = True

    programs = ("pool",)
    helper_arguments = ("completion", "config", "history", "login", "logout", "mcp", "secrets", "update")
    folder_flags = ("-C", "--directory")
    resume_flags = ("--resume", "-r", "--continue")

    def roots(self, home: Home) -> list[str]:
        return [os.path.join(home.folder(".local/state", "XDG_STATE_HOME"), "poolside")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.pool.parser import PoolParser

        return PoolParser(log)

    def logs_in(self, path: str) -> list[Log]:
        return [Log(self.id, path, os.path.basename(path).removesuffix(".ndjson").rpartition("_")[2])]

    def skills_folder(self, home: Home) -> str:
        return os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "poolside/skills")

    def announces_itself(self, home: Home) -> bool:
        folders = {home.folder(".config"), home.folder(".config", "XDG_CONFIG_HOME")}
        return any(_NATIVE_HOOK.search(Document(f"{folder}/poolside/settings.yaml").read()) for folder in folders)

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """Only XDG_STATE_HOME could lead it to another folder, and that would move other programs' files too."""
        is_found = is_under(os.path.realpath(log.path), os.path.realpath(self.roots(home)[0]))
        return Invocation(("pool", "--resume", log.session_id)) if is_found else None
