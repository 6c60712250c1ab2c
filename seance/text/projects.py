"""Short names for project folders."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


def project_names(folders: Iterable[str]) -> dict[str, str]:
    """Each folder's own name, with as many of its parents as tell it from the others."""
    paths = {folder: PurePath(folder).parts for folder in set(folders)}
    sharing = Counter(parts[start:] for parts in paths.values() for start in range(len(parts)))

    def name(parts: tuple[str, ...]) -> str:
        ends = (parts[start:] for start in reversed(range(len(parts))))
        return str(PurePath(*next((end for end in ends if sharing[end] == 1), parts))) if parts else "-"

    return {folder: name(parts) for folder, parts in paths.items()}
