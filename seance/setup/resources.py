"""The files that we ship, and the command that runs us."""

import os
import sys
from pathlib import Path


def shipped(name: str) -> Path:
    """A wheel keeps `wrappers/` and `systemd/` in this package. A checkout keeps them at its top."""
    packaged = Path(__file__).parent / name
    return packaged if packaged.exists() else Path(__file__).parents[2] / name


def own_command() -> list[str]:
    """By absolute path, so that it works whatever PATH holds."""
    script = Path(sys.executable).with_name("seance-monitor")
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-E", "-P", "-m", "seance"]
