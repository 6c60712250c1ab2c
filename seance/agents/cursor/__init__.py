"""Cursor: agent transcripts, and the IDE's databases. One chat can be in both."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from seance.agents.base import Client, Log, Parser
from seance.agents.cursor.parsers import BubbleParser, TranscriptParser
from seance.agents.cursor.projects import folder_name
from seance.agents.fields import Record
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.cursor.database import Database

_GENERIC_STEMS = ("transcript", "conversation", "messages")


class Cursor(Client):
    name = "Cursor"
    patterns = (
        "projects/*/agent-transcripts/**/*.jsonl",
        *(
            f"User/{store}/state.vscdb{suffix}"
            for store in ("globalStorage", "workspaceStorage/*")
            for suffix in ("", "-wal")
        ),
    )
    programs = ("cursor-agent",)
    logs_approvals = False
    own_session_variables = ("CURSOR_SESSION_ID",)
    own_presence_variables = ("CURSOR_TRACE_ID", "CURSOR_AGENT")

    def __init__(self, client_id: str) -> None:
        super().__init__(client_id)
        self._databases: dict[str, Database] = {}

    def roots(self, home: Home) -> list[str]:
        return [home.folder(".cursor"), os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "Cursor")]

    def parser(self, log: Log) -> Parser:
        return BubbleParser(log) if log.chat_stamp else TranscriptParser(log)

    def folder_names(self, cwd: str) -> list[str]:
        return [folder_name(cwd)]

    def is_database(self, path: str) -> bool:
        return not path.endswith(".jsonl")

    def logs_in(self, path: str) -> list[Log]:
        if self.is_database(path):
            return [] if path.endswith("-wal") else self._chats(path, only_changed=False)
        folder, stem = os.path.split(path.removesuffix(".jsonl"))
        session_id = os.path.basename(folder) if stem in _GENERIC_STEMS else stem
        return [Log(self.id, path, session_id, subagent=folder.endswith("/subagents"))]

    def logs_changed_in(self, path: str) -> list[Log]:
        if not self.is_database(path):
            return self.logs_in(path)
        return self._chats(path.removesuffix("-wal"), only_changed=True)

    def chat_records(self, log: Log) -> Iterator[Record]:
        return self._database(log.path).records(log.session_id)

    def _chats(self, path: str, only_changed: bool) -> list[Log]:
        stamps = self._database(path).chat_stamps(only_changed)
        return [Log(self.id, path, chat, chat_stamp=stamp) for chat, stamp in stamps.items()]

    def _database(self, path: str) -> "Database":
        from seance.agents.cursor.database import Database  # only the IDE's users pay for SQLite

        return self._databases.setdefault(path, Database(path))
