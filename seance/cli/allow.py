import click

from seance.cli.alert_ids import find_alert
from seance.guard.allowing import allow
from seance.store import Store
from seance.text import clean


@click.command(epilog="Example: seance-monitor allow 3fa85f64")
@click.argument("alert_id", metavar="ID")
def command(alert_id: str) -> None:
    """Let a call that the guard stopped through once, if the agent makes exactly that call again within a day."""
    with Store.existing() as store:
        alert = find_alert(store, alert_id)
        allow(store, alert)
    print(f"Allowed once in {alert.cwd}: {clean(alert.command or alert.path or alert.evidence, 300)}")
    print("Tell the agent to try again.")
