"""Pi: one file of JSON lines for each session, with no pid in it."""

import os
import re
from glob import escape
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

_STEM = "????-??-??T*_*"  # a time and a session's id
_FOLDER_OF_A_SESSION = re.compile(r"/\d{4}-\d\d-\d\dT[^/_]*_([^/]+)/")
_DIALOG_FOOTER = r"(?i)(?:↑↓ navigate +enter select|enter submit) +.{0,40}\bcancel\b.{0,40}"
_RETRYING = r"Retrying \((\d+)/(\d+)\) in "
_ROWS_BELOW_A_DIALOG = 8  # These hold its frame, Pi's footer, and any lines that extensions add to that.


class Pi(Client):
    name = "Pi"
    # A folder that the user names has no project level.
    patterns = ("sessions/*/*.jsonl", f"{_STEM}.jsonl", f"sessions/*/{_STEM}/**/*.jsonl", f"{_STEM}/**/*.jsonl")
    analysis_version = 3
    delegating_tools = ("subagent",)
    ids_span_sessions = True
    logs_approvals = False

    programs = ("pi",)
    helper_arguments = ("config", "install", "list", "remove", "uninstall", "update", "--export", "--list-models")
    resume_flags = ("--continue", "-c", "--resume", "-r", "--session")
    own_session_variables = ("PI_SESSION_ID",)
    own_presence_variables = ("PI_CODING_AGENT",)

    look_interval = 3.0
    opening_dialogs = ("Trust project folder?",)
    is_known_to_seance = True

    def roots(self, home: Home) -> list[str]:
        own = own_folder(home)
        setting = text(mapping(parse_json(Document(f"{own}/settings.json").read())).get("sessionDir"))
        chosen = Home(home.path, {"sessionDir": setting}).folder(".pi/agent", "sessionDir")
        return [own, home.folder(".pi/agent"), home.folder(".pi/agent", "PI_CODING_AGENT_SESSION_DIR"), chosen]

    def parser(self, log: Log) -> Parser:
        from seance.agents.pi.parser import PiParser

        return PiParser(log)

    def logs_in(self, path: str) -> list[Log]:
        session_id = os.path.basename(path).removesuffix(".jsonl").split("Z_", 1)[-1]
        return [Log(self.id, path, session_id, subagent=bool(parent_named_in(path)))]

    def nearby_logs(self, log: Log) -> list[Log]:
        return self.logs_matching(f"{escape(log.path.removesuffix('.jsonl'))}/**/*.jsonl")

    def hooks(self) -> "Hooks":
        from seance.agents.pi.hooks import PiHooks

        return PiHooks()

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.pi.dialogs import read_dialog

        return read_dialog(screen)

    def read_screen(self, screen: Screen) -> Seen:
        """An extension's dialog takes the place of the prompt, and logs nothing."""
        rows = last_rows(screen, _ROWS_BELOW_A_DIALOG)
        waits, retry = any(re.fullmatch(_DIALOG_FOOTER, row) for row in rows), re.search(_RETRYING, "\n".join(rows))
        return Seen(waits=waits, note=f"retrying: attempt {retry[1]} of {retry[2]}" if retry else "")

    def resume_command(self, log: Log, home: Home) -> Invocation:
        """A path finds the session wherever it is kept."""
        return Invocation(("pi", "--session", log.path))


def own_folder(home: Home) -> str:
    return home.folder(".pi/agent", "PI_CODING_AGENT_DIR")


def parent_named_in(path: str) -> str:
    """An extension files the logs of a session's sub-agents, and of theirs, in a folder named after its log."""
    return found[1] if (found := _FOLDER_OF_A_SESSION.search(path)) else ""
