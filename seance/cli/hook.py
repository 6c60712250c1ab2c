import click

from seance.guard import relay


@click.command(epilog="Example: seance-monitor hook claude-code <payload.json")
@click.argument("client")
@click.option(
    "--timeout",
    default=relay.DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long the client waits for an answer.",
)
def command(client: str, timeout: int) -> None:
    """Judge the call in a hook's payload, which comes on standard input. `install --hooks` has clients run this.

    It prints the client's own form of objection, or nothing, and always exits with 0.
    """
    relay.main(client, f"--timeout={timeout}")
