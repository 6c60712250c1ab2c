"""Whether a notice has a way to reach the user. Nothing is shown or run."""

import os
import shutil

from seance.notify import desktop
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check

_ADDED = (
    "Install PyGObject (python3-gi). It adds the question or the alert's detail, a click that goes to the pane,\n"
    "one pop-up for a burst of alerts, and the removal of a notice that you have answered."
)


def check_desktop() -> Check:
    if desktop.server_answers():
        return Check("Notifications", OK, "an agent's own pane, else the desktop through D-Bus")
    if not desktop.bus_address():
        cause, remedy = "there is no session bus", "Over SSH, use tmux or set a command under [notifications]."
    elif not desktop.load_pydbus():
        cause, remedy = "nothing here can speak to it", "Install PyGObject (python3-gi), or at least notify-send."
        if shutil.which("notify-send"):
            return Check("Notifications", NOTE, "the desktop gets only headlines, through notify-send", _ADDED)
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
