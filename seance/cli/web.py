import click

from seance.cli.common import warn
from seance.configuration import checked_settings
from seance.web.server import serve

_DEFAULT_PORT = 7313


@click.command(epilog="Example: seance-monitor web --port 0 --no-browser")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_DEFAULT_PORT,
    metavar="N",
    help=f"The port on 127.0.0.1 (default {_DEFAULT_PORT}). 0 picks a free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(port: int, no_browser: bool) -> None:
    """Show who needs you, a timeline, receipts and alerts in the browser.

    The first line of output is the address. It holds a token, which lets anyone who has it read your agents' logs.
    """

    def announce(address: str) -> None:
        print(address, flush=True)
        warn("Keep that address to yourself. Ctrl-C stops the server.")

    serve(port, checked_settings(), announce, warn, opens_browser=not no_browser)
