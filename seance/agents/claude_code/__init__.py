"""Claude Code: a transcript for each session and sub-agent, and a status file for each process."""

import os
import re
from glob import escape
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, SelfReport, pointing_at
from seance.agents.fields import slug, text
from seance.agents.screens import last_rows
from seance.agents.status_files import logs_named_by, read_status_file
from seance.events import COMMAND_STILL_RUNS, Reported, Screen, Seen, State
from seance.paths import Home
from seance.text.times import LAST_MOMENT

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog
    from seance.agents.hooks import Hooks

_STATES = {"busy": State.RUNNING, "waiting": State.NEEDS_INPUT, "idle": State.IDLE}
_RETRYING = re.compile(r"(?im)^\W*(.{1,200}?) · retrying in \w+(?: seconds?)?…? \W?\W?attempt \d+/\d+")


class ClaudeCode(Client):
    name = "Claude Code"
    patterns = ("projects/*/*.jsonl", "projects/*/*/subagents/**/*.jsonl")
    analysis_version = 4
    report_pattern = "sessions/*.json"
    delegating_tools = ("Agent", "Task")
    ids_span_sessions = True
    logs_approvals = False

    programs = ("claude",)
    helper_arguments = (
        *("accept-program", "agents", "attach", "auth", "auto-mode", "config", "daemon", "doctor", "gateway"),
        *("import", "install", "kill", "logs", "mcp", "plugin", "plugins", "purge", "remote-control", "respawn"),
        *("rm", "setup-token", "stop", "update", "upgrade"),
        *("--bg-pty-host", "--bg-spare", "--chrome-native-host", "--claude-in-chrome-mcp", "--ripgrep"),
    )
    resume_flags = ("--resume", "-r", "--continue", "-c")
    own_session_variables = ("CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID")
    own_presence_variables = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")

    look_interval = 3.0
    opening_dialogs = (
        *("Trust this folder?", "Do you trust the files in this folder?", "Quick safety check"),
        *("New MCP server found", "Do you want to use this API key?"),
        "WARNING: Claude Code running in Bypass Permissions mode",
    )
    is_known_to_seance = True
    gets_skill_by_default = True

    def roots(self, home: Home) -> list[str]:
        under_config = os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "claude")  # one release used it
        return [home.folder(".claude", "CLAUDE_CONFIG_DIR"), home.folder(".claude"), under_config]

    def parser(self, log: Log) -> Parser:
        from seance.agents.claude_code.parser import ClaudeParser

        return ClaudeParser(log)

    def logs_in(self, path: str) -> list[Log]:
        stem = os.path.basename(path).removesuffix(".jsonl")
        parent, nested, _ = path.rpartition("/subagents/")
        if nested:
            return [] if stem == "journal" else [Log(self.id, path, os.path.basename(parent), subagent=True)]
        return [Log(self.id, path, stem, subagent=stem.startswith("agent-"))]

    def folder_of(self, log: Log) -> str:
        return log.path.rpartition("/projects/")[0]

    def folder_names(self, cwd: str) -> list[str]:
        return [slug(cwd)]

    def likely_paths(self, cwd: str, session_id: str) -> list[str]:
        return [f"projects/{slug(cwd)}/{os.path.basename(session_id)}.jsonl"]

    def read_report(self, path: str) -> SelfReport | None:
        report, fields = read_status_file(path)
        changed = fields.get("statusUpdatedAt")
        return report and report._replace(
            reported=_reported(text(fields.get("status")), text(fields.get("waitingFor"))),
            since=changed / 1000 if isinstance(changed, int) and 0 < changed < LAST_MOMENT * 1000 else None,
        )

    def logs_of(self, report: SelfReport) -> list[Log]:
        return logs_named_by(report, self, "projects/*")

    def nearby_logs(self, log: Log) -> list[Log]:
        return self.logs_matching(f"{escape(log.path.removesuffix('.jsonl'))}/subagents/**/*.jsonl")

    def skills_folder(self, home: Home) -> str:
        return os.path.join(home.folder(".claude", "CLAUDE_CONFIG_DIR"), "skills")

    def hooks(self) -> "Hooks":
        from seance.agents.claude_code.hooks import ClaudeHooks

        return ClaudeHooks()

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.claude_code.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        """It logs nothing while it retries a request, and shows that just above the prompt."""
        retry = _RETRYING.search("\n".join(last_rows(screen, 8)))
        return Seen(note=f"retrying: {retry[1]}" if retry else "")

    def resume_command(self, log: Log, home: Home) -> Invocation:
        variables = pointing_at(self.folder_of(log), home, ".claude", "CLAUDE_CONFIG_DIR")
        return Invocation(("claude", "--resume", log.session_id), variables)


def _reported(status: str, waiting_for: str) -> Reported:
    if status == "shell":
        return Reported(State.IDLE, COMMAND_STILL_RUNS)
    if waiting_for == "dialog open":  # The user opened it, as with /cost, so no work waits on it.
        return Reported()
    return Reported(_STATES.get(status), waiting_for)
