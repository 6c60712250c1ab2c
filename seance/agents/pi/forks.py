"""Where the entries that a fork has copied were made. Only the headers of its ancestors tell."""

from seance.agents.fields import Record, decode_record, mapping, text
from seance.agents.sources.document import Document

_MOST_ANCESTORS = 8
_LONGEST_HEADER = 16 * 1024


def folders_before(header: Record) -> list[tuple[str, str]]:
    """For each ancestor that is still there, the nearest first: when it was forked, and its folder."""
    found: list[tuple[str, str]] = []
    while (path := text(header.get("parentSession"))) and len(found) < _MOST_ANCESTORS:
        parent = mapping(decode_record(Document(path).read(_LONGEST_HEADER).partition(b"\n")[0]))
        if folder := text(parent.get("cwd")):
            found.append((text(header.get("timestamp")), folder))
        header = parent if folder else {}
    return found
