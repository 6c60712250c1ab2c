import json
import sys
from typing import Any

import click

from seance.alerts import AlertFilter
from seance.cli.alert_ids import find_alert, store_with
from seance.cli.common import (
    alert_filter,
    filter_options,
    json_option,
    narrowed,
    narrowing_options,
    warn,
)
from seance.cli.mute import mute_command, mutes_command, unmute_command
from seance.cli.output_file import OutputFile
from seance.configuration import checked_settings
from seance.reports.markdown import alert_report
from seance.reports.terminal import Paint, alert_facts, describe_alert, print_list
from seance.service.current import current_store
from seance.store import Store
from seance.store.schema import WRITERS_TIMEOUT
from seance.text import clean_name, count

_LABEL_WIDTH = len("Attention: ")


@click.group(invoke_without_command=True, epilog="Example: seance-monitor alerts --since 24h --severity critical")
@filter_options
@narrowing_options
@click.option("--all", "everything", is_flag=True, help="Include acknowledged, quiet and muted alerts.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    project: str | None,
    since: float | None,
    severity: str | None,
    everything: bool,
    as_json: bool,
    **narrowing: Any,
) -> None:
    """List the alerts that you have not acknowledged. If no service answers, the logs are read first."""
    ctx.obj = wanted = narrowed(alert_filter(project, since, severity), **narrowing)
    if ctx.invoked_subcommand:
        return
    Store.existing().close()  # This fails for a store that cannot be read, since only it knows what was acknowledged.
    problems: list[str] = []
    with current_store(problems.append, wanted.since) as store:
        for problem in problems:
            warn(problem)
        alerts = store.alerts(wanted._replace(with_muted=everything), unacknowledged=not everything)
        if as_json:
            sys.stdout.writelines(json.dumps(alert.public_fields()) + "\n" for alert in alerts)
            return
        found = print_list(alerts, Paint(sys.stdout), with_quiet=everything or bool(wanted.attentions))
    if not found:
        print("None is stored, but not every log has been checked." if problems else "No alerts.")


@command.command(epilog="Example: seance-monitor alerts show 3f9a1c")
@click.argument("alert_id", metavar="ID")
@json_option
@click.pass_context
def show(ctx: click.Context, /, alert_id: str, as_json: bool) -> None:
    """Show an alert's evidence and its story, from your prompt to the way back. The start of an id will do."""
    from seance.reports.story import story_of  # It loads the rules, which a listing does not need.

    with store_with(alert_id) as store:
        alert = find_alert(store, alert_id)
        acknowledged = store.is_acknowledged(alert.id)
    story = story_of(alert)
    if as_json or (ctx.parent and ctx.parent.params["as_json"]):
        print(json.dumps(alert.public_fields() | {"story": story._asdict()}))
        return
    print(describe_alert(alert, Paint(sys.stdout), with_id=True), end="\n\n")
    for name, value in (
        alert_facts(alert) | story.facts() | ({"Seen": "acknowledged"} if acknowledged else {})
    ).items():
        print(f"{name}:".ljust(_LABEL_WIDTH) + value.replace("\n", "\n" + " " * _LABEL_WIDTH))


@command.command(epilog="Example: seance-monitor alerts recover 3f9a1c ~/recovered")
@click.argument("alert_id", metavar="ID")
@click.argument("folder", type=click.Path())
def recover(alert_id: str, folder: str) -> None:
    """Copy what a snapshot or the log holds of the files that an alert's call destroyed into a new folder."""
    from seance.reports.story import old_texts_of
    from seance.reports.story.old_text import save

    with store_with(alert_id) as store:
        alert = find_alert(store, alert_id)
    for path in save(old_texts_of(alert), folder):
        print(f"Wrote {clean_name(path)}")


@command.command(epilog="Example: seance-monitor alerts ack 3f9a1c 77b0e2")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Acknowledge every alert that `alerts` lists.")
@click.pass_obj
def ack(wanted: AlertFilter, ids: tuple[str, ...], everything: bool) -> None:
    """Acknowledge alerts, so that they are no longer listed or counted."""
    if bool(ids) == everything:
        raise click.UsageError("Give either some ids or --all.")
    with store_with(ids[0], WRITERS_TIMEOUT) if ids else Store.existing(WRITERS_TIMEOUT) as store:
        alerts = (
            store.alerts(wanted, unacknowledged=True)
            if everything
            else (find_alert(store, alert_id) for alert_id in ids)
        )
        chosen = list({alert.id for alert in alerts})
        store.acknowledge(chosen)
    print(f"Acknowledged {count(len(chosen), 'alert')}.")


command.add_command(mute_command)
command.add_command(mutes_command)
command.add_command(unmute_command)


@command.command(epilog="Example: seance-monitor alerts --project . report alerts.md")
@click.argument("path", type=click.Path(dir_okay=False))
@click.pass_obj
def report(wanted: AlertFilter, path: str) -> None:
    """Write a Markdown report of the stored sessions and alerts, acknowledged or not."""
    output = OutputFile(path, checked_settings())
    with current_store(warn, wanted.since) as store:
        sessions = [session for session in store.sessions() if wanted.covers(session.cwd)]
        output.write(alert_report(sessions, store.alerts(wanted), is_filtered=wanted.hides_alerts))
    print(f"Wrote {path}.")
