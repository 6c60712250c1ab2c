"""Which files are scratch, or can be made again."""

import re

from seance.paths import is_under
from seance.shell.actions import Place, resolve
from seance.shell.regenerable import REGENERABLE

ROUTINE = "This looks like routine clean-up of files that can be made again."
_TEMPORARY_NAME = re.compile(r"(?i)\$\(?\w*(?:te?mp|scratch)")


def is_scratch(path: str, place: Place) -> bool:
    """Whether a path is in a temporary folder, or starts with a variable that is named like one."""
    return place.is_temporary(path) or bool(_TEMPORARY_NAME.match(path))


def is_regenerable(target: str, cwd: str, place: Place) -> bool:
    path = resolve(target, cwd)
    if is_scratch(path, place):
        return True
    inside = is_under(path, place.project) or not path.startswith("/")
    names = path.removeprefix(place.project).split("/")
    # Outside the project, a folder higher up that happens to be called "build" proves nothing.
    if not inside:
        names = [
            *names[-2 if names[-1] == "*" else -1 :],
            *{".cache", "node_modules", "DerivedData"}.intersection(names),
        ]
    return any(REGENERABLE.fullmatch(name.strip("*") if name.count("*") == 2 else name) for name in names)
