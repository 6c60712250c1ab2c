"""The command line. Its modules parse and print; they decide nothing."""

import sys

from seance.errors import UserError, reason
from seance.watcher.ask import ask_service


def main() -> None:
    # A client takes exit code 2, which click gives for a mistake in the arguments, as an order to block the call.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from seance.guard import relay

        return relay.main(" ".join(sys.argv[2:]))
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        # A status bar asks every few seconds, and click is slow to load.
        if sys.argv[1:] == ["status", "--short"] and (line := ask_service("short")):
            print(line)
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
