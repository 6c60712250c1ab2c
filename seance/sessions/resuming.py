"""The command that carries a session on. Its id and folder come from a log, so neither may become syntax."""

import os
import re
import shlex
import shutil
import signal
from pathlib import PurePath
from typing import NamedTuple, NoReturn

from seance.agents import get_client
from seance.agents.base import Invocation, Log
from seance.errors import UserError
from seance.paths import Home, abbreviate, wrappers_folder
from seance.sessions.continuations import read_ending
from seance.sessions.reader import read_head

_PLAIN_ID = r"\w[\w.:-]*"


class Resumption(NamedTuple):
    folder: str
    invocation: Invocation

    def command_line(self) -> str:
        """It means the same to Bash, zsh and fish."""
        arguments, variables = self.invocation
        changes = [
            word for name, value in variables.items() for word in ([f"{name}={value}"] if value else ["-u", name])
        ]
        command = ["env", *changes, *arguments] if changes else arguments
        line = f"cd {_quoted(self.folder)} && {' '.join(map(_quoted, command))}"
        if not line.isprintable():
            raise UserError("The command cannot be printed safely, because a path in it has a control character.")
        return line

    def start(self) -> NoReturn:
        """The client takes this process's place. Our wrapper is preferred, since it gives the pane its pill."""
        arguments, variables = self.invocation
        if not (program := shutil.which(arguments[0], path=wrappers_folder()) or shutil.which(arguments[0])):
            raise UserError(f"{arguments[0]} is not installed, or is not on PATH. --print shows the command.")
        program = os.path.abspath(program)
        environment = {name: value for name, value in os.environ.items() if name not in variables}
        environment |= {name: value for name, value in variables.items() if value} | {"PWD": self.folder}
        os.chdir(self.folder)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program, arguments, environment)


def resumption_of(agent: str, log: Log, home: Home) -> Resumption:
    """May raise OSError."""
    client, parser = get_client(agent), read_head(log).parser
    log = log._replace(session_id=parser.session_id)
    if not re.fullmatch(_PLAIN_ID, log.session_id):
        raise UserError(f"The id of this session is not one that {client.name} could have given it.")
    if not (invocation := client.resume_command(log, home)):
        raise UserError(f"{client.name} has no command that resumes a session kept in {abbreviate(log.path)}.")
    folder, by_hand = _folder_of(log, parser.cwd), shlex.join(invocation.arguments)
    if not os.path.isabs(folder):
        raise UserError(f"The log does not say which folder this session was in. Go there and run: {by_hand}")
    if not os.path.isdir(folder):
        raise UserError(f"The session's folder {folder} no longer exists. If it has moved, go there and try: {by_hand}")
    return Resumption(folder, invocation)


def _folder_of(log: Log, first: str) -> str:
    """Where it began, unless the client has moved it since. Some clients then file its log under the new folder."""
    client, last = get_client(log.client), read_ending(log).folder
    if not client.folder_names(first):
        return last or first
    folders = (first, last, *map(str, PurePath(last[:4096]).parents))
    return next((one for one in folders if log.path.endswith(tuple(client.likely_paths(one, log.session_id)))), first)


def _quoted(word: str) -> str:
    """To fish, a backslash is an escape even between single quotes."""
    return shlex.quote(word).replace("\\", r"'\\'")
