"""Antigravity: the plain transcripts that it keeps beside its encrypted conversations."""

import os
import re
from glob import escape, glob
from itertools import takewhile

from seance.agents.base import Client, Invocation, Log, Parser
from seance.agents.screens import last_rows
from seance.events import Screen, Seen
from seance.paths import Home

SHORT_TRANSCRIPT, _FULL_TRANSCRIPT = "transcript.jsonl", "transcript_full.jsonl"
_REQUEST = re.compile(r"(?i)requesting permission for:|do you want to proceed\?|> \d\. ")
_CHOICE = re.compile(r"\W*\d\. (?:Yes|No)\b|> \d\. |.*\btab [Aa]mend\b")


class Antigravity(Client):
    name = "Antigravity"
    patterns = tuple(f"brain/*/.system_generated/logs/{name}" for name in (SHORT_TRANSCRIPT, _FULL_TRANSCRIPT))
    delegating_tools = ("invoke_subagent",)
    logs_approvals = False
    logs_calls_late = True

    programs = ("agy",)

    look_interval = 1.0
    opening_dialogs = ("Do you trust the contents of this project?",)

    def roots(self, home: Home) -> list[str]:
        usual = home.folder(".gemini/antigravity")
        return [usual, f"{usual}-cli", *sorted(glob(f"{escape(usual)}*"))]

    def parser(self, log: Log) -> Parser:
        from seance.agents.antigravity.parser import AntigravityParser

        return AntigravityParser(log)

    def logs_in(self, path: str) -> list[Log]:
        """The full transcript is preferred, because the short one cuts long arguments."""
        if path.endswith(SHORT_TRANSCRIPT) and os.path.exists(path.removesuffix(SHORT_TRANSCRIPT) + _FULL_TRANSCRIPT):
            return []
        return [Log(self.id, path, os.path.basename(path.rpartition("/.system_generated/")[0]))]

    def subagent_log(self, log: Log, helper: str) -> Log | None:
        return Log(self.id, log.path.replace(f"/brain/{log.session_id}/", f"/brain/{helper}/"), helper)

    def skills_folder(self, home: Home) -> str:
        return home.folder(".gemini/config/skills")

    def read_screen(self, screen: Screen) -> Seen:
        """A real request takes the place of the prompt, so one above the prompt is only quoted."""
        rows = last_rows(screen, 30, "\u2500\u2502")
        below_prompt = list(takewhile(lambda row: _CHOICE.match(row) or not row.startswith(">"), reversed(rows)))
        return Seen(waits=any(map(_REQUEST.match, below_prompt)) and any(map(_CHOICE.match, below_prompt[:5])))

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """Its command line does not know the editor's conversations."""
        return Invocation(("agy", "--conversation", log.session_id)) if "/antigravity-cli/" in log.path else None
