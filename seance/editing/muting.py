"""Muting an alert: the narrowest ignore that covers it, written into config.toml and taken out again."""

import glob
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec

from seance.agents import CLIENT_IDS
from seance.alerts import Alert
from seance.configuration import checked_settings
from seance.editing.toml_syntax import TomlSyntax
from seance.editing.user_file import UserFile
from seance.errors import UserError, reason
from seance.linux.locks import try_lock
from seance.paths import abbreviate, config_file, make_state_folder, replace_file, state_folder
from seance.settings import SettingsError, load_settings
from seance.store import Store
from seance.text.places import MASK

# The evidence of these rules is a command's output, and not the part of the command that fired.
_JUDGE_OUTPUT = ("stuck_in_loop", "unsupported_claim")
_CHANGES_FOLDER = r"(?<![\w-])(?:cd|pushd) "
_LOCK_TIMEOUT = 10.0
_THREADS = threading.Lock()  # A lock on a file keeps out only other processes, and `top` mutes on threads.
_TOML = TomlSyntax()


class Ignore(NamedTuple):
    """One pattern in one list of config.toml."""

    tables: tuple[str, ...]
    key: str
    pattern: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.tables, self.key)

    def as_toml(self) -> str:
        return _TOML.append_string("", self.keys, self.pattern).strip()


def narrowest_ignore(alert: Alert) -> Ignore:
    """This rule, in this project, on exactly this file or command."""
    if alert.path:
        key, subject = "ignore_paths", alert.path
    elif alert.command:
        # After a `cd`, the part that fired would also match the same words in any other folder.
        part = alert.evidence or alert.command
        is_whole = alert.rule in _JUDGE_OUTPUT or re.search(_CHANGES_FOLDER, alert.command.partition(part)[0])
        key, subject = "ignore_commands", alert.command if is_whole else part
    else:
        raise _cannot_mute(alert, "it is about neither a file nor a command")
    # A mask in a command stands for any secret there. For an alert about the secret itself, that is too wide.
    if subject.endswith("…") or (MASK in subject and (alert.path or alert.rule == "potential_secret_exposure")):
        raise _cannot_mute(alert, "part of its text was masked or cut, so no exact pattern can be made")
    if alert.path and "$(mktemp" in subject:
        raise _cannot_mute(alert, "its file has a new name each time")
    project = ("projects", abbreviate(alert.cwd)) if os.path.isabs(alert.cwd) else ()
    return Ignore((*project, "rules", alert.rule), key, glob.escape(subject))


def mute(alert: Alert, store: Store) -> Ignore:
    """Returns what was written. The alert is also acknowledged, since a scan can drop it only if its log is there."""
    ignore = narrowest_ignore(alert)
    with _alone(), _config() as config:
        if ignore.pattern in (_value_at(config.text, ignore.keys) or ()):
            raise UserError(f"Alert {alert.id} is already muted in {abbreviate(config_file())}.")
        # A muted alert leaves the store, so `unmute` needs its own record. One command can take several ignores.
        record = _records() / alert.id
        replace_file(str(record), msgspec.json.encode([*_recorded(record), ignore]).decode())
        config.write(_TOML.append_string(config.text, ignore.keys, ignore.pattern))
    with suppress(SettingsError):  # This spares the next command from loading the rules to check this one's name.
        checked_settings([alert.rule])
    store.acknowledge([alert.id])
    return ignore


def unmute(alert_id: str, store: Store) -> list[Ignore]:
    """Returns what was removed. The start of an id will do."""
    with _alone():
        records = [record for record in _records().iterdir() if alert_id and record.name.startswith(alert_id)]
        if len(records) != 1:
            raise UserError(f"{'More than one' if records else 'No'} muted alert has the id {alert_id}.")
        with _config() as config:
            written = dict.fromkeys(_recorded(records[0]))
            ignores = [ignore for ignore in written if ignore.pattern in (_value_at(config.text, ignore.keys) or ())]
            if not ignores:
                raise UserError(f"{abbreviate(config_file())} no longer has the pattern that muted {records[0].name}.")
            config.write(reduce(_without, ignores, config.text))
        records[0].unlink()
    store.reopen([records[0].name])
    return ignores


def _recorded(record: Path) -> list[Ignore]:
    try:
        return msgspec.json.decode(record.read_bytes(), type=list[Ignore]) if record.exists() else []
    except msgspec.DecodeError as error:
        raise UserError(f"{record} is damaged. Remove it, and edit {config_file()} by hand.") from error


def _without(text: str, ignore: Ignore) -> str:
    """A list or table that is left empty goes too, unless it has a comment."""
    keys = ignore.keys
    text = _TOML.delete(text, (*keys, _value_at(text, keys).index(ignore.pattern)))
    for emptied in (keys[:length] for length in range(len(keys), 0, -1)):
        if _value_at(text, emptied) in ([], {}) and not _TOML.has_comment(text, emptied):
            text = _TOML.delete(text, emptied)
    return text


def _value_at(text: str, keys: tuple[str, ...]) -> Any:
    """The result is None if the text has no such key."""
    return reduce(lambda table, key: (table or {}).get(key), keys, cast(Any, _TOML.parse(text)))


@contextmanager
def _alone() -> Iterator[None]:
    """Two edits at once would each write back the file without the other's pattern."""
    with _THREADS:
        try:
            lock = try_lock(os.path.join(make_state_folder(), "muting.lock"), _LOCK_TIMEOUT)
        except OSError as error:
            raise UserError(f"Cannot write in {abbreviate(state_folder())}: {reason(error)}") from error
        if not lock:
            raise UserError(f"Another mute is still editing {abbreviate(config_file())}. Try again.")
        with lock:
            yield


@contextmanager
def _config() -> Iterator[UserFile]:
    load_settings(CLIENT_IDS)  # A file that has a mistake in it is reported, and not edited.
    try:
        yield UserFile(config_file())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot edit {config_file()}: {reason(error)}") from error


def _records() -> Path:
    return Path(make_state_folder("muted"))


def _cannot_mute(alert: Alert, why: str) -> UserError:
    return UserError(
        f"Alert {alert.id} cannot be muted alone: {why}. "
        f"Change [rules.{alert.rule}] in {abbreviate(config_file())} by hand."
    )
