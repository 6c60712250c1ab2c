"""The `storage` folder of versions before 1.2: one JSON file for each session, message and part."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress

from seance.agents.fields import Record, decode_record, mapping
from seance.agents.opencode.transcript import Rows, Transcript
from seance.agents.sources import Stamp
from seance.agents.sources.document import Document

_MESSAGES_STAMPED = 3  # A session changes only at its end.


class StoredTranscript(Transcript):
    """`path` is the session's own file, `storage/session/<project>/<session>.json`."""

    def stamp(self) -> Stamp:
        stamps = [Stamp.of_file(self.path), *(Document(path).stamp() for path in _Files(self.path).latest())]
        return Stamp(f"{len(stamps)}:{sum(s.modified + s.size for s in stamps)}", 0, max(s.modified for s in stamps))

    def _open(self) -> AbstractContextManager[Rows]:
        return nullcontext(_Files(self.path))


class _Files(Rows):
    def __init__(self, path: str) -> None:
        self._path, self._storage = path, path.rpartition("/session/")[0]
        self._messages = f"{self._storage}/message/{os.path.basename(path).removesuffix('.json')}"

    def session(self) -> Record:
        return _load(self._path)

    def message_ids(self, first: str = "") -> list[str]:
        ids = [os.path.basename(path).removesuffix(".json") for path in _files_in(self._messages)]
        return ids if not first else ids[ids.index(first) :] if first in ids else []

    def message(self, message_id: str) -> tuple[Record, list[Record]]:
        """The message is read before its parts, so that a completed one has them all."""
        message = _load(f"{self._messages}/{message_id}.json")
        return message, list(map(_load, _files_in(f"{self._storage}/part/{message_id}")))

    def latest(self) -> Iterator[str]:
        for message_id in self.message_ids()[-_MESSAGES_STAMPED:]:
            yield f"{self._messages}/{message_id}.json"
            yield from _files_in(f"{self._storage}/part/{message_id}")


def _files_in(folder: str) -> list[str]:
    with suppress(FileNotFoundError):
        return sorted(f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".json"))
    return []


def _load(path: str) -> Record:
    return mapping(decode_record(Document(path).read()))
