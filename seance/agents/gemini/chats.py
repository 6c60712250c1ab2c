"""The older form of a chat: one JSON document, which the client writes anew at each change."""

from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

from seance.agents.fields import Record, decode_record, listed, mapping
from seance.agents.sources import LineFilter, Numbered, Source, Stamp
from seance.events import Unread
from seance.tail.lines import LINE_LIMIT, Position, open_regular

_NOT_A_CHAT = Unread("a file that is not a JSON chat")
_OVER_THE_LIMIT = Unread(f"a chat of more than {LINE_LIMIT >> 20} MiB")


class ChatDocument(Source):
    """Gives the records that the newer form would hold. They too grow only at the end, so reading can resume."""

    def realign(self) -> bool:
        records, read = self._records(), self.position.line
        if not (records and read) or (read <= len(records) and _mark(records[read - 1]) == self.position.checksum):
            return False
        self.position = Position()
        return True

    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        size, read = self.stamp().size, self.position.line
        for number, record in enumerate(self._records()[read:], read + 1):
            self.position = Position(offset=size, line=number, checksum=_mark(record))
            yield number, record

    def _records(self) -> list[Record | Unread]:
        return _records_in(self.path, self.stamp())


@lru_cache(maxsize=1)  # Several readers ask for one version in a row.
def _records_in(path: str, stamp: Stamp) -> list[Record | Unread]:
    """The list is empty while the document is half written."""
    if stamp.size > LINE_LIMIT:
        return [_OVER_THE_LIMIT]
    with open_regular(path) as file:
        content = file.read(LINE_LIMIT).strip()
    chat = mapping(decode_record(content))
    if not isinstance(messages := chat.pop("messages", None), list):
        is_half_written = not content or (content.startswith(b"{") and not chat and not content.endswith(b"\n}"))
        return [] if is_half_written else [_NOT_A_CHAT]
    # The user can add a folder at any time, and a reader that resumes does not see the header again.
    granted = {"directories": chat["directories"]} if "directories" in chat else {}
    return [chat, *(revision for message in messages for revision in _revisions(mapping(message) | granted))]


def _revisions(message: Record) -> Iterator[Record]:
    """A message is saved first, and gains each call once that has ended."""
    yield message | {"toolCalls": []}
    for call in listed(message.get("toolCalls")):
        yield message | {"toolCalls": [call], "tokens": None}


def _mark(record: Record | Unread) -> int:
    return crc32(ascii(mapping(record).get("id")).encode())
