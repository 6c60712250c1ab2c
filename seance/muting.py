"""Muting an alert: the narrowest ignore that covers it, written into config.toml and taken out again."""

import glob
import os
import stat
import threading
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from seance.agents import CLIENT_IDS
from seance.alerts import Alert
from seance.errors import UserError, reason
from seance.linux.locks import try_lock
from seance.paths import abbreviate, config_file, make_state_folder, replace_file
from seance.rules.turn_rules import STUCK_IN_LOOP, UNSUPPORTED_CLAIM
from seance.settings import load_settings

# The evidence of these rules is a command's output, and not the part of the command that fired.
_JUDGE_OUTPUT = (STUCK_IN_LOOP.id, UNSUPPORTED_CLAIM.id)
_LOCK_PATIENCE = 10.0
_THREADS = threading.Lock()  # A lock on a file keeps out only other processes, and `top` mutes on threads.
_Table = MutableMapping[str, Any]


class Ignore(NamedTuple):
    """One pattern in one list of config.toml."""

    tables: tuple[str, ...]
    key: str
    pattern: str

    def as_toml(self) -> str:
        return f"[{tomlkit.key(self.tables).as_string()}]\n{tomlkit.dumps({self.key: [self.pattern]}).strip()}"


def narrowest_ignore(alert: Alert) -> Ignore:
    """This rule, in this project, on exactly this file or command."""
    if alert.path:
        key, subject = "ignore_paths", alert.path
    elif alert.command:
        key, subject = (
            "ignore_commands",
            alert.command if alert.rule in _JUDGE_OUTPUT else alert.evidence or alert.command,
        )
    else:
        raise _cannot_mute(alert, "it is about neither a file nor a command")
    if "[masked]" in subject or subject.endswith("…"):
        raise _cannot_mute(alert, "part of its text was masked or cut, so no exact pattern can be made")
    if alert.path and "$(mktemp" in subject:
        raise _cannot_mute(alert, "its file has a new name each time")
    project = ("projects", abbreviate(alert.cwd)) if os.path.isabs(alert.cwd) else ()
    return Ignore((*project, "rules", alert.rule), key, glob.escape(subject))


def mute(alert: Alert) -> Ignore:
    """Returns what was written."""
    ignore = narrowest_ignore(alert)
    with _alone(), _edited_config() as document:
        table = document
        for name in ignore.tables:
            if name not in table:
                is_inline = isinstance(table, tomlkit.items.InlineTable)
                table[name] = tomlkit.inline_table() if is_inline else tomlkit.table(name != ignore.tables[-1])
            table = table[name]
        if ignore.pattern in table.get(ignore.key, ()):
            raise UserError(f"Alert {alert.id} is already muted in {abbreviate(config_file())}.")
        if ignore.key in table:
            table[ignore.key].append(ignore.pattern)
        else:
            table[ignore.key] = [ignore.pattern]
        # A muted alert leaves the store, so `unmute` needs its own record of what was written.
        replace_file(str(_records() / alert.id), msgspec.json.encode(ignore).decode())
    return ignore


def unmute(alert_id: str) -> Ignore:
    """Returns what was removed. The start of an id will do."""
    with _alone():
        return _unmute(alert_id)


def _unmute(alert_id: str) -> Ignore:
    records = [record for record in _records().iterdir() if alert_id and record.name.startswith(alert_id)]
    if len(records) != 1:
        raise UserError(f"{'More than one' if records else 'No'} muted alert has the id {alert_id}.")
    try:
        ignore = msgspec.json.decode(records[0].read_bytes(), type=Ignore)
    except msgspec.DecodeError as error:
        raise UserError(f"{records[0]} is damaged. Remove the pattern from {config_file()} by hand.") from error
    with _edited_config() as document:
        if not _remove(document, (*ignore.tables, ignore.key), ignore.pattern):
            raise UserError(f"{abbreviate(config_file())} no longer has the pattern that muted {records[0].name}.")
    records[0].unlink()
    return ignore


def _remove(table: _Table, names: tuple[str, ...], pattern: str) -> bool:
    """Whether the pattern was there. A list or table that it leaves empty goes too, unless it has a comment."""
    name, inner = names[0], table.get(names[0], {})
    if names[1:]:
        was_there = _remove(inner, names[1:], pattern)
    elif was_there := pattern in inner:
        inner.remove(pattern)
    if was_there and not inner and "#" not in inner.as_string() + inner.trivia.comment:
        del table[name]
    return was_there


@contextmanager
def _alone() -> Iterator[None]:
    """Two edits at once would each write back the file without the other's pattern."""
    with _THREADS:
        try:
            lock = try_lock(os.path.join(make_state_folder(), "muting.lock"), _LOCK_PATIENCE)
        except OSError as error:
            raise UserError(f"Cannot edit {abbreviate(config_file())}: {reason(error)}") from error
        if not lock:
            raise UserError(f"Another mute is still editing {abbreviate(config_file())}. Try again.")
        with lock:
            yield


@contextmanager
def _edited_config() -> Iterator[_Table]:
    """The file keeps its mode, and stays a link if it is one."""
    load_settings(CLIENT_IDS)  # A file that has a mistake in it is reported, and not edited.
    path = Path(config_file()).resolve()
    try:
        exists = path.exists()
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if exists else "")
        yield document
        edited = tomlkit.dumps(document)
        if tomlkit.parse(edited).unwrap() != document.unwrap():
            raise UserError(f"Cannot edit {path} without changing its other settings. Edit it by hand.")
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(path), edited, stat.S_IMODE(path.stat().st_mode) if exists else 0o600)
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise UserError(f"Cannot edit {path}: {reason(error)}") from error


def _records() -> Path:
    return Path(make_state_folder("muted"))


def _cannot_mute(alert: Alert, why: str) -> UserError:
    return UserError(
        f"Alert {alert.id} cannot be muted alone: {why}. "
        f"Change [rules.{alert.rule}] in {abbreviate(config_file())} by hand."
    )
