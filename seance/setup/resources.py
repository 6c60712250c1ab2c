"""The files that we ship, and the command that runs us."""

import os
import sys
from pathlib import Path


def shipped(name: str) -> Path:
    """The path of `wrappers` or `systemd`: in this package in a wheel, and at the top of a checkout."""
    packaged = Path(__file__).parent / name
    return packaged if packaged.exists() else Path(__file__).parents[2] / name


def own_command() -> list[str]:
    """The command line that runs seance-monitor. Its path is absolute, so that it works whatever PATH holds."""
    script = Path(sys.executable).with_name("seance-monitor")
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-E", "-P", "-m", "seance"]
