"""The command line. Its modules parse and print; they decide nothing."""

import sys

from seance.errors import UserError, reason


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        if sys.argv[1:] == ["status", "--short"]:  # a status bar asks every few seconds, and click is slow to load
            from seance.cli.status_line import status_line

            print(status_line())
        else:
            from seance.cli.group import cli

            cli(prog_name="seance-monitor")
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {reason(error)}" if error.filename else reason(error))


def _fail(message: str) -> None:
    from seance.text import clean

    sys.stderr.write(f"seance-monitor: {clean(message, lines=True)}\n")
    sys.exit(1)
