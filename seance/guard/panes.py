"""Whether a command's keys would answer a dialog. Only the pane tells that from an agent's test of its own program."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from getopt import GetoptError, getopt
from itertools import groupby
from os.path import realpath
from string import Template
from typing import NamedTuple

from seance.agents import all_clients
from seance.agents.base import Client
from seance.agents.dialogs import Subject
from seance.linux import processes
from seance.live.survey import is_at_home
from seance.paths import Home
from seance.settings import Settings
from seance.shell.actions import Action, Command, Machine, resolve
from seance.shell.options import Options
from seance.terminals import Pane, panes_of
from seance.terminals.seance import socket_path

_TYPES = re.compile(r"send(?:-k\w*)?|paste[\w-]*")
_REARRANGES = ("new", "split", "kill", "respawn", "rename")
# The shell's state is not followed far enough to tell which socket these lead to.
_HAS_ITS_OWN_SERVER = r"(?s)\A(?=.*\bTMUX_TMPDIR=).*\bTMUX\b|\btmux ?\(\)"
_ONE_KEY = re.compile(r"(?i)\w|enter|escape|c-m|tab|up|down|left|right")


class _Keys(NamedTuple):
    server: str
    target: str  # It is empty for the current pane.
    words: tuple[str, ...] = ()


def commands_that_answer(action: Action, home: Home, settings: Settings) -> list[int]:
    """Their places in the action. Only the sockets of the user's own agents are asked, whichever a command names."""
    sent = list(_keys_sent(action, home))
    servers = {keys.server for _, keys in sent}
    agents = set(_agents(home, settings)) if sent else set()
    panes = [pane for client, pane in agents if realpath(pane.server) in servers and _shows_a_dialog(client, pane)]
    # An agent's own dialog can only come later, so there it counts that the keys are an answer and not a message.
    if (words := [word for _, keys in sent for word in keys.words]) and all(map(_ONE_KEY.fullmatch, words)):
        panes += panes_of(home.variables)[:1]
    return [
        index
        for index, (server, target, _) in sent
        if any(realpath(pane.server) == server and pane.is_named_by(target, home.variables) for pane in panes)
    ]


def _keys_sent(action: Action, home: Home) -> Iterator[tuple[int, _Keys]]:
    earlier: list[str] = []  # After some of tmux's commands, a target means another pane than it does now.
    for index, command in enumerate(action.commands):
        if command.machine is not Machine.HERE:
            continue
        variables = {**home.variables, **command.variables}
        words = [Template(word).safe_substitute(variables) for word in command.arguments[:100]]
        if command.program == "tmux" and not re.search(_HAS_ITS_OWN_SERVER, action.script):
            with suppress(GetoptError):
                options, rest = getopt(words, "2CDlNuvc:f:L:S:T:")
                for verb, *arguments in (group for is_end, group in groupby(rest, ";".__eq__) if not is_end):
                    earlier.append(verb)
                    if _TYPES.fullmatch(verb):
                        flags, keys = getopt(arguments, "dprFHKlMRSXb:c:s:N:t:")
                        target = dict(flags).get("-t", "")
                        unsettling = _REARRANGES if target else (*_REARRANGES, "select")
                        if target.startswith("%") or not any(one.startswith(unsettling) for one in earlier):
                            yield index, _Keys(_tmux_socket(dict(options), variables, command), target, tuple(keys))
        elif command.program == "seance" and words[:1] == ["ctl"]:
            given = Options(words[1:], "--socket --surface --workspace")
            verb, *keys = given.operands or [""]
            earlier.append(verb)
            if verb in ("send", "send-key") and (given.has("--surface") or not _may_move_the_focus(earlier)):
                server = realpath(given.value("--socket") or socket_path(variables))
                yield index, _Keys(server, given.value("--surface"), tuple(keys))
        elif "surface.send_" in (request := Template(command.stdin or "").safe_substitute(variables)):
            surface = re.search(r'"surface_id": *([^,} ]+)', request)
            if any(word.endswith(socket_path(variables)) for word in words):
                yield index, _Keys(realpath(socket_path(variables)), surface[1] if surface else "")


def _may_move_the_focus(verbs: list[str]) -> bool:
    return any(verb.startswith((*_REARRANGES, "select")) for verb in verbs)


def _tmux_socket(options: dict[str, str], variables: dict[str, str], command: Command) -> str:
    current = "" if "-L" in options else variables.get("TMUX", "").rsplit(",", 2)[0]
    named = f"{variables.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}/{options.get('-L', 'default')}"
    return realpath(resolve(options.get("-S") or current or named, command.cwd))


def _agents(home: Home, settings: Settings) -> Iterator[tuple[Client, Pane]]:
    """A client that an agent tries out in a throw-away home is none of the user's."""
    clients = [client for client in all_clients() if settings.for_agent(client.id).read_screen]
    for process in filter(None, map(processes.read_process, processes.own_pids())):
        for client in clients:
            if client.runs(process.arguments) and is_at_home(process.pid, home.path):
                yield from ((client, pane) for pane in panes_of(processes.environment(process.pid))[:1])


def _shows_a_dialog(client: Client, pane: Pane) -> bool:
    dialog = (screen := pane.read_screen()) and client.read_dialog(screen)
    return dialog is not None and dialog.subject is not Subject.PROMPT
