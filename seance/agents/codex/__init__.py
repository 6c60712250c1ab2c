"""Codex CLI: a rollout for each thread, in the old bare format or the wrapped one."""

import os
import re
from contextlib import suppress
from glob import escape, iglob
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, pointing_at
from seance.agents.codex.home import real_home
from seance.agents.fields import UUID_PATTERN, mapping, text
from seance.agents.screens import last_rows
from seance.agents.sources import Source
from seance.agents.sources.json_lines import CompressedJsonLines, JsonLines
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks

# After a rewind, the thread carries on in a new rollout, whose own id is added to the name.
_THREAD_IN_NAME = re.compile(f"({UUID_PATTERN})(?:_{UUID_PATTERN})?$")
_INDEX_WINDOW = 512 * 1024
_TITLE_WHILE_WAITING = re.compile(r"(?:\[ . \] )?Action Required\b")
_FORM_FOOTER = re.compile(r"(?i)press enter to confirm or esc to cancel.*")
_FORM_CHOICE = re.compile("[\u203a>] \\d\\. ")
_RETRYING = re.compile(r"\W+Reconnecting\.\.\. (\d+/\d+)")


class Codex(Client):
    name = "Codex CLI"
    patterns = tuple(
        f"{folder}/**/*.jsonl{suffix}" for folder in ("sessions", "archived_sessions") for suffix in ("", ".zst")
    )
    analysis_version = 4
    ids_span_sessions = True
    copies_keep_times = False
    logs_approvals = False

    programs = ("codex",)
    helper_arguments = (
        *("agents", "apply", "archive", "completion", "debug", "delete", "doctor", "exec-server", "features", "help"),
        *("login", "logout", "mcp", "migrate-nfs-db", "migrate-rollouts", "plugin", "queue", "remote-control"),
        *("sandbox", "unarchive", "update", "--codex-run-as-apply-patch"),
    )
    daemon_arguments = ("app-server", "mcp-server")
    folder_flags = ("-C", "--cd")
    resume_flags = ("resume",)
    own_session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "OPENAI_CODEX_SESSION_ID")
    own_presence_variables = ("CODEX_SANDBOX",)

    look_interval = 1.0
    opening_dialogs = (
        *("Hooks need review", "Trust this folder?", "Do you trust the contents of this directory?"),
        *("Try new model", "Update available", "Sign in with ChatGPT"),
    )
    is_known_to_seance = True
    gets_skill_by_default = True

    def roots(self, home: Home) -> list[str]:
        return [real_home(home), home.folder(".codex")]

    def folder_of(self, log: Log) -> str:
        return max((log.path.rpartition(f"/{name}/")[0] for name in ("sessions", "archived_sessions")), key=len)

    def parser(self, log: Log) -> Parser:
        from seance.agents.codex.parser import CodexParser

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
        return [Log(self.id, path, match[1] if (match := _THREAD_IN_NAME.search(stem)) else stem)]

    def nearby_logs(self, log: Log) -> list[Log]:
        """A sub-agent's rollout is filed by its date like any other, so it sorts after its parent's."""
        sessions = f"{_root_of(log)}/sessions"
        later = [path for path in iglob(f"{escape(sessions)}/*/*/*/*.jsonl") if path > log.path]
        return [nearby for path in later for nearby in self.logs_in(path)]

    def title_of(self, log: Log) -> str:
        index = JsonLines(f"{_root_of(log)}/session_index.jsonl")
        with suppress(OSError):
            index.seek_near_end(_INDEX_WINDOW)
            records = index.records(skip=lambda line: log.session_id.encode() not in line)
            own = (record for _, record in records if mapping(record).get("id") == log.session_id)
            names = [text(mapping(record).get("thread_name")) for record in own]
            return next(filter(None, reversed(names)), "")
        return ""

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.codex.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        """Its log is the same while an approval waits as while the command runs."""
        rows = last_rows(screen, 16)
        is_form_open = bool(rows) and _FORM_FOOTER.fullmatch(rows[-1]) and any(map(_FORM_CHOICE.match, rows))
        retry = next(filter(None, map(_RETRYING.match, rows[-10:])), None)
        waits = bool(is_form_open or _TITLE_WHILE_WAITING.match(screen.title))
        return Seen(waits=waits, note=f"retrying: attempt {retry[1]}" if retry else "")

    def hooks(self) -> "Hooks":
        from seance.agents.codex.hooks import CodexHooks

        return CodexHooks()

    def resume_command(self, log: Log, home: Home) -> Invocation:
        variables = pointing_at(self.folder_of(log), home, ".codex", "CODEX_HOME")
        return Invocation(("codex", "resume", log.session_id), variables)


def _root_of(log: Log) -> str:
    return log.path.rpartition("/sessions/")[0]
