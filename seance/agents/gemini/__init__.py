"""Gemini CLI: a chat for each session and sub-agent, as JSON lines or, in older versions, one JSON document."""

import os
import re
from collections.abc import Iterable
from glob import escape, iglob
from typing import TYPE_CHECKING

from seance.agents.base import SHARED_SKILLS, Client, Invocation, Log, Parser, pointing_at
from seance.agents.sources import Source
from seance.agents.sources.document import Document
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks


class Gemini(Client):
    name = "Gemini CLI"
    patterns = ("tmp/*/chats/**/*.jsonl", "tmp/*/chats/**/*.json")
    analysis_version = 2
    delegating_tools = ("invoke_agent", "delegate_to_agent")
    logs_approvals = False
    logs_calls_late = True

    programs = ("gemini",)
    helper_arguments = (
        *("extension", "extensions", "gemma", "hook", "hooks", "mcp", "skill", "skills"),
        *("-h", "-l", "-v", "--delete-session", "--list-extensions", "--list-sessions"),
    )
    resume_flags = ("--resume", "-r")
    own_presence_variables = ("GEMINI_CLI",)

    look_interval = 1.0
    opening_dialogs = ("Do you trust the files in this folder?", "Do you trust this folder?")

    def roots(self, home: Home) -> list[str]:
        return [own_folder(home), home.folder(".gemini")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.gemini.parser import GeminiParser

        return GeminiParser(log)

    def source(self, log: Log) -> Source:
        from seance.agents.gemini.chats import ChatDocument

        return ChatDocument(log.path) if log.path.endswith(".json") else super().source(log)

    def logs_in(self, path: str) -> list[Log]:
        if path.endswith(".json") and os.path.exists(f"{path}l"):  # A resume has copied it there.
            return []
        _, chats, below = path.rpartition("/chats/")
        if chats and "/" in below:
            return [Log(self.id, path, below.partition("/")[0], subagent=True)]
        return [Log(self.id, path, session_id_in(path), subagent=_is_an_older_subagents(path))]

    def best_copies(self, logs: Iterable[Log]) -> list[Log]:
        """The version that gave projects short names copied each hashed folder, and left the old one behind."""
        return list({(log.session_id, _stem(log.path)): log for log in sorted(logs, key=Log.modified)}.values())

    def is_renamed(self, old_path: str, log: Log) -> bool:
        return log.path == f"{old_path}l"

    def folder_of(self, log: Log) -> str:
        return log.path.rpartition("/chats/")[0].rpartition("/tmp/")[0]

    def folder_names(self, cwd: str) -> list[str]:
        from seance.agents.gemini.projects import project_hash, short_name

        return [short_name(cwd), project_hash(cwd)]

    def nearby_logs(self, log: Log) -> list[Log]:
        folder = os.path.join(os.path.dirname(log.path), os.path.basename(log.session_id))
        beside = f"{escape(os.path.dirname(log.path))}/session-*-{escape(os.path.basename(log.session_id[:8]))}.json"
        paths = (*iglob(f"{escape(folder)}/**/*.json*", recursive=True), *iglob(beside))
        return [child for path in paths for child in self.logs_in(path) if child.subagent]

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.gemini.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        from seance.agents.gemini.screen import read_pane

        return read_pane(screen, waiting_mark="\N{RAISED HAND}", busy_marks=("\u2726", "\N{TIMER CLOCK}"))

    def skills_folder(self, home: Home) -> str:
        """It reads this folder besides its own, and warns of a skill that it finds in both."""
        return os.path.join(os.path.dirname(own_folder(home)), SHARED_SKILLS)

    def hooks(self) -> "Hooks":
        from seance.agents.gemini.hooks import GeminiHooks

        return GeminiHooks()

    def resume_command(self, log: Log, home: Home) -> Invocation:
        variables = pointing_at(os.path.dirname(self.folder_of(log)), home, "", "GEMINI_CLI_HOME")
        return Invocation(("gemini", "--resume", log.session_id), variables)


def own_folder(home: Home) -> str:
    """GEMINI_CLI_HOME stands for the home folder, not for the client's own."""
    return os.path.join(home.folder("", "GEMINI_CLI_HOME"), ".gemini")


def session_id_in(path: str) -> str:
    """A chat's name ends in only the first eight characters of the id, and its content begins with all of it."""
    found = re.match(rb'\s*\{\s*"sessionId":\s*"([\w-]+)"', Document(path).read(200))
    return found[1].decode() if found else _stem(path).rpartition("-")[2]


def _is_an_older_subagents(path: str) -> bool:
    """Such a chat lies beside its parent's and has the same id. What marks it comes after the messages."""
    return path.endswith(".json") and b'\n  "kind": "subagent"' in Document(path).read_end(4096)


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]
