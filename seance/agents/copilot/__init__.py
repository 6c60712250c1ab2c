"""GitHub Copilot CLI: a folder for each session, with its events, a description and a lock that names the process."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, SelfReport, pointing_at
from seance.agents.screens import last_rows
from seance.agents.sources.document import Document
from seance.events import Reported, Screen, Seen
from seance.paths import Home, modified_time

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks

_EVENTS = "events.jsonl"
# The command-line tool of Amazon's container service has the same name. These are its subcommands.
_AWS_COPILOT_COMMANDS = ("app", "deploy", "docs", "env", "job", "pipeline", "run", "secret", "storage", "svc", "task")


class Copilot(Client):
    name = "Copilot CLI"
    patterns = (f"session-state/*/{_EVENTS}", "session-state/*.jsonl")
    report_pattern = "session-state/*/inuse.*.lock"
    analysis_version = 2

    programs = ("copilot",)
    helper_arguments = (
        *("completion", "help", "init", "login", "logout", "mcp", "plugin", "plugins", "skill", "update", "version"),
        *("-h", "-v", *_AWS_COPILOT_COMMANDS),
    )
    folder_flags = ("-C",)
    resume_flags = ("--resume", "-r", "--continue")
    own_session_variables = ("COPILOT_AGENT_SESSION_ID",)
    own_presence_variables = ("COPILOT_CLI",)

    look_interval = 2.0
    opening_dialogs = ("Do you trust the files in this folder?",)

    def roots(self, home: Home) -> list[str]:
        under_state = os.path.join(home.folder("", "XDG_STATE_HOME"), ".copilot")  # Versions before 1.0 used it.
        return [own_folder(home), home.folder(".copilot"), under_state]

    def parser(self, log: Log) -> Parser:
        from seance.agents.copilot.parser import CopilotParser

        return CopilotParser(log)

    def logs_in(self, path: str) -> list[Log]:
        folder, name = os.path.split(path)
        if name == _EVENTS:
            return [Log(self.id, path, os.path.basename(folder))]
        was_moved = os.path.exists(os.path.join(path.removesuffix(".jsonl"), _EVENTS))
        return [] if was_moved else super().logs_in(path)

    def is_renamed(self, old_path: str, log: Log) -> bool:
        """A resume moves the log of an older version into a folder."""
        return old_path == f"{os.path.dirname(log.path)}.jsonl"

    def folder_of(self, log: Log) -> str:
        return log.path.rpartition("/session-state/")[0]

    def read_report(self, path: str) -> SelfReport | None:
        named, written = re.search(r"/inuse\.(\d{1,9})\.lock$", path), modified_time(path)
        if not (named and written):
            return None
        session_id = os.path.basename(os.path.dirname(path))
        return SelfReport(path, written, int(named[1]), "", session_id, workspace_field(path, "cwd"), Reported(), None)

    def logs_of(self, report: SelfReport) -> list[Log]:
        path = os.path.join(os.path.dirname(report.path), _EVENTS)
        return self.logs_in(path) if os.path.exists(path) else []

    def title_of(self, log: Log) -> str:
        return workspace_field(log.path, "name") or workspace_field(log.path, "summary")

    def may_have_written_report(self, arguments: Sequence[str]) -> bool:
        """A lock holds only a pid. One that was left in a container, say, names some unrelated process here."""
        return any("copilot" in word for word in arguments)

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.copilot.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        """Older versions do not log a request for permission. Its form is the last thing on the screen."""
        rows = last_rows(screen, 10, "\u2502\u2500\u2570\u256f")
        has_choices = any(re.match(r"[\u276f ]*1\. Yes$", row) for row in rows)
        return Seen(waits=has_choices and bool(re.search(r"(?i)enter.*(?:esc to cancel|cancel with esc)", rows[-1])))

    def hooks(self) -> "Hooks":
        from seance.agents.copilot.hooks import CopilotHooks

        return CopilotHooks()

    def resume_command(self, log: Log, home: Home) -> Invocation:
        variables = pointing_at(self.folder_of(log), home, ".copilot", "COPILOT_HOME")
        return Invocation(("copilot", "--resume", log.session_id), variables)


def own_folder(home: Home) -> str:
    return home.folder(".copilot", "COPILOT_HOME")


def workspace_field(sibling: str, name: str) -> str:
    """The first line of a value in the `workspace.yaml` beside a file. That is a flat list of names and values."""
    content = Document(os.path.join(os.path.dirname(sibling), "workspace.yaml")).read(65536).decode(errors="replace")
    found = re.search(rf"(?m)^{name}: (?:[|>][-+]?\n +)?(['\"]?)(.*?)\1$", content)
    return found[2] if found else ""
