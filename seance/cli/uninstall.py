import click

from seance.setup.installing import uninstall


@click.command(epilog="Example: seance-monitor uninstall --purge")
@click.option("--purge", is_flag=True, help="Also remove all that is stored: alerts, history and snapshots.")
def command(purge: bool) -> None:
    """Remove the wrappers, the service, the skill and the guard's hooks. config.toml stays."""
    line = None
    for line in uninstall(purge):
        print(line)
    if line is None:
        print("Nothing was installed.")
