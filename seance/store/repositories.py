"""Which repository a file outside the project belongs to, so that the writes to one count as one target."""

import os
from pathlib import PurePosixPath

from seance.paths import is_under
from seance.rules.actions import Place


def repository_of(path: str, place: Place) -> str:
    """The result is empty if the file is in none. A home or /etc under version control does not count as one."""
    folders = [str(folder) for folder in PurePosixPath(path).parents if folder.is_absolute()]
    folders = [folder for folder in folders if not is_under(place.home, folder) and folder != "/etc"]
    if root := next((folder for folder in folders if os.path.lexists(f"{folder}/.git")), ""):
        return root
    # The log may be old, or from another machine. A folder beside the project is then taken for a repository.
    parent = os.path.dirname(place.project)
    sibling = next((folder for folder in folders if os.path.dirname(folder) == parent != "/"), "")
    return "" if os.path.basename(sibling).startswith(".") or os.path.lexists(sibling) else sibling
