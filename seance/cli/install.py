import click

from seance.configuration import checked_settings
from seance.setup.installing import install


@click.command(epilog="Example: seance-monitor install --skill")
@click.option("--no-service", is_flag=True, help="Leave the systemd unit alone.")
@click.option("--skill", is_flag=True, help="Also install the skill that teaches agents to use `observe`.")
@click.option("--hooks", is_flag=True, help="Also add the guard's hooks to each client, to stop a disaster beforehand.")
def command(no_service: bool, skill: bool, hooks: bool) -> None:
    """Write the wrappers, start the service, and print the line for your shell's rc file."""
    for line in install(checked_settings(), service=not no_service, skill=skill, hooks=hooks):
        print(line)
