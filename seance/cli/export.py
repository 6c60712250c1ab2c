import json

import click

from seance.agentbench.replay import task_files, with_whole_files
from seance.agentbench.trajectory import gaps_in, load_trajectory, load_unmasked
from seance.agents import CLIENT_IDS
from seance.cli.common import discover, home_option, print_lines, warn
from seance.cli.output_file import OutputFile
from seance.settings import load_settings


@click.command(epilog="Example: seance-monitor export claude-code:6e19a2f1 --output run.json")
@click.argument("source", metavar="LOG-OR-PIN")
@click.option("--output", type=click.Path(dir_okay=False), help="Write here instead of to standard output.")
@click.option(
    "--task",
    type=click.Path(dir_okay=False),
    help="Apply the edits to this AgentBench task's files, and give each the whole file, as its replay expects.",
)
@home_option
def command(source: str, output: str | None, task: str | None, home: str | None) -> None:
    """Write every call in a session as a trajectory. A pin is <client>:<session id>."""
    settings = load_settings(CLIENT_IDS)
    write = print_lines if output is None else OutputFile(output, settings, home, [source, task or ""]).write
    discovery = discover(settings, home)
    if task is None:
        trajectory = load_trajectory(source, discovery)
    else:
        trajectory = with_whole_files(load_unmasked(source, discovery), task_files(task))
    write([json.dumps(trajectory, indent=2)])
    for what, times in gaps_in(trajectory).items():
        warn(f"Not understood: {times} x {what}")
