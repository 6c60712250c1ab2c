"""`alerts mute`, `mutes` and `unmute`. Each loads the editor itself, since a listing should not wait for that."""

import json
import sys

import click

from seance.cli.alert_ids import find_alert, store_with
from seance.cli.common import json_option, warn
from seance.errors import UserError
from seance.paths import abbreviate, config_file
from seance.reports.terminal import Paint, print_list
from seance.service.current import current_store
from seance.store import Store
from seance.store.schema import WRITERS_TIMEOUT
from seance.text import clean_name, count


@click.command("mute", epilog="Example: seance-monitor alerts mute 3f9a1c --scope project")
@click.argument("alert_id", metavar="ID")
@click.option(
    "--scope",
    type=click.Choice(["target", "project", "everywhere"]),
    default="target",
    show_default=True,
    help="Only this file or command, the whole rule in this project, or the rule in every project.",
)
def mute_command(alert_id: str, scope: str) -> None:
    """Hide alerts like this one, and let the guard pass such calls. It is written into config.toml."""
    from seance.editing.muting import Scope, mute

    with store_with(alert_id, WRITERS_TIMEOUT) as store:
        alert = find_alert(store, alert_id)
        added = mute(alert, store, Scope(scope))
    print(f"Added to {abbreviate(config_file())}:\n\n{added.as_toml()}\n")
    print(f"To undo it: seance-monitor alerts unmute {alert.id}")


@click.command("mutes", epilog="Example: seance-monitor alerts mutes")
@click.argument("mute_id", metavar="[ID]", default="")
@json_option
@click.pass_context
def mutes_command(ctx: click.Context, /, mute_id: str, as_json: bool) -> None:
    """List what is muted, and how many alerts each mute hides. With a mute's id, list those alerts."""
    from seance.editing.mute_list import list_mutes

    with current_store(warn) as store:
        mutes = [listed for listed in list_mutes(store) if listed.mute.id.startswith(mute_id)]
    if mute_id and len(mutes) != 1:
        raise UserError(f"{'More than one' if mutes else 'No'} mute has the id {mute_id}. `alerts mutes` lists them.")
    if as_json or (ctx.parent and ctx.parent.params["as_json"]):
        sys.stdout.writelines(json.dumps(one.public_fields()) + "\n" for one in (mutes[0].hidden if mute_id else mutes))
        return
    for listed in mutes:
        hidden = count(len(listed.hidden), "alert")
        print(f"[{listed.mute.id}] {clean_name(listed.mute.rule)} {listed.reach}: hides {hidden}")
    if mute_id:
        print_list(iter(mutes[0].hidden), Paint(sys.stdout), with_quiet=True)
    else:
        print("\n`alerts mutes ID` lists them, and `alerts unmute ID` undoes a mute." if mutes else "Nothing is muted.")


@click.command("unmute", epilog="Example: seance-monitor alerts unmute 3f9a1c")
@click.argument("wanted", metavar="ID")
def unmute_command(wanted: str) -> None:
    """Take a mute out of config.toml. ID is the mute's, or that of the alert that you muted."""
    from seance.editing.muting import unmute

    with Store.existing(WRITERS_TIMEOUT) as store:
        removed = unmute(wanted, store)
    print(f"Removed from {abbreviate(config_file())}:", *(one.as_toml() for one in removed), sep="\n\n")
