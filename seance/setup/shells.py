"""The line for a shell's rc file, and the code that it runs to make our wrappers win.

The wrappers' folder goes first on PATH, so a launch is an ordinary command with an ordinary job. Séance and
version managers prepend folders after the rc line, so a hook restores the order before each command. A shell that
shows no prompt runs no hook and has no jobs to name, so it gets a function for each agent instead.
"""

import os
import shlex
from collections.abc import Sequence
from string import Template
from typing import NamedTuple

from seance.setup.resources import own_command

SHELL_MARKER = "SEANCE_MONITOR_SHELL"  # It holds the pid of the shell that ran the rc line.


class _Code(Template):
    delimiter = "@@"  # The shells need "$" and "@" for themselves.


class _Shell(NamedTuple):
    rc_file: str
    mark: str
    lead_path: str
    shows_no_prompt: str
    function: str


_PUT_FIRST = """\
  local folder=@@folder rest=":${PATH-}:"
  if [[ $rest != ":$folder:"* ]]; then
    while [[ $rest == *":$folder:"* ]]; do rest=${rest/":$folder:"/:}; done
    export PATH="$folder${rest%:}"
  fi"""

# Bash remembers where it found a command, and would go on looking there after an uninstall.
# From Bash 5.1 the hook is a later element of an array, so it outlives a plain PROMPT_COMMAND=... assignment.
_BASH_LEAD_PATH = f"""\
function _seance_monitor_lead_path {{
  local status=$?
{_PUT_FIRST}
  builtin hash -d @@agents 2>/dev/null || :
  return "$status"
}}
_seance_monitor_lead_path || :
if [[ $- == *i* && ${{PROMPT_COMMAND[*]-}} != *_seance_monitor_lead_path* ]]; then
  if (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 )); then
    PROMPT_COMMAND=("${{PROMPT_COMMAND[@]-}}" '{{ _seance_monitor_lead_path && :; }} 2>/dev/null')
  else
    PROMPT_COMMAND=${{PROMPT_COMMAND-}}$'\\n''{{ _seance_monitor_lead_path && :; }} 2>/dev/null'
  fi
fi"""

# The redirection keeps the hook out of the output of `set -x`, here as in Bash.
_ZSH_LEAD_PATH = f"""\
function _seance_monitor_lead_path {{ {{
  emulate -L zsh
{_PUT_FIRST}
}} 2>/dev/null; }}
_seance_monitor_lead_path
autoload -Uz add-zsh-hook
add-zsh-hook preexec _seance_monitor_lead_path"""

_FISH_LEAD_PATH = """\
function _seance_monitor_lead_path --on-event fish_preexec
  test "$PATH[1]" = @@folder; and return
  while set -l index (contains --index -- @@folder $PATH); set -e PATH[$index]; end
  set -gx PATH @@folder $PATH
end
_seance_monitor_lead_path"""

# A function of the user's own is left alone. Ours falls back to the agent itself after an uninstall.
_FUNCTION = (
    "typeset -f @@agent >/dev/null || "
    'function @@agent { if [ -x @@wrapper ]; then @@wrapper "$@"; else command @@agent "$@"; fi; }'
)
_FISH_FUNCTION = (
    "functions -q @@agent; or "
    "function @@agent; if test -x @@wrapper; @@wrapper $argv; else; command @@agent $argv; end; end"
)

_SHELLS = {
    "bash": _Shell(
        rc_file="~/.bashrc",
        mark=f"export {SHELL_MARKER}=$$",
        lead_path=_BASH_LEAD_PATH,
        shows_no_prompt="if [[ $- != *i* || $- == *c* ]]; then\n@@functions\nfi",
        function=_FUNCTION,
    ),
    "zsh": _Shell(
        rc_file="~/.zshrc",
        mark=f"export {SHELL_MARKER}=$$",
        lead_path=_ZSH_LEAD_PATH,
        shows_no_prompt="if [[ ! -o interactive || -n ${ZSH_EXECUTION_STRING-} ]]; then\n@@functions\nfi",
        function=_FUNCTION,
    ),
    "fish": _Shell(
        rc_file="~/.config/fish/config.fish",
        mark=f"set -gx {SHELL_MARKER} $fish_pid",
        lead_path=_FISH_LEAD_PATH,
        shows_no_prompt="if not status is-interactive\n@@functions\nend",
        function=_FISH_FUNCTION,
    ),
}
SHELLS = tuple(_SHELLS)


def current_shell() -> str:
    shell = os.path.basename(os.environ.get("SHELL", ""))
    return shell if shell in SHELLS else "bash"


def rc_instruction(shell: str) -> tuple[str, str]:
    """Returns the rc file and the line for it."""
    command = f"{' '.join(_quote(word, shell) for word in own_command())} shell-init {shell}"
    return _SHELLS[shell].rc_file, f"{command} | source" if shell == "fish" else f'eval "$({command})"'


def init_code(shell: str, folder: str, agents: Sequence[str]) -> str:
    dialect = _SHELLS[shell]
    functions = "\n".join(
        _Code(dialect.function).substitute(agent=agent, wrapper=_quote(os.path.join(folder, agent), shell))
        for agent in agents
    )
    if os.pathsep in folder:  # PATH cannot hold such a folder.
        return f"{dialect.mark}\n{functions}"
    code = _Code(f"{dialect.mark}\n{dialect.lead_path}\n{dialect.shows_no_prompt}")
    return code.substitute(folder=_quote(folder, shell), agents=" ".join(agents), functions=functions)


def _quote(word: str, shell: str) -> str:
    return shlex.quote(word.replace("\\", "\\\\") if shell == "fish" else word)
