import io

import click

from seance.cli.common import warn
from seance.configuration import checked_settings
from seance.settings import WEB_PORT
from seance.web.server import serve


@click.command(epilog="Example: seance-monitor web --port 0 --no-browser")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=WEB_PORT,
    metavar="N",
    help=f"The port on 127.0.0.1 (default {WEB_PORT}). 0 picks a free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(port: int, no_browser: bool) -> None:
    """Show who needs you, a timeline, receipts and alerts in the browser.

    The first line of output is the address. It holds a token, which lets anyone who has it read your agents' logs
    and answer their requests. With `origin` under [web] in config.toml, the address for a phone follows, as a QR code.
    """

    def announce(address: str, remote: str = "") -> None:
        print(address, flush=True)
        if remote:
            click.echo(f"{remote}\n{_qr_code(remote)}")
        warn("Keep that address to yourself. Ctrl-C stops the server.")

    serve(port, checked_settings(), announce, warn, opens_browser=not no_browser)


def _qr_code(text: str) -> str:
    """The blocks are the code's light parts, so the colours are fixed, whatever the terminal's are."""
    import segno

    segno.make_qr(text).terminal(drawing := io.StringIO(), compact=True)
    return "\n".join(click.style(line, fg="bright_white", bg="black") for line in drawing.getvalue().splitlines())
