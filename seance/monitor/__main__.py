"""python -m seance.monitor AGENT PID [LAUNCH-TIME [OVERRIDES]], or --clear KEY."""

import os
import sys
import traceback
from contextlib import suppress


def main() -> None:
    # The agent's terminal, and any pipe that it inherited, are released before anything slow is loaded.
    with suppress(OSError):
        os.setsid()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))

    from seance.live.wrapped import WrappedLaunch
    from seance.monitor.diagnostics import log
    from seance.monitor.loop import run
    from seance.terminals import SeancePane

    if not (pane := SeancePane.from_variables(os.environ)):
        return
    try:
        if sys.argv[1] == "--clear":
            pane.set_pill(sys.argv[2], "", None)
        else:
            run(WrappedLaunch.from_arguments(*sys.argv[1:]), pane)
    except Exception:  # noqa: BLE001 - there is no terminal to print it in
        log(traceback.format_exc())


main()
