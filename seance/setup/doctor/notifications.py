"""Whether a notice has a way to reach the user. Nothing is shown or run."""

import os
import shutil

from seance.outputs import desktop
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check


def check_desktop() -> Check:
    if route := desktop.route():
        return Check("Notifications", OK, f"an agent's own pane, else the desktop through {route}")
    if not desktop.bus_address():
        cause, remedy = "there is no session bus", "Over SSH, use tmux or set a command under [notifications]."
    elif not desktop.load_pydbus() and not shutil.which("notify-send"):
        cause, remedy = "nothing here can speak to it", "Install PyGObject (python3-gi) or notify-send."
    else:
        cause = "no notification server answers on the session bus"
        remedy = "Start one, such as mako or dunst. If one runs, it or the bus hangs: restart that."
    return Check("Notifications", NOTE, f"none reaches the desktop, because {cause}", remedy)


def check_command(program: str) -> Check:
    """The arguments are left out, because they may hold a token."""
    if found := shutil.which(os.path.expanduser(program)):
        return Check("Notifications", OK, f"your command's program is {found}")
    return Check(
        "Notifications",
        PROBLEM,
        f"your command's program, {program}, was not found or is not executable",
        "Give its full path in [notifications] command. The service does not have your shell's PATH.",
    )
