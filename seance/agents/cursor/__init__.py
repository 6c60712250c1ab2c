"""Cursor: agent transcripts, and the IDE's databases. One chat can be in both."""

import os
from collections.abc import Iterable, Sequence
from glob import escape, glob
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, Role
from seance.agents.cursor.projects import folder_name
from seance.agents.sources import Source
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.cursor.database import Database

_TRANSCRIPTS = "projects/*/agent-transcripts/**/*.jsonl"
_GENERIC_STEMS = ("transcript", "conversation", "messages")


class Cursor(Client):
    name = "Cursor"
    patterns = (
        _TRANSCRIPTS,
        *(
            f"User/{store}/state.vscdb{suffix}"
            for store in ("globalStorage", "workspaceStorage/*")
            for suffix in ("", "-wal")
        ),
    )
    analysis_version = 2
    logs_approvals = False
    logs_calls_late = True

    programs = ("cursor-agent",)
    helper_arguments = ("login", "logout", "ls", "mcp", "models", "status", "update", "worker-server", "whoami")
    resume_flags = ("--resume", "--continue", "resume")
    own_session_variables = ("CURSOR_SESSION_ID",)
    own_presence_variables = ("CURSOR_TRACE_ID", "CURSOR_AGENT")

    def __init__(self, client_id: str) -> None:
        super().__init__(client_id)
        self._databases: dict[str, Database] = {}

    def roots(self, home: Home) -> list[str]:
        return [home.folder(".cursor"), os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "Cursor")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.cursor.parsers import BubbleParser, TranscriptParser

        return TranscriptParser(log) if log.has_own_file else BubbleParser(log)

    def folder_names(self, cwd: str) -> list[str]:
        return [folder_name(cwd)]

    def source(self, log: Log) -> Source:
        if not log.has_own_file:
            from seance.agents.cursor.database import Chat

            return Chat(self._database(log.path), log.session_id, log.chat_stamp)
        return super().source(log)

    def rewrites_open_turn(self, log: Log) -> bool:
        return log.has_own_file

    def own_log_at(self, path: str) -> Log | None:
        return None if _is_database(path) else super().own_log_at(path)

    def read_delays(self, path: str) -> tuple[float, ...]:
        """A database's commit shows only some time after the write that we hear of, with no event of its own."""
        return (0.05, 0.5, 3.0) if _is_database(path) else super().read_delays(path)

    def best_copies(self, logs: Iterable[Log]) -> list[Log]:
        """A chat's transcript is preferred to its rows in the database."""
        copies = list(logs)
        in_files = {log.session_id for log in copies if log.has_own_file and not log.subagent}
        return [log for log in copies if log.has_own_file or log.session_id not in in_files]

    def logs_in(self, path: str) -> list[Log]:
        if _is_database(path):
            return [] if path.endswith("-wal") else self._chats(path, only_changed=False)
        folder, stem = os.path.split(path.removesuffix(".jsonl"))
        session_id = os.path.basename(folder) if stem in _GENERIC_STEMS else stem
        return [Log(self.id, path, session_id, subagent=folder.endswith("/subagents"))]

    def unread_logs(self, root: str) -> list[str]:
        """The CLI's `store.db` and the early text transcripts are not read, so a chat that has only those is missed."""

        def found(pattern: str) -> list[str]:
            return glob(os.path.join(escape(root), pattern), recursive=True)

        texts = found("projects/*/agent-transcripts/*.txt")
        chats = {os.path.basename(path).removesuffix(".txt"): path for path in texts}
        chats |= {os.path.basename(os.path.dirname(path)): path for path in found("chats/*/*/store.db")}
        read = {log.session_id for path in found(_TRANSCRIPTS) for log in self.logs_in(path)} if chats else set()
        return [path for chat, path in chats.items() if chat not in read]

    def logs_changed_in(self, path: str) -> list[Log]:
        if not _is_database(path):
            return self.logs_in(path)
        return self._chats(path.removesuffix("-wal"), only_changed=True)

    def _chats(self, path: str, only_changed: bool) -> list[Log]:
        stamps = self._database(path).chat_stamps(only_changed)
        return [Log(self.id, path, chat, chat_stamp=stamp) for chat, stamp in stamps.items()]

    def _database(self, path: str) -> "Database":
        from seance.agents.cursor.database import Database

        return self._databases.setdefault(path, Database(path))

    def runs(self, arguments: Sequence[str]) -> bool:
        """Its installer also calls it `agent`, a name too common to go by."""
        return super().runs(arguments) or any(
            "/cursor-agent/versions/" in word and word.endswith("index.js") for word in arguments[:4]
        )

    def role_of(self, arguments: Sequence[str]) -> Role:
        script = next((index for index, word in enumerate(arguments) if word.endswith("index.js")), 0)
        return super().role_of(arguments[script:])

    def resume_command(self, log: Log, home: Home) -> Invocation | None:
        """A chat in the database is the editor's, which no command opens."""
        return Invocation(("cursor-agent", "--resume", log.session_id)) if log.has_own_file else None


def _is_database(path: str) -> bool:
    return not path.endswith(".jsonl")
