"""OpenCode 1 and 2: one database for every session, or in versions before 1.2 a folder of small files."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from glob import escape, iglob
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser
from seance.agents.fields import mapping, parse_json, text
from seance.agents.screens import last_rows
from seance.agents.sources.document import Document
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks
    from seance.agents.opencode.database import Database
    from seance.agents.opencode.transcript import Transcript

_FORM_FOOTER = (
    r"(?i)allow once +(?:allow always|always allow) +reject"
    r"|\benter (?:confirm|submit|toggle|choose)\b.* esc (?:cancel|dismiss)"
)
_RETRYING = r"\[retrying (?:in \S+(?: \S+)? )?attempt #(\d+)\]"
_RETRYING_ABOVE = r"(?m)^ *⚠ Retrying.{0,20} · attempt (\d+)"  # Version 2 shows it below the last message.
_WAITING_TAB = r"(?:^|  ) ?[!?] \S.* \+"  # The row of tabs ends with a button for a new one.
_UNNAMED = r"(?:New|Child) session - \d{4}-\S+"


class OpenCode(Client):
    name = "OpenCode"
    patterns = ("*.db", "*.db-wal", "storage/session/*/*.json")
    analysis_version = 3
    delegating_tools = ("task", "subagent")
    ids_span_sessions = True
    logs_approvals = False

    programs = ("opencode", ".opencode", "opencode2")
    helper_arguments = (
        *("agent", "auth", "completion", "db", "debug", "export", "generate", "github", "import", "mcp", "models"),
        *("plugin", "providers", "serve", "session", "stats", "uninstall", "upgrade", "web", "x"),
        *("api", "pair", "reload", "service", "update"),
    )
    daemon_arguments = ("--service",)
    folder_flags = ("--dir",)
    resume_flags = ("--continue", "-c", "--session", "-s")
    own_session_variables = ("OPENCODE_SESSION_ID",)
    own_presence_variables = ("OPENCODE",)

    look_interval = 2.0

    def __init__(self, client_id: str) -> None:
        super().__init__(client_id)
        self._databases: dict[str, Database] = {}

    def roots(self, home: Home) -> list[str]:
        chosen = _chosen_database(home)
        return [_data_folder(home), home.folder(".local/share/opencode"), *filter(None, [os.path.dirname(chosen)])]

    def patterns_below(self, root: str, home: Home) -> tuple[str, ...]:
        """The folder that OPENCODE_DB points into may hold other programs' databases."""
        folder, name = os.path.split(_chosen_database(home))
        if root != folder:
            return self.patterns
        return (escape(name), f"{escape(name)}-wal", *(self.patterns if root == _data_folder(home) else ()))

    def parser(self, log: Log) -> Parser:
        from seance.agents.opencode.parser import OpenCodeParser

        return OpenCodeParser(log)

    def source(self, log: Log) -> "Transcript":
        from seance.agents.opencode.database import DatabaseTranscript
        from seance.agents.opencode.storage import StoredTranscript

        return StoredTranscript(log.path) if log.has_own_file else DatabaseTranscript(log, self._database(log.path))

    def logs_in(self, path: str) -> list[Log]:
        if _is_database(path):
            return [] if path.endswith("-wal") else self._database(path).sessions()
        session_id = os.path.basename(path).removesuffix(".json")
        with suppress(OSError):  # An upgrade copies the files into the database, and leaves them behind.
            if self._database(f"{path.rpartition('/storage/')[0]}/opencode.db").has(session_id):
                return []
        return [Log(self.id, path, session_id, subagent=bool(_stored_parent(path)))]

    def logs_changed_in(self, path: str) -> list[Log]:
        return self._database(path).changed() if _is_database(path) else self.logs_in(path)

    def own_log_at(self, path: str) -> Log | None:
        return None if _is_database(path) else super().own_log_at(path)

    def logs_sharing(self, path: str, since: float, named: Collection[str] = ()) -> list[Log]:
        return self._database(path).active(since, named) if _is_database(path) else []

    def is_served(self, log: Log) -> bool:
        return not log.has_own_file and log.session_id in self._database(log.path).of_version_2

    def read_delays(self, path: str) -> tuple[float, ...]:
        """A commit shows just after the write that we hear of. In `storage`, only a session's own file is watched."""
        return (0.05, 0.5, 3.0) if _is_database(path) else (0.05, 0.5, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0)

    def nearby_logs(self, log: Log) -> list[Log]:
        with suppress(OSError):
            if not log.has_own_file:
                return self._database(log.path).children_of(log.session_id)
        siblings = iglob(f"{escape(os.path.dirname(log.path))}/ses_*.json")
        return [child for path in siblings if _stored_parent(path) == log.session_id for child in self.logs_in(path)]

    def subagent_log(self, log: Log, helper: str) -> Log | None:
        return next((child for child in self.nearby_logs(log) if child.session_id == helper), None)

    def title_of(self, log: Log) -> str:
        with suppress(OSError):
            title = text(self.source(log).session().get("title"))
            return "" if re.fullmatch(_UNNAMED, title) else title
        return ""

    def _database(self, path: str) -> "Database":
        from seance.agents.opencode.database import Database

        path = path.removesuffix("-wal")
        return self._databases.setdefault(path, Database(self.id, path))

    def folder_in(self, arguments: Sequence[str]) -> str:
        """It changes to the folder, so a relative one is already part of the process's own."""
        folder = super().folder_in(arguments)
        return folder if os.path.isabs(folder) else ""

    def hooks(self) -> "Hooks":
        from seance.agents.opencode.hooks import OpenCodeHooks

        return OpenCodeHooks()

    def has_seances_plugin(self, home: Home) -> bool:
        """The fork installs the plug-in, which does nothing in a pane of upstream. Only the fork has the wrapper."""
        wrappers = home.variables.get("SEANCE_BIN_DIR")
        plugin = home.folder(".config/opencode/plugins/seance-opencode.ts")
        return bool(wrappers) and os.path.exists(f"{wrappers}/opencode") and os.path.exists(plugin)

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.opencode.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        """It logs no request for permission, and version 1 no retry."""
        bottom = "\n".join(last_rows(screen, 5, "┃"))
        retry = re.search(_RETRYING, bottom) or re.search(_RETRYING_ABOVE, screen.text)
        waits, note = bool(re.search(_FORM_FOOTER, bottom)), f"retrying: attempt {retry[1]}" if retry else ""
        if not waits and re.search(_WAITING_TAB, screen.text.partition("\n")[0]):
            return Seen(waits=True, question="Another tab waits for you", note=note)
        return Seen(waits=waits, note=note)

    def resume_command(self, log: Log, home: Home) -> Invocation:
        usual = _chosen_database(home) or os.path.join(_data_folder(home), "opencode.db")
        is_found = log.has_own_file or os.path.realpath(log.path) == os.path.realpath(usual)
        return Invocation(("opencode", "-s", log.session_id), {} if is_found else {"OPENCODE_DB": log.path})


def _data_folder(home: Home) -> str:
    return os.path.join(home.folder(".local/share", "XDG_DATA_HOME"), "opencode")


def _chosen_database(home: Home) -> str:
    """OPENCODE_DB is a whole path, or a name in the data folder. It is empty here if it names no file."""
    whole = home.folder("", "OPENCODE_DB")  # Asking through `folder` has the service's unit pass the variable on.
    named = home.variables.get("OPENCODE_DB", "")
    if named in ("", ":memory:"):
        return ""
    return whole if os.path.isabs(named) else os.path.normpath(os.path.join(_data_folder(home), named))


def _is_database(path: str) -> bool:
    return not path.endswith(".json")


def _stored_parent(path: str) -> str:
    return text(mapping(parse_json(Document(path).read())).get("parentID"))
