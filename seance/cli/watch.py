import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import click

from seance.alerts import Alert, AlertFilter
from seance.cli import INTERRUPTED
from seance.cli.common import (
    alert_filter,
    discover,
    filter_options,
    home_option,
    interval_option,
    narrowed,
    narrowing_options,
    warn,
)
from seance.cli.output_file import OutputFile
from seance.configuration import checked_settings, settings_in_force
from seance.indexer.alert_stream import Update
from seance.indexer.warnings import Warnings
from seance.reasons import Reason
from seance.reports.markdown import Facts, alert_report
from seance.reports.progress import ProgressBar
from seance.reports.terminal import Paint, describe_alert, print_history
from seance.service.watch import AlertWatch, WatchRequest
from seance.sessions.discovery import written_since


@click.command(epilog="Example: seance-monitor watch --once --project . --fail-on-alert")
@filter_options
@narrowing_options
@click.option("--all", "everything", is_flag=True, help="Show quiet alerts too, and the whole of a long history.")
@click.option("--once", is_flag=True, help="Report the history and exit.")
@click.option("--live-only", is_flag=True, help="Skip the history.")
@interval_option
@click.option("--fail-on-alert", is_flag=True, help="Exit 1 if any critical alert was raised.")
@click.option("--digest", type=click.Path(dir_okay=False, writable=True), help="On exit, write a Markdown report here.")
@home_option
@click.option("--json", "as_json", is_flag=True, help="Print one alert a line as JSON, and nothing else.")
@click.option("--notify/--no-notify", default=None, help="Raise notifications (default: on, but off with --once).")
def command(
    project: str | None,
    since: float | None,
    severity: str | None,
    once: bool,
    live_only: bool,
    interval: float,
    fail_on_alert: bool,
    digest: str | None,
    home: str | None,
    as_json: bool,
    notify: bool | None,
    everything: bool,
    **narrowing: Any,
) -> None:
    """Check agents' recorded sessions for actions that you would object to, then keep watching."""
    if digest and not os.path.isdir(folder := os.path.dirname(os.path.abspath(digest))):
        raise click.BadParameter(f"there is no folder {folder}.", param_hint="--digest")
    settings, warnings = checked_settings(), Warnings(warn)
    report = OutputFile(digest, settings, home) if digest else None
    if once and live_only:
        warn("Nothing is checked: --once reports only the history, which --live-only skips.")
    wanted = narrowed(alert_filter(project, since, severity), **narrowing)
    options = WatchRequest(wanted, once, live_only, interval, not once if notify is None else notify)
    view = _JsonDisplay() if as_json else _TextDisplay(everything or bool(wanted.attentions), any(narrowing.values()))
    began = time.time()
    watch = AlertWatch(partial(discover, home=home, warn=warnings), settings, options, view, warnings)
    with closing(watch):
        with suppress(BrokenPipeError):
            watch.run()
        view.progress.close()
        if report:
            _write_report(
                watch, options.wanted._replace(since=began) if live_only else options.wanted, live_only, report
            )
    if code := 1 if fail_on_alert and watch.raised_critical else INTERRUPTED if once and not watch.finished else 0:
        sys.exit(code)


def _write_report(watch: AlertWatch, wanted: AlertFilter, live_only: bool, report: OutputFile) -> None:
    """A scan that was cut short gets no receipts, since they would need the rest of it."""
    from msgspec.structs import replace

    from seance.indexer.catch_up import in_memory
    from seance.indexer.named import is_own_home
    from seance.reports.recap import recap_of_active
    from seance.service.current import current_store
    from seance.turns.receipt_lines import receipt_facts

    def ignore(_: str) -> None:
        """The scan has given the same warnings."""

    alerts, receipts = list(watch.alerts()), defaultdict[tuple[str, str], list[Facts]](list)
    if watch.finished:
        logs, shown = written_since(watch.discovery.logs(), wanted.since), {alert.id for alert in alerts}
        # Skipping history must not move the shared positions.
        is_shared = is_own_home(watch.discovery) and not live_only
        settings = settings_in_force().settings
        with current_store(ignore, wanted.since) if is_shared else in_memory(logs, settings, ignore) as store:
            for session, turns in recap_of_active(store, wanted.since or 0.0, wanted):
                for receipt in (turn.receipt() for turn in turns):
                    facts = receipt_facts(replace(receipt, alerts=tuple(filter(shown.__contains__, receipt.alerts))))
                    receipts[session.agent, session.session_id].append(facts)
    report.write(alert_report(watch.sessions(), alerts, receipts, wanted.hides_alerts))


class _JsonDisplay:
    """Standard output holds alerts alone."""

    def __init__(self) -> None:
        self.progress = ProgressBar()

    def found(self, clients: list[str], sessions: int | None) -> None:
        self.progress.close()

    def history(self, alerts: Iterator[Alert]) -> None:
        sys.stdout.writelines(json.dumps(alert.public_fields()) + "\n" for alert in alerts)
        sys.stdout.flush()

    def reloaded(self) -> None:
        self.progress.close()
        warn("Reloaded the settings.")

    def watching(self) -> None:
        print("Watching for new agent activity... (Ctrl+C to stop)", file=sys.stderr, flush=True)

    def update(self, update: Update) -> None:
        print(json.dumps(update.alert.public_fields()), flush=True)


class _TextDisplay(_JsonDisplay):
    def __init__(self, with_quiet: bool, is_narrowed: bool) -> None:
        super().__init__()
        self._with_quiet, self._in_full = with_quiet, with_quiet or is_narrowed
        self._paint = Paint(sys.stdout)

    def found(self, clients: list[str], sessions: int | None) -> None:
        self.progress.close()
        print(f"Found: {', '.join(clients)}")
        if sessions is not None:
            print(f"Checked {sessions} recorded session(s).")

    def history(self, alerts: Iterator[Alert]) -> None:
        print_history(alerts, self._paint, self._with_quiet, self._in_full)
        sys.stdout.flush()

    def watching(self) -> None:
        print("Watching for new agent activity... (Ctrl+C to stop)", flush=True)

    def update(self, update: Update) -> None:
        is_new_act = not update.alert.is_quiet or update.alert.reason == Reason.SAME_REVIEW
        if self._with_quiet or is_new_act or update.is_correction:
            print(describe_alert(update.alert, self._paint), flush=True)
