"""A session's messages and parts, which OpenCode rewrites in place, as records that only ever grow in number.

A record is given once, as soon as what it says is final. Its number comes from its place among the parts, so a
reader that follows a session and one that comes late agree on it. Only the current message is ever read twice.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from seance.agents.fields import Record, amount, mapping, text
from seance.agents.sources import LineFilter, Numbered, Source
from seance.events import Unread
from seance.tail.lines import Position

_BOOKKEEPING = ("step-start", "step-finish", "reasoning", "patch", "snapshot", "retry", "file", "agent")
_LINES_PER_PART = 3  # A tool is called, is started, and gives a result.
_BYTES_PER_MESSAGE = 4096  # This turns a window in bytes into a number of messages.


class Rows(ABC):
    """One session as it is stored. A row that cannot be decoded is empty."""

    @abstractmethod
    def session(self) -> Record:
        """It has `directory`, and perhaps `parentID`, `version`, `title` and `time.created`."""

    @abstractmethod
    def message_ids(self, first: str = "") -> list[str]:
        """In order, from `first` on. The list is empty if that message has been removed."""

    @abstractmethod
    def message(self, message_id: str) -> tuple[Record, list[Record]]:
        """The message, and its parts in order."""


class _Bookmark(NamedTuple):
    message: str = ""  # the last one that gave a record
    first_line: int = 2  # its own, or the next message's once it is finished
    given: list[int] | None = None  # the lines that it has given; None once it is finished


class Transcript(Source):
    @abstractmethod
    def _open(self) -> AbstractContextManager[Rows]: ...

    def session(self) -> Record:
        with self._open() as rows:
            return rows.session()

    def realign(self) -> bool:
        """A prompt after /undo removes the messages that were undone."""
        if not (message := self._bookmark().message):
            return False
        with self._open() as rows:
            if rows.message_ids(message):
                return False
        self.position = Position()
        return True

    def seek_near_end(self, window: int) -> bool:
        with self._open() as rows:
            passed_over = rows.message_ids()[: -max(1, window // _BYTES_PER_MESSAGE)]
        if passed_over:
            self._move(_Bookmark(passed_over[-1]), 1)
        return bool(passed_over)

    def records(self, until: int | None = None, skip: LineFilter | None = None) -> Iterator[Numbered]:
        if not self.position.line and (header := self._header()):
            self.position = Position(line=1)
            yield 1, {"type": "session", "at": _time(header, "created"), "session": header}
        with self._open() as rows:
            version, mark = text(rows.session().get("version")), self._bookmark()
            ids = rows.message_ids(mark.message)
            for index in range(1 if mark.message and mark.given is None else 0, len(ids)):
                message = _read(rows, ids, index, version)
                given = mark.given or []
                for line, record in enumerate(message.records, mark.first_line):
                    if record and line not in given:
                        given.append(line)
                        yield line, record
                if not message.is_finished:  # A prompt that is queued behind it waits, as it does for the model.
                    if given:
                        self._move(_Bookmark(ids[index], mark.first_line, given), max(given))
                    return
                mark = _Bookmark(ids[index], mark.first_line + len(message.records))
                self._move(mark, mark.first_line - 1)

    def _header(self) -> Record:
        return self.session()

    def _bookmark(self) -> _Bookmark:
        return _Bookmark(*json.loads(self.position.bookmark or "[]"))

    def _move(self, mark: _Bookmark, line: int) -> None:
        self.position = Position(line=line, bookmark=json.dumps(mark))


class _Message(NamedTuple):
    records: list[Record | Unread | None]  # None keeps the place of a record that may come later
    is_finished: bool


def _read(rows: Rows, ids: list[str], index: int, version: str) -> _Message:
    message, parts = rows.message(ids[index])
    is_last = index == len(ids) - 1
    if message.get("role") == "user":
        is_whole = not is_last or any(part.get("type") and not part.get("synthetic") for part in parts)
        prompt = {"type": "prompt", "at": _time(message, "created"), "parts": parts}
        return _Message([prompt if is_whole else None], is_whole)
    if message.get("role") == "notice":
        return _Message([{"type": "notice", "at": _time(message, "created"), "message": message}], True)
    if message.get("role") != "assistant":
        return _Message([None if is_last else Unread("a message of no known shape")], not is_last)
    # The user's own command is marked complete just before its result is saved.
    has_open_call = any(map(_is_open_call, parts)) and not message.get("error")
    is_finished = bool(_time(message, "completed")) and not has_open_call
    # A process that is killed leaves its message open for good.
    later = (rows.message(name)[0] for name in ids[index + 1 :])
    is_finished = is_finished or any(map(_follows_a_response, later))
    began = _time(message, "created")
    records: list[Record | Unread | None] = [{"type": "request", "at": began, "message": message}]
    for part in parts:
        is_bookkeeping = part.get("type") in _BOOKKEEPING
        given = [] if is_bookkeeping else _part_records(part, began, version, is_finished, part is parts[-1])
        records += given + [None] * (_LINES_PER_PART - len(given))
    if is_finished:
        latest = max(amount(record.get("at")) for record in records if isinstance(record, dict))
        response = {"type": "response", "at": max(latest, _time(message, "completed")), "id": ids[index]}
        records.append(response | {"message": message})
    return _Message(records, is_finished)


def _part_records(
    part: Record, began: int, version: str, is_finished: bool, is_last_part: bool
) -> list[Record | Unread | None]:
    match kind := text(part.get("type")):
        case "text":
            is_whole = is_finished or _time(part, "end") or (part.get("text") and not is_last_part)
            return [{"type": "text", "at": _time(part, "start") or began, "part": part}] if is_whole else []
        case "tool":
            return _tool_records(part, began, version)
        case "" if not is_finished:  # A file can be caught half written.
            return []
    return [Unread(f"a part of type {kind[:40]}" if kind else "a part of no known shape")]


def _tool_records(part: Record, began: int, version: str) -> list[Record | Unread | None]:
    state = mapping(part.get("state"))
    if state.get("status") == "pending":  # Its arguments are still being streamed.
        return []
    # The call's time is the earlier of its start and its row's creation, since some versions reset the start at
    # each update.
    called = min(filter(None, (_time(state, "start"), amount(part.get("saved")))), default=began)
    call = {"id": part.get("callID"), "tool": part.get("tool")}
    records: list[Record | Unread | None] = [
        {"type": "call", "at": called, **call, "input": state.get("input"), "version": version}
    ]
    if "metadata" in state or not _is_open_call(part):
        records.append({"type": "start", "at": called, **call})
    if not _is_open_call(part):
        records.append({"type": "result", "at": _time(state, "end") or called, **call, "state": state})
    return records


def _follows_a_response(message: Record) -> bool:
    return message.get("role") == "assistant" or message.get("kind") in ("idle", "restart")


def _is_open_call(part: Record) -> bool:
    return part.get("type") == "tool" and mapping(part.get("state")).get("status") in ("pending", "running")


def _time(row: Record, name: str) -> int:
    return amount(mapping(row.get("time")).get(name))
