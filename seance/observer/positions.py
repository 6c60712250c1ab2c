"""Read positions: one small versioned file for each reader and session, so that no two can harm each other."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeVar, cast
from urllib.parse import quote, unquote

from seance.agents.fields import mapping, parse_json
from seance.errors import UserError, reason
from seance.linux.locks import lock_holder, try_lock
from seance.observer.schema import ReadPosition, Reply
from seance.paths import make_state_folder, remove_file, replace_file, state_folder
from seance.sessions.ids import names_session

FORMAT = 1
_TIMEOUT = 10.0
_ROW_FIELDS = ("runtime", "sessionId", "lastRecordIndex", "lastTotalRecords", "transcriptPath", "recordedCwd")
_FRAMES_FIELDS = ("indexBase", "continuity", "lastStatus")
_State = TypeVar("_State")


class CorruptStateError(Exception):
    pass


class BusyError(UserError):
    pass


def observer_folder(*names: str) -> str:
    return os.path.join(state_folder(), "observer", *names)


def read_state(path: str, shape: type[_State]) -> _State | None:
    """The file is our own, so one of a known format is trusted to have its shape."""
    try:
        with open(path, "rb") as file:
            saved = mapping(parse_json(file.read()))
    except FileNotFoundError:
        return None
    if not isinstance(version := saved.pop("format", None), int):
        raise CorruptStateError(path)
    if version > FORMAT:
        raise UserError(f"{path} is from a newer version of seance-monitor. It was left as it is.")
    return cast(_State, saved)


def write_state(path: str, state: Reply, durable: bool = True) -> None:
    replace_file(path, json.dumps({**state, "format": FORMAT}), durable=durable)


class ReadPositions:
    def __init__(self, reader: str) -> None:
        self._reader = reader
        self.folder = observer_folder("readers", reader)

    def load(self, pin: str) -> ReadPosition | None:
        saved = read_state(path := self._path(pin, ".json"), ReadPosition)
        if saved is not None and not (saved.keys() >= set(_ROW_FIELDS) and isinstance(saved["lastRecordIndex"], int)):
            raise CorruptStateError(path)
        return saved

    def save(self, pin: str, position: ReadPosition) -> None:
        try:
            write_state(self._path(pin, ".json"), position)
        except OSError as error:
            raise OSError(error.errno, f"The reading position was not saved: {reason(error)}") from error

    def set_aside(self, pin: str) -> str:
        """Keep a corrupt file, out of the way."""
        path = self._path(pin, ".json")
        os.replace(path, f"{path}.bak")
        return f"{path}.bak"

    @contextmanager
    def locked(self, pin: str) -> Iterator[None]:
        """The lock is held from loading a position until the digest is out and the next position is saved."""
        make_state_folder("observer", "readers", self._reader)
        if not (lock := try_lock(self._path(pin, ".lock"), _TIMEOUT)):
            raise BusyError(f"Process {lock_holder(self._path(pin, '.lock'))} is still reading {pin} for this reader.")
        with lock:
            yield

    def claim_for_watching(self, pin: str) -> BinaryIO:
        make_state_folder("observer", "readers", self._reader)
        if not (lock := try_lock(self._path(pin, ".watch"))):
            raise UserError(
                f"Process {self.watcher_of(pin)} is already watching {pin}. Stop it, or use another --reader."
            )
        return lock

    def watcher_of(self, pin: str) -> int | None:
        return lock_holder(self._path(pin, ".watch"))

    def pins(self) -> list[str]:
        with suppress(FileNotFoundError):
            names = os.listdir(self.folder)
            return sorted(unquote(name.removesuffix(".json")) for name in names if name.endswith(".json"))
        return []

    def full_pin(self, pin: str) -> str:
        """The saved session that a shortened id, or a log's name that ends in the id, stands for."""
        runtime, _, given = pin.partition(":")
        saved = [known.partition(":")[2] for known in self.pins() if known.startswith(f"{runtime}:")]
        matches = [known for known in saved if names_session(given, known) or given.endswith(f"-{known}")]
        return f"{runtime}:{matches[0]}" if len(matches) == 1 and given not in saved else pin

    def rows(self) -> dict[str, Reply]:
        """What `state get` shows."""
        return {pin: self._row(pin) for pin in self.pins()}

    def _row(self, pin: str) -> Reply:
        try:
            saved: Reply = self.load(pin) or {}
        except CorruptStateError:
            runtime, _, session_id = pin.partition(":")
            return {**dict.fromkeys(_ROW_FIELDS), "runtime": runtime, "sessionId": session_id, "recoveryRequired": True}
        if "continuity" in saved:
            return {name: saved.get(name) for name in _ROW_FIELDS + _FRAMES_FIELDS} | {"recoveryRequired": False}
        return {name: saved.get(name) for name in (*_ROW_FIELDS, "lastReadAt")} | {"watchedByPid": self.watcher_of(pin)}

    def reset(self, pin: str, forget: bool = False) -> None:
        """Go back to the start. A position in frames is forgotten, and one in records is zeroed."""
        with self.locked(pin):
            try:
                saved = None if forget else self.load(pin)
            except CorruptStateError:
                saved = None
            if saved is None or "continuity" in saved:
                remove_file(self._path(pin, ".json"))
            else:
                kept = {name: saved.get(name) for name in (*_ROW_FIELDS, "lastReadAt")}
                write_state(self._path(pin, ".json"), kept | {"lastRecordIndex": 0, "lastTotalRecords": 0})

    def _path(self, pin: str, suffix: str) -> str:
        return os.path.join(self.folder, quote(pin, safe=":", errors="replace")[:240] + suffix)
