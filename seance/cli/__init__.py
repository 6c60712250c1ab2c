"""The command line. Its modules parse and print; they decide nothing."""

import gc
import sys

from seance.cli import streams
from seance.errors import OutputError, TryAgainError, UserError, explain
from seance.live.ask_service import ask_service

INTERRUPTED = 130  # the exit code after Ctrl-C
SERVICE_IS_SILENT = "service is silent"  # This tells `status` that the service has been waited for already.


def main() -> None:
    # A client takes exit code 2, which click gives for a mistake in the arguments, as an order to block the call.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from seance.guard import relay

        return relay.main(*sys.argv[2:])
    streams.prepare()
    try:
        try:
            _run()
        except TryAgainError:
            _run()
        finally:
            gc.freeze()  # Collecting at exit would take a tenth of a short command's time.
            streams.finish()
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except UserError as error:
        _fail(str(error))
    except OutputError as error:
        _fail(f"Cannot write to standard output: {explain(error)}")
    except OSError as error:
        _fail(explain(error))


def _run() -> None:
    # A status bar asks every few seconds, and click is slow to load.
    is_for_a_bar = sys.argv[1:] == ["status", "--short"]
    if is_for_a_bar and (line := ask_service("short")):
        print(line)
    else:
        from seance.cli.group import cli

        cli(prog_name="seance-monitor", obj=SERVICE_IS_SILENT if is_for_a_bar else None)


def _fail(message: str) -> None:
    from seance.text import clean

    sys.stderr.write(f"seance-monitor: {clean(message, lines=True)}\n")
    sys.exit(1)
