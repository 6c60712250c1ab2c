import json
import sys

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, home_option, write_lines
from seance.outputs.report import comparison_report
from seance.sessions.trajectory import compare, load_trajectory
from seance.settings import load_settings


@click.command(epilog="Example: seance-monitor diff --baseline run.json --candidate codex:5d704926d52e")
@click.option("--baseline", required=True, help="A trajectory, a log or a pin.")
@click.option("--candidate", required=True, help="A trajectory, a log or a pin.")
@click.option(
    "--output", type=click.Path(dir_okay=False), help="Write here: JSON if the name ends in .json, else Markdown."
)
@click.option("--fail-on-change", is_flag=True, help="Exit 1 if anything changed.")
@home_option
def command(baseline: str, candidate: str, output: str | None, fail_on_change: bool, home: str | None) -> None:
    """Compare two sessions: their steps, tools, files and commands."""
    discovery = discover(load_settings(CLIENT_IDS), home)
    comparison = compare(load_trajectory(baseline, discovery), load_trajectory(candidate, discovery))
    as_json = output is not None and output.lower().endswith(".json")
    write_lines([json.dumps(comparison, indent=2)] if as_json else comparison_report(comparison), output)
    if fail_on_change and comparison["changed"]:
        sys.exit(1)
