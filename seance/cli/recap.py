import json
import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable

import click
import msgspec

from seance.agentbench.trajectory import find_logs
from seance.alerts import AlertFilter
from seance.cli.common import alert_filter, discover, home_option, json_option, parse_since, project_option, warn
from seance.configuration import checked_settings
from seance.errors import UserError
from seance.indexer.catch_up import in_memory, with_less_gc
from seance.indexer.named import history_of, is_own_home, pinned_history, with_subagents
from seance.indexer.warnings import Warnings
from seance.live.rows import live_agents
from seance.paths import abbreviate
from seance.reports.recap import SessionRecap, recap, recap_of_active
from seance.reports.recap.needs import in_order
from seance.reports.recap.news import DAY, horizon, note_seen, unseen
from seance.reports.recap.now import as_they_stand
from seance.reports.recap.screen import in_full, overview
from seance.reports.terminal import Paint
from seance.service.current import current_store
from seance.service.queries import agent_rows
from seance.sessions.discovery import Discovery, Warn, cannot_read, written_since
from seance.settings import Settings
from seance.store import Store
from seance.store.positions import not_understood
from seance.store.turns import StoredLog, excluded_log_keys, logs_with_keys


@click.command(epilog="Example: seance-monitor recap --since 8h --project .")
@click.argument("sources", metavar="[LOG-OR-PIN]...", nargs=-1)
@click.option("--since", callback=parse_since, metavar="AGE", help="Show only turns newer than, say, 8h or 2026-12-01.")
@click.option(
    "--new", is_flag=True, help="Show only what has happened since --new last showed it, or at first in 24 hours."
)
@project_option
@home_option
@json_option
@with_less_gc()
def command(
    sources: tuple[str, ...], since: float | None, new: bool, project: str | None, home: str | None, as_json: bool
) -> None:
    """Say what each agent did, with whatever needs you first.

    A blocked agent leads, then an alert that interrupts, a failed turn, a failed check and a question. Once an agent
    has quit, only its alerts or its death need you.

    It covers the sessions that were active in the last 24 hours. Name a log, or a pin such as
    claude-code:<session id>, to see the receipt of each of its turns.
    """
    settings, wanted, warnings = checked_settings(), alert_filter(project, since, None), Warnings(warn)
    discovery, a_day_ago = discover(settings, home, warnings), time.time() - DAY
    if new:
        with Store.existing() as store:
            oldest_new = horizon(store)
        wanted = wanted._replace(since=oldest_new if since is None else since)
    if sources:
        named = (one for source in sources for one in _named(source, wanted, discovery, settings, warnings))
        recaps = list({(one.turns[-1].own.log.key, len(one.turns)): one for one in named}.values())
    else:
        recaps = _recent(a_day_ago if wanted.since is None else wanted.since, wanted, discovery, settings, warnings)
    if new:
        with Store.existing() as store:
            recaps = unseen(store, recaps)
    agents = (
        [] if not recaps else live_agents(discovery, settings) if home else agent_rows(discovery, settings, warnings)
    )
    ranked = in_order(as_they_stand(recaps, settings.snapshots), agents)
    paint, (columns, height) = Paint(sys.stdout), shutil.get_terminal_size((160, 0))
    lines: Iterable[str]
    if as_json:
        lines = (json.dumps(msgspec.to_builtins(one.public_fields())) for one in ranked)
    elif not ranked:
        advice = "" if sources else " Try a longer span, such as --since 7d."
        lines = ["Nothing is new." if new else f"No turns were found.{advice}"]
    elif sources:
        lines = in_full(ranked, paint, columns)
    else:  # What --new left out would never be shown.
        lines = overview(ranked, paint, columns, height if sys.stdout.isatty() and not new else None)
    sys.stdout.writelines(f"{line}\n" for line in lines)
    if new:
        sys.stdout.flush()  # If the reader has gone, this raises, and the turns stay new.
        is_filtered = sources or project or home or since is not None
        with Store.open() as store:
            note_seen(store, recaps, oldest_new if is_filtered else a_day_ago)


def _recent(
    since: float, wanted: AlertFilter, discovery: Discovery, settings: Settings, warn: Warn
) -> list[SessionRecap]:
    """What the shared store may not hold is read from its logs."""

    def recaps_in(store: Store) -> list[SessionRecap]:
        recaps = recap_of_active(store, since, wanted)
        _name_gaps(store, (part.log for one in recaps for turn in one.turns for part in turn.parts), warn)
        return recaps

    stored, logs = [], written_since(discovery.logs(), since)
    if is_own_home(discovery):
        with current_store(warn, since) as store:
            stored, excluded = recaps_in(store), excluded_log_keys(store, since)
        if not excluded:
            return stored
        logs = (log for log in discovery.logs() if log.key in excluded)
    with in_memory(logs, settings, warn) as store:
        return stored + recaps_in(store)


def _named(
    source: str, wanted: AlertFilter, discovery: Discovery, settings: Settings, warn: Warn
) -> list[SessionRecap]:
    try:
        if ":" in source and not os.path.lexists(source):
            with pinned_history(source, discovery, settings, warn) as (store, stored):
                _name_gaps(store, stored, warn)
                return recap(store, stored, wanted)
        logs = with_subagents(find_logs(source, discovery))
    except OSError as error:
        raise UserError(cannot_read(error.filename or source, error)) from error
    with history_of(logs, discovery, settings, warn) as store:
        _name_gaps(store, stored := logs_with_keys(store, (log.key for log in logs)), warn)
        return recap(store, stored, wanted)


def _name_gaps(store: Store, logs: Iterable[StoredLog], warn: Warn) -> None:
    for key in sorted({log.key for log in logs}):
        for _, counts in not_understood(store, key):
            kinds = ", ".join(f"{times} x {what}" for what, times in Counter(counts).most_common(3))
            warn(f"Not understood in {abbreviate(key)}: {kinds}")
