"""Comparing versions of a file by their lines, wherever these stand and however they are indented."""


def lines_of(text: str | None) -> set[str]:
    return set(filter(None, map(str.strip, (text or "").splitlines())))
