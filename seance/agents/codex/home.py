"""Codex's own folder, for which Séance's wrapper puts a temporary folder of links in each pane."""

import os
from contextlib import suppress

from seance.paths import Home

SEANCE_HOMES = ".cache/seance-codex"


def real_home(home: Home) -> str:
    """In a Séance pane this is the folder that the links lead to."""
    folder = home.folder(".codex", "CODEX_HOME")
    if os.path.realpath(os.path.dirname(folder)) != os.path.realpath(home.folder(SEANCE_HOMES)):
        return folder
    with suppress(OSError), os.scandir(folder) as entries:
        for link in filter(os.DirEntry.is_symlink, entries):
            return os.path.dirname(os.path.join(folder, os.readlink(link)))
    return home.folder(".codex")
