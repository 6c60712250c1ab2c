import json
import os
import sys
import threading

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import Seconds, discover, json_option, print_lines, warn
from seance.live.jump import describe
from seance.reports.row_formats import row_as_json
from seance.service.queries import follow
from seance.service.verifying import objections
from seance.service.wait_command import Result, wait_for
from seance.settings import load_settings

_ENDINGS = (Result.COMPLETED, Result.ASKED, Result.FAILED, Result.INTERRUPTED)
_UNTIL = {"any": (*_ENDINGS, Result.INPUT), "idle": _ENDINGS, "input": (Result.INPUT, Result.ASKED), "exit": ()}


@click.command(epilog="Example: seance-monitor wait shop --verified --timeout 600 && git push")
@click.argument("agent", required=False)
@click.option(
    "--until",
    type=click.Choice(list(_UNTIL)),
    default="any",
    help="Wait for the turn's end (idle), a question or approval (input), either (any, the default), or the exit.",
)
@click.option("--next", "skip_present", is_flag=True, help="Pass over the state that the agent is in now.")
@click.option("--verified", is_flag=True, help="Succeed only if the checks passed on the code as it stands.")
@click.option("--timeout", type=Seconds(), help="Give up after this many seconds.")
@json_option
def command(
    agent: str | None, until: str, skip_present: bool, verified: bool, timeout: float | None, as_json: bool
) -> None:
    """Block until an agent's turn ends or it needs input.

    AGENT is a pid, pane, client, project or session id. The exit code is 0 completed, 3 needs input, 4 asked,
    5 failed, 6 interrupted, 7 died, 8 exited, 9 completed but not verified, or 124 timed out.
    """
    settings = load_settings(CLIENT_IDS)
    time_is_up = os.eventfd(0, os.EFD_CLOEXEC)
    if timeout:
        timer = threading.Timer(timeout, os.eventfd_write, [time_is_up, 1])
        timer.daemon = True
        timer.start()
    result, row = wait_for(follow(warn, time_is_up), agent, _UNTIL[until], skip_present)
    faults = objections(row, discover(settings, None, warn), settings, warn) if verified and not result else []
    result = Result.UNVERIFIED if faults else result
    word, reason = result.name.lower(), describe(row) if result is Result.DIED else ", ".join(faults)
    fields = row_as_json(row) | {"result": word} | ({"unverified": faults} if verified else {})
    print_lines([json.dumps(fields, indent=2) if as_json else ": ".join(filter(None, (word, reason, row.message)))])
    sys.exit(result.value)
