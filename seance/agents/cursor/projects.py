"""Finding a Cursor project's path. No record holds it, and its folder's name cannot be reversed."""

import os
import re
from contextlib import suppress
from functools import lru_cache

_SHORTENED = re.compile(r"(.{40,})-[0-9a-f]{7}")


def folder_name(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def project_above(path: str, name: str) -> str:
    """The ancestor of `path`, or `path` itself, that Cursor would call `name`."""
    shortened = _SHORTENED.fullmatch(name)
    parts = path[:4096].split("/") if path.startswith("/") else []
    for end in range(2, len(parts) + 1):
        candidate = folder_name(ancestor := "/".join(parts[:end]))
        if candidate == name or (shortened and candidate.startswith(shortened[1])):
            return ancestor
    return ""


@lru_cache(maxsize=256)
def project_on_disk(name: str, folder: str = "/") -> str:
    """A folder that exists and that Cursor would call `name`."""
    with suppress(OSError):
        for entry in sorted(os.listdir(folder)):
            candidate = folder_name(path := os.path.join(folder, entry))
            leads_there = candidate != folder_name(folder) and f"{name}-".startswith(f"{candidate}-")
            if (
                leads_there
                and os.path.isdir(path)
                and (found := path if candidate == name else project_on_disk(name, path))
            ):
                return found
    return ""
