import json
import shutil
import sys

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import alert_filter, json_option, parse_since, print_lines, project_option, warn
from seance.reports.hits import hit_lines, public_fields
from seance.reports.terminal import Paint
from seance.service.current import current_store
from seance.store.browsing import Span
from seance.store.search import SessionQuery, search
from seance.store.sessions import session_ids
from seance.text import clean, count

_ON_A_TERMINAL, _IN_A_PIPE = 20, 100


@click.command(
    epilog="Example: seance-monitor search refund rounding --project . --since 30d",
    context_settings={"ignore_unknown_options": True},  # A command's own options are words like any other.
)
@click.argument("words", nargs=-1)
@click.option("--file", metavar="PATH", default="", help="Show only sessions that changed this file.")
@project_option
@click.option("--agent", type=click.Choice(CLIENT_IDS), metavar="CLIENT", help="Show only this client's sessions.")
@click.option("--since", callback=parse_since, metavar="AGE", help="Show only sessions active since, say, 7d.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Show at most this many (default {_ON_A_TERMINAL} on a terminal, else {_IN_A_PIPE}).",
)
@json_option
def command(
    words: tuple[str, ...],
    file: str,
    project: str | None,
    agent: str | None,
    since: float | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """Find the sessions that have all these words in their prompts, replies, title, commands or changed files.

    The best come first. Each line starts with a pin, which `resume` and `recap` take. Only the first 32 words count.
    """
    text = " ".join(words)
    if not (text.strip() or file):
        raise click.UsageError("Give some words to search for, or --file.")
    wanted = SessionQuery(text, file, agent or "", since or 0.0, alert_filter(project, None, None).covers)
    with current_store(warn, since) as store:
        hits, total = search(store, wanted, Span(0, limit or (_ON_A_TERMINAL if sys.stdout.isatty() else _IN_A_PIPE)))
        known_ids = session_ids(store)
    if as_json:
        print_lines((json.dumps(public_fields(hit)) for hit in hits), flush=True)
    elif hits:
        width = shutil.get_terminal_size((200, 0)).columns
        print_lines(hit_lines(hits, known_ids, Paint(sys.stdout), width), flush=True)
    else:
        print(clean(f"No session matches: {text} {file}", 300))
    if total > len(hits):
        warn(f"Not shown: {count(total - len(hits), 'more session')}. Add a word, or give --limit {total}.")
