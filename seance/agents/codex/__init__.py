"""Codex CLI: a rollout for each thread, in the old bare format or the wrapped one."""

import os
import re
from collections.abc import Sequence

from seance.agents.base import Client, Log, Parser
from seance.agents.sources import Source
from seance.agents.sources.json_lines import CompressedJsonLines, JsonLines
from seance.paths import Home

_LAST_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


class Codex(Client):
    name = "Codex CLI"
    patterns = tuple(
        f"{folder}/**/*.jsonl{suffix}" for folder in ("sessions", "archived_sessions") for suffix in ("", ".zst")
    )
    programs = ("codex",)
    ids_span_sessions = True
    logs_approvals = False
    own_session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "OPENAI_CODEX_SESSION_ID")
    own_presence_variables = ("CODEX_SANDBOX",)

    def roots(self, home: Home) -> list[str]:
        return [home.folder(".codex", "CODEX_HOME"), home.folder(".codex")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.codex.parser import CodexParser  # slow to load, and listing logs needs none

        return CodexParser(log)

    def source(self, log: Log) -> Source:
        return CompressedJsonLines(log.path) if log.path.endswith(".zst") else JsonLines(log.path)

    def is_renamed(self, old_path: str, log: Log) -> bool:
        """Archiving moves a rollout to another folder, and compressing adds to its name."""
        old, new = (os.path.basename(path).removesuffix(".zst") for path in (old_path, log.path))
        return old == new and not os.path.exists(old_path)

    def logs_in(self, path: str) -> list[Log]:
        plain = path.removesuffix(".zst")
        if plain != path and os.path.exists(plain):  # a resume has unpacked it
            return []
        stem = os.path.basename(plain).removesuffix(".jsonl")
        return [Log(self.id, path, match[0] if (match := _LAST_UUID.search(stem)) else stem)]

    def is_daemon(self, arguments: Sequence[str]) -> bool:
        return any(argument in ("app-server", "mcp-server") for argument in arguments)

    def skills_folder(self, home: Home) -> str:
        return home.folder(".agents/skills")
