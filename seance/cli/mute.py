"""`alerts mute` and `alerts unmute`. Each loads the editor itself, since a listing should not wait for that."""

import click

from seance.cli.alert_ids import find_alert, store_with
from seance.paths import abbreviate, config_file
from seance.store import Store
from seance.store.schema import WRITERS_TIMEOUT


@click.command("mute", epilog="Example: seance-monitor alerts mute 3f9a1c")
@click.argument("alert_id", metavar="ID")
def mute_command(alert_id: str) -> None:
    """Ignore this rule, in this project, for exactly this file or command. It is written into config.toml."""
    from seance.editing.muting import mute

    with store_with(alert_id, WRITERS_TIMEOUT) as store:
        alert = find_alert(store, alert_id)
        ignore = mute(alert, store)
    print(f"Added to {abbreviate(config_file())}:\n\n{ignore.as_toml()}\n")
    print(f"To undo it: seance-monitor alerts unmute {alert.id}")


@click.command("unmute", epilog="Example: seance-monitor alerts unmute 3f9a1c")
@click.argument("alert_id", metavar="ID")
def unmute_command(alert_id: str) -> None:
    """Take out of config.toml what `alerts mute` wrote for this alert."""
    from seance.editing.muting import unmute

    with Store.existing(WRITERS_TIMEOUT) as store:
        ignores = unmute(alert_id, store)
    print(f"Removed from {abbreviate(config_file())}:", *(ignore.as_toml() for ignore in ignores), sep="\n\n")
