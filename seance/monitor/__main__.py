"""python -m seance.monitor AGENT PID [LAUNCH-TIME [OVERRIDES]], or --clear KEY."""

import os
import sys
from contextlib import suppress


def main() -> None:
    # First of all, let go of the agent's terminal and of any pipe that it inherited.
    with suppress(OSError):
        os.setsid()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))

    from seance.terminals.seance import Pane

    if not (pane := Pane.from_variables(os.environ)):
        return
    if sys.argv[1] == "--clear":
        pane.clear_pill(sys.argv[2])
        return

    from seance.monitor.diagnostics import note
    from seance.monitor.launch import Launch
    from seance.monitor.loop import run

    try:
        run(Launch.from_arguments(*sys.argv[1:]), pane)
    except Exception:  # noqa: BLE001 - there is no terminal to print it in
        import traceback

        note(traceback.format_exc())


main()
