import json
import sys

import click

from seance.agentbench.comparison import compare
from seance.agentbench.trajectory import gaps_in, load_trajectory
from seance.agents import CLIENT_IDS
from seance.cli.common import discover, home_option, print_lines, warn
from seance.cli.output_file import OutputFile
from seance.reports.markdown import comparison_report
from seance.settings import load_settings
from seance.text import clean_name


@click.command(epilog="Example: seance-monitor diff --baseline run.json --candidate codex:5d704926d52e")
@click.option("--baseline", required=True, help="A trajectory, a log or a pin.")
@click.option("--candidate", required=True, help="A trajectory, a log or a pin.")
@click.option(
    "--output", type=click.Path(dir_okay=False), help="Write here: JSON if the name ends in .json, else Markdown."
)
@click.option("--fail-on-change", is_flag=True, help="Exit 1 if anything changed.")
@click.option(
    "--ignore-content",
    is_flag=True,
    help="As AgentBench does, count only other step counts, tools, files or commands as a change.",
)
@home_option
def command(
    baseline: str, candidate: str, output: str | None, fail_on_change: bool, ignore_content: bool, home: str | None
) -> None:
    """Compare two sessions: their steps, tools, files and commands."""
    settings, sources = load_settings(CLIENT_IDS), (baseline, candidate)
    write = print_lines if output is None else OutputFile(output, settings, home, sources).write
    discovery = discover(settings, home)
    before, after = (load_trajectory(source, discovery) for source in sources)
    names = {"baseline_path": clean_name(baseline), "candidate_path": clean_name(candidate)}
    comparison = names | compare(before, after, ignore_content)
    as_json = output is not None and output.lower().endswith(".json")
    write([json.dumps(comparison, indent=2)] if as_json else comparison_report(comparison))
    for source, trajectory in zip(sources, (before, after), strict=True):
        for what, times in gaps_in(trajectory).items():
            warn(f"Not understood: {times} x {what}, in {source}")
    if fail_on_change and comparison["changed"]:
        sys.exit(1)
