"""Writing a report or an export, which is as private as the logs that it comes from."""

import os
from collections.abc import Iterable

from seance.paths import replace_file


def write_report(path: str, lines: Iterable[str]) -> None:
    """Only its owner may read it, and a write that fails leaves the earlier one whole. May raise OSError."""
    content = "".join(f"{line}\n" for line in lines).encode(errors="replace").decode()
    is_descriptor = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    if is_descriptor or (os.path.exists(path) and not os.path.isfile(path)):  # A pipe or a device cannot be replaced.
        with open(path, "w", encoding="utf-8") as file:
            file.write(content)
    else:
        replace_file(os.path.realpath(path), content)
