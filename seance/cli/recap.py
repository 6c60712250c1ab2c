import json
import shutil
import sys
import time

import click
import msgspec

from seance.agentbench.trajectory import find_logs
from seance.cli.common import alert_filter, discover, home_option, json_option, parse_since, print_lines, warn
from seance.configuration import checked_settings
from seance.errors import UserError
from seance.indexer.warnings import Warnings
from seance.reports.recap import alerts_in, recap, recent_logs, with_helpers
from seance.reports.recap.needs import in_order
from seance.reports.recap.screen import in_full, overview
from seance.reports.terminal import Paint
from seance.sessions.discovery import cannot_read

_DAY = 86400


@click.command(epilog="Example: seance-monitor recap --since 8h --project .")
@click.argument("sources", metavar="[LOG-OR-PIN]...", nargs=-1)
@click.option("--since", callback=parse_since, metavar="AGE", help="Show only turns newer than, say, 8h or 2026-12-01.")
@click.option("--project", type=click.Path(), help="Show only sessions whose folder is under this one.")
@home_option
@json_option
def command(
    sources: tuple[str, ...], since: float | None, project: str | None, home: str | None, as_json: bool
) -> None:
    """Say what each agent did, with whatever needs you first.

    It covers the sessions that were active in the last 24 hours. Name a log, or a pin such as
    claude-code:<session id>, to see the receipt of each of its turns.
    """
    settings, wanted, warnings = checked_settings(), alert_filter(project, since, None), Warnings(warn)
    discovery = discover(settings, home, warnings)
    try:
        logs = with_helpers(log for source in sources for log in find_logs(source, discovery))
    except OSError as error:
        raise UserError(cannot_read(error.filename or " or ".join(sources), error)) from error
    written_since = 0.0 if sources else time.time() - _DAY if since is None else since
    logs = logs or recent_logs(discovery, written_since, wanted)
    sessions = recap(logs, alerts_in(logs, settings, warnings), wanted, warnings, written_since)
    ranked = in_order(sessions, discovery, settings)
    paint, (columns, lines) = Paint(sys.stdout), shutil.get_terminal_size((160, 0))
    if as_json:
        print_lines(json.dumps(msgspec.to_builtins(one.session.public_fields())) for one in ranked)
    elif not ranked:
        print("No turns were found." + ("" if sources else " Try a longer span, such as --since 7d."))
    elif sources:
        print_lines(in_full(ranked, paint, columns))
    else:
        print_lines(overview(ranked, paint, columns, lines if sys.stdout.isatty() else None))
