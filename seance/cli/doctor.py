import sys
import textwrap

import click

from seance.outputs.terminal import GREEN, RED, YELLOW, Paint
from seance.setup.doctor import run_checks
from seance.setup.doctor.check import NOTE, OK, PROBLEM
from seance.text import clean

_STYLES = {OK: GREEN, NOTE: YELLOW, PROBLEM: RED}


@click.command(epilog="Example: seance-monitor doctor")
def command() -> None:
    """Check the set-up, and explain each live agent's state. Exits 1 if something is broken."""
    paint, broken = Paint(sys.stdout), False
    for check in run_checks():
        print(
            f"{paint(f'{check.verdict:<8}', _STYLES[check.verdict])}{check.topic}: {clean(check.finding)}", flush=True
        )
        if check.remedy:
            print(textwrap.indent(clean(check.remedy, lines=True), " " * 10))
        broken = broken or check.verdict == PROBLEM
    sys.exit(broken)
