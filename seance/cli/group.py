"""The top-level command, which loads each of the others on demand."""

import os
import sys
from importlib import import_module

import click

from seance import __version__

# Each command's module is loaded only when it is run, so the summaries stand here.
_COMMANDS = {
    "watch": "Check agents' history for risky actions, then keep watching.",
    "alerts": "List, show and acknowledge stored alerts.",
    "status": "Show each live agent and what it is doing.",
    "top": "Show agents and alerts on a live screen.",
    "jump": "Go to the pane of the agent that needs you.",
    "wait": "Block until an agent's turn ends or it needs input.",
    "dismiss": "Take a dead agent's row out of status and top.",
    "recap": "Say what each agent did, and whether its tests passed.",
    "observe": "Give one agent a digest of another's conversation.",
    "rules": "List the rules, or try them on a command.",
    "allow": "Let a call that the guard stopped through once.",
    "hook": "Judge a call before it runs, as a client's hook.",
    "export": "Write a session's calls as a trajectory.",
    "diff": "Compare two sessions or trajectories.",
    "run": "Run any agent with a sidebar pill.",
    "serve": "Run the watcher as a service.",
    "install": "Write the wrappers and start the service.",
    "uninstall": "Undo install.",
    "shell-init": "Print the shell functions and completion.",
    "doctor": "Check the set-up, and explain each pane's state.",
    "demo": "Play scripted agents against a stand-in sidebar.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        return result


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: seance-monitor watch --once --since 24h",
)
@click.version_option(__version__, message="seance-monitor %(version)s")
def cli() -> None:
    """Status, alerts and digests from the logs that AI coding agents already write."""
