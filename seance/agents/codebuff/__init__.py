"""Codebuff and Freebuff: one program built twice, writing the same debug log to the same folders."""

import os
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seance.agents.base import Client, Invocation, Log, Parser, pointing_at
from seance.agents.codebuff.chats import LOG, RUN_STATE, TRANSCRIPT
from seance.events import Screen, Seen
from seance.paths import Home

if TYPE_CHECKING:
    from seance.agents.dialogs import Dialog

_BROKER = "--terminal-command-broker"


class Codebuff(Client):
    name = "Codebuff"
    patterns = (f"projects/*/chats/*/{LOG}", f"projects/by-path/*/chats/*/{LOG}")
    logs_calls_late = True
    analysis_version = 3
    sidecars = (RUN_STATE, TRANSCRIPT)

    logs_pid = True
    programs: tuple[str, ...] = ("codebuff", "cb")
    helper_arguments = ("login", "publish", _BROKER)
    shows_commands_as_processes = True

    look_interval = 1.0

    def roots(self, home: Home) -> list[str]:
        return [home.folder(".config/manicode", "FREEBUFF_CONFIG_DIR"), home.folder(".config/manicode")]

    def parser(self, log: Log) -> Parser:
        from seance.agents.codebuff.parser import CodebuffParser

        return CodebuffParser(log)

    def logs_in(self, path: str) -> list[Log]:
        folder, name = os.path.split(path)
        return [] if name in self.sidecars else [Log(self.id, path, os.path.basename(folder))]

    def logs_changed_in(self, path: str) -> list[Log]:
        return self.logs_in(os.path.join(os.path.dirname(path), LOG))

    def own_log_behind(self, path: str) -> Log | None:
        return self.logs_changed_in(path)[0]

    def command_run_by(self, helper: Sequence[str], child: Sequence[str]) -> str:
        """Each command gets a broker process, long before the log or the transcript tells of it."""
        if _BROKER not in helper:
            return ""
        return child[2] if len(child) == 3 and child[1] == "-c" else shlex.join(child)  # Bash execs a lone command.

    def read_dialog(self, screen: Screen) -> "Dialog | None":
        from seance.agents.codebuff.form import read_form

        return read_form(screen.text)

    def read_screen(self, screen: Screen) -> Seen:
        from seance.agents.codebuff.form import open_question

        question = open_question(screen.text)
        return Seen(waits=question is not None, question=question)

    def resume_command(self, log: Log, home: Home) -> Invocation:
        variables = pointing_at(log.path.rpartition("/projects/")[0], home, ".config/manicode", "FREEBUFF_CONFIG_DIR")
        return Invocation((self.id, "--continue", log.session_id), variables)


class Freebuff(Codebuff):
    name = "Freebuff"
    programs = ("freebuff",)
    shares_logs_with = "codebuff"
