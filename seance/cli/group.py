"""The top-level command, which loads each of the others on demand."""

import os
from importlib import import_module

import click

from seance import __version__
from seance.linux.locks import other_holder
from seance.paths import NO_HOME, Home, service_lock

# Each command's module is loaded only when it is run, so the summaries stand here.
_COMMANDS_BY_JOB = {
    "Every day": {
        "top": "Show agents and alerts on a live screen.",
        "web": "Show agents, a timeline and alerts in the browser.",
        "jump": "Go to the pane of the agent that needs you.",
        "recap": "Say what each agent did, and whether its checks passed.",
        "alerts": "List, show, acknowledge and mute stored alerts.",
        "undo": "Put back the files that a turn changed.",
    },
    "Set-up": {
        "demo": "Try it, with scripted agents and nothing installed.",
        "install": "Start the service. --hooks adds the guard.",
        "doctor": "Check the set-up, and explain each pane's state.",
        "uninstall": "Undo install.",
        "run": "Run any other agent with a sidebar pill.",
    },
    "Which agent needs me": {
        "status": "Show each live agent and what it is doing.",
        "answer": "Answer a waiting agent without going to its pane.",
        "wait": "Block until an agent's turn ends or it needs input.",
        "dismiss": "Take a dead agent's row out of status and top.",
    },
    "Did an agent do something I would object to": {
        "watch": "Check agents' history for risky actions, then keep watching.",
        "rules": "List the rules, or try them on a command.",
        "allow": "Let a call that the guard stopped through once.",
    },
    "What did it do": {
        "changes": "Show the diff of a turn, however its files were changed.",
        "search": "Find a session by its words, commands or changed files.",
        "resume": "Start a session's client on it again, in its folder.",
        "observe": "Give one agent a digest of another's conversation.",
        "export": "Write a session's calls as a trajectory.",
        "diff": "Compare two sessions or trajectories.",
        "forget": "Delete what is stored of a session, a project or the past.",
    },
    "Run for you once installed": {
        "serve": "Run the service that watches your agents.",
        "hook": "Judge a call before it runs, as a client's hook.",
        "shell-init": "Print the shell functions and completion.",
    },
}
_COMMANDS = [name for commands in _COMMANDS_BY_JOB.values() for name in commands]
_LEAVE_THE_SERVICE = ("install", "uninstall", "serve", "demo", "run", "shell-init")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for job, commands in _COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The reader has seen enough, as `head` does, and click would exit 1.
            return None


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: seance-monitor watch --once --since 24h",
)
@click.version_option(__version__, message="seance-monitor %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """Status, alerts and digests from the logs that AI coding agents already write."""
    if "HOME" not in os.environ and Home.current().path == NO_HOME:
        click.echo("seance-monitor: HOME is not set, and this user has no home folder.", err=True)
    # The first release's service has no version in its lock, and is the only one that does not restart by itself.
    service = other_holder(service_lock())
    if service and not service.version and context.invoked_subcommand not in _LEAVE_THE_SERVICE:
        from seance.setup.older_service import finish_upgrade

        if news := finish_upgrade():
            click.echo(f"seance-monitor: {news}", err=True)
