"""Qwen Code: a transcript for each session and sub-agent, and a status file for each process."""

import os
import re
from glob import escape
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, SelfReport, pointing_at
from seance.agents.fields import slug
from seance.agents.sources import Source
from seance.agents.status_files import logs_named_by, read_status_file
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks

_BELOW_A_PARENT = re.compile(r"/projects/[^/]+/subagents/([^/]+)/")


class Qwen(Client):
    """Its first versions kept Gemini CLI's `.json` chats."""

    name = "Qwen Code"
    patterns = (
        *("projects/*/chats/**/*.jsonl", "projects/*/subagents/*/**/*.jsonl"),
        *("tmp/*/chats/*.jsonl", "tmp/*/chats/session-*.json"),
    )
    report_pattern = "sessions/*.json"
    analysis_version = 3
    delegating_tools = ("agent", "task")
    logs_approvals = False

    programs = ("qwen",)
    helper_arguments = (
        *("auth", "board", "channel", "extensions", "hook", "hooks", "mcp", "review", "serve", "sessions", "update"),
        *("-h", "-l", "-v", "--list-extensions"),
    )
    resume_flags = ("--resume", "-r", "--continue", "-c")
    own_session_variables = ("QWEN_CODE_SESSION_ID",)
    own_presence_variables = ("QWEN_CODE",)

    look_interval = 1.0
    opening_dialogs = ("Do you trust this folder?",)

    def roots(self, home: Home) -> list[str]:
        return [own_folder(home), home.folder(".qwen", "QWEN_RUNTIME_DIR"), home.folder(".qwen")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.gemini.parser import GeminiParser
        from seance.agents.qwen.parser import QwenParser

        return GeminiParser(log) if log.path.endswith(".json") else QwenParser(log)

    def source(self, log: Log) -> Source:
        from seance.agents.gemini.chats import ChatDocument

        return ChatDocument(log.path) if log.path.endswith(".json") else super().source(log)

    def logs_in(self, path: str) -> list[Log]:
        if parent := _BELOW_A_PARENT.search(path):
            return [Log(self.id, path, parent[1], subagent=True)]
        is_log = os.path.basename(path).count(".") == 1  # Other files are named after a session too.
        return super().logs_in(path) if is_log else []

    def folder_of(self, log: Log) -> str:
        return log.path.rpartition("/projects/")[0]

    def folder_names(self, cwd: str) -> list[str]:
        from seance.agents.gemini.projects import project_hash

        return [slug(cwd), project_hash(cwd)]

    def likely_paths(self, cwd: str, session_id: str) -> list[str]:
        return [f"projects/{slug(cwd)}/chats/{os.path.basename(session_id)}.jsonl"]

    def read_report(self, path: str) -> SelfReport | None:
        return read_status_file(path)[0]

    def logs_of(self, report: SelfReport) -> list[Log]:
        return logs_named_by(report, self, "projects/*/chats")

    def nearby_logs(self, log: Log) -> list[Log]:
        return self.logs_matching(f"{escape(subagents_folder(log))}/**/*.jsonl")

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.qwen.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        from seance.agents.gemini.screen import read_pane

        return read_pane(screen, waiting_mark="\N{EIGHT SPOKED ASTERISK}", busy_marks=("\u25d0",))

    def hooks(self) -> "Hooks":
        from seance.agents.qwen.hooks import QwenHooks

        return QwenHooks()

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """It does not read the logs that its early versions kept under `tmp`."""
        if not (folder := self.folder_of(log)):
            return None
        variable = "QWEN_RUNTIME_DIR" if home.variables.get("QWEN_RUNTIME_DIR") else "QWEN_HOME"
        return Invocation(("qwen", "--resume", log.session_id), pointing_at(folder, home, ".qwen", variable))


def own_folder(home: Home) -> str:
    return home.folder(".qwen", "QWEN_HOME")


def subagents_folder(log: Log) -> str:
    return f"{log.path.rpartition('/chats/')[0]}/subagents/{os.path.basename(log.session_id)}"
