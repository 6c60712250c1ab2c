import sys
import textwrap

import click

from seance.cli.common import print_lines
from seance.reports.terminal import GREEN, RED, YELLOW, Paint
from seance.setup.doctor import run_checks
from seance.setup.doctor.check import NOTE, OK, PROBLEM
from seance.text import clean

_STYLES = {OK: GREEN, NOTE: YELLOW, PROBLEM: RED}


@click.command(epilog="Example: seance-monitor doctor")
def command() -> None:
    """Check the set-up, and explain each live agent's state. Exits 1 if something is broken."""
    paint, broken = Paint(sys.stdout), False
    for check in run_checks():
        verdict = paint(check.verdict.ljust(8), _STYLES[check.verdict])
        remedy = textwrap.indent(clean(check.remedy, lines=True), " " * 10)
        print_lines(filter(None, [f"{verdict}{check.topic}: {clean(check.finding)}", remedy]), flush=True)
        broken = broken or check.verdict == PROBLEM
    sys.exit(broken)
