"""Antigravity: the plain transcripts that it keeps beside its encrypted conversations."""

import os
from glob import escape, glob

from seance.agents.base import Client, Log, Parser
from seance.paths import Home

SHORT_TRANSCRIPT, _FULL_TRANSCRIPT = "transcript.jsonl", "transcript_full.jsonl"


class Antigravity(Client):
    name = "Antigravity"
    patterns = tuple(f"brain/*/.system_generated/logs/{name}" for name in (SHORT_TRANSCRIPT, _FULL_TRANSCRIPT))
    programs = ("agy",)
    logs_approvals = False

    def roots(self, home: Home) -> list[str]:
        usual = home.folder(".gemini/antigravity")
        return [usual, f"{usual}-cli", *sorted(glob(f"{escape(usual)}*"))]

    def skills_folder(self, home: Home) -> str:
        return home.folder(".gemini/config/skills")

    def parser(self, log: Log) -> Parser:
        from seance.agents.antigravity.parser import AntigravityParser

        return AntigravityParser(log)

    def logs_in(self, path: str) -> list[Log]:
        if path.endswith(SHORT_TRANSCRIPT) and os.path.exists(path.removesuffix(SHORT_TRANSCRIPT) + _FULL_TRANSCRIPT):
            return []
        return [Log(self.id, path, os.path.basename(path.rpartition("/.system_generated/")[0]))]
