"""How a client's processes are recognised, from their command lines and their environment."""

import os
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

_BUILD_SUFFIX = re.compile(r"\.(?:js|py|exe)$|-(?:x86_64|aarch64).*")


class Role(Enum):
    """What one of a client's processes is for."""

    SESSION = auto()
    DAEMON = auto()  # it writes logs on behalf of terminals other than its own
    HELPER = auto()  # it holds no conversation


class ProcessRecognition:
    logs_pid = False
    programs: tuple[str, ...] = ()  # what its processes are called
    helper_arguments: tuple[str, ...] = ()  # subcommands and flags that hold no conversation
    daemon_arguments: tuple[str, ...] = ()
    folder_flags: tuple[str, ...] = ()  # options that name the folder to work in
    resume_flags: tuple[str, ...] = ()  # arguments that make it append to an older log
    shows_commands_as_processes = False
    own_session_variables: tuple[str, ...] = ()  # these tell a command which session ran it
    own_presence_variables: tuple[str, ...] = ()  # these tell it only which client did

    def may_have_written_report(self, arguments: Sequence[str]) -> bool:
        """Whether the process that has a report's pid, and this command line, can be its author."""
        return True

    def runs(self, arguments: Sequence[str]) -> bool:
        """Whether a command line is this client's, run directly or as a script."""
        return _program_and_arguments(tuple(arguments))[0] in self.programs

    def role_of(self, arguments: Sequence[str]) -> Role:
        given = _program_and_arguments(tuple(arguments))[1]
        flags = [word for word in given if word.startswith("-")]
        # A word that follows an option may be its value.
        operands = [
            word for last, word in pairwise(["", *given]) if word not in flags and (last not in flags or "=" in last)
        ]
        if any(word in self.daemon_arguments for word in given):
            return Role.DAEMON
        is_helper = any(word in (*self.helper_arguments, "--help", "--version") for word in (*flags, *operands[:1]))
        return Role.HELPER if is_helper else Role.SESSION

    def folder_in(self, arguments: Sequence[str]) -> str:
        """The folder that a command line tells it to work in."""
        words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return next((folder for flag, folder in pairwise(words) if flag in self.folder_flags), "")

    def command_run_by(self, helper: Sequence[str], child: Sequence[str]) -> str:
        """The running shell command, given the command lines of a child of the log's writer and of its child."""
        return ""


@lru_cache(maxsize=4)
def _program_and_arguments(command: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Past any interpreter and its options, and without a script's ending or a build's platform."""
    first = os.path.basename(command[0]) if command else ""
    is_script = first.startswith(("node", "bun", "python")) or first in ("bash", "sh")
    for index, word in enumerate(command):
        if index >= is_script and not word.startswith("-"):
            return _BUILD_SUFFIX.sub("", os.path.basename(word)), command[index + 1 :]
    return "", ()
