import os
import sys

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import Seconds, warn
from seance.errors import reason
from seance.monitor.launch import run_monitored
from seance.settings import AGENT_NAME, load_settings

_NOT_FOUND, _NOT_RUNNABLE = 127, 126


@click.command(
    context_settings={"allow_interspersed_args": False},
    epilog="Example: seance-monitor run --name aider --log-dir . --pattern '.aider.chat*' -- aider",
)
@click.option("--name", required=True, help="The pill's name.")
@click.option(
    "--log-dir", type=click.Path(file_okay=False), help="The folder that the agent logs in. It need not exist yet."
)
@click.option("--pattern", help="A glob for its log files, at any depth (default *).")
@click.option("--idle-after", type=Seconds(), help="The silence that ends a turn (default 5).")
@click.option("--quiet", is_flag=True, default=None, help="Go Idle without a notification.")
@click.argument("agent", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    name: str,
    log_dir: str | None,
    pattern: str | None,
    idle_after: float | None,
    quiet: bool | None,
    agent: tuple[str, ...],
) -> None:
    """Run any agent with a sidebar pill: Running while it writes its log, Idle when that falls silent."""
    if not AGENT_NAME.fullmatch(name):
        raise click.BadParameter("use up to 32 letters, digits, - and _, starting with a letter.", param_hint="--name")
    if not log_dir and name not in CLIENT_IDS and not load_settings(CLIENT_IDS).for_agent(name).log_dir:
        raise click.UsageError(f"Give --log-dir, or set log_dir under [agents.{name}] in config.toml.")
    given = {
        "log_dir": log_dir and os.path.abspath(os.path.expanduser(log_dir)),
        "pattern": pattern,
        "idle_after": idle_after,
        "quiet": quiet,
    }
    try:
        run_monitored(name, {key: value for key, value in given.items() if value}, agent)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        warn(f"{agent[0]}: {'command not found' if missing else reason(error)}")
        sys.exit(_NOT_FOUND if missing else _NOT_RUNNABLE)
